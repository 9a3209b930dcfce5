use std::time::UNIX_EPOCH;

use gamegrid_coordinator::{
    AdminClient, render_bans, render_failures, render_status, render_time, render_values,
};
use gamegrid_proto::admin::v1::ban_request::End;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::desk::{self, declined, millis};
use crate::cli::{
    failure::Failure,
    flags::{self, AdminCommand},
    process::{print, print_json},
    secrets::ADMIN_TOKEN,
};

pub(crate) async fn run(flags: flags::Admin) -> Result<(), Failure> {
    let token = ADMIN_TOKEN.find();
    let client =
        AdminClient::new(&flags.admin.join(","), token.as_ref().map(ExposeSecret::expose_secret))?;
    let client = client.with_request_id(flags.request_id);
    let (json, text) = match flags.command {
        AdminCommand::Status => {
            let status = client.status().await.map_err(declined)?;
            (serde_json::to_value(&status)?, render_status(&status))
        }
        AdminCommand::Top => {
            let kinds = client.status().await.map_err(declined)?.kinds;
            (json!({ "kinds": kinds }), gamegrid_coordinator::render_top(&kinds))
        }
        AdminCommand::Drain { node } => {
            client.drain(&node).await.map_err(declined)?;
            (json!({ "node": node }), format!("the zones of {node} are moving to other nodes"))
        }
        AdminCommand::Stop => {
            tracing::info!("waiting until the world is saved");
            let tick = client.stop().await.map_err(declined)?;
            (json!({ "tick": tick }), format!("the world is stopped, and saved at tick {tick}"))
        }
        AdminCommand::Start => {
            client.start().await.map_err(declined)?;
            (json!({}), "the world is starting".to_owned())
        }
        AdminCommand::Kick { key, reason } => {
            client.kick(key.as_str(), &reason).await.map_err(declined)?;
            (json!({ "key": key }), format!("the login of {key} has ended"))
        }
        AdminCommand::Ban { key, reason, length, until } => {
            let until = until.map(|it| millis(it.duration_since(UNIX_EPOCH).unwrap_or_default()));
            let end = until.map(End::UntilUnixMs).or(length.map(millis).map(End::ForMillis));
            let is_unknown = client.ban(key.as_str(), &reason, end).await.map_err(declined)?;
            let length = length.map(|it| format!("for {}", humantime::format_duration(it)));
            let end = until.map(|it| format!("until {}", render_time(it))).or(length);
            let mut text = format!("{key} is banned {}", end.unwrap_or("for good".into()));
            if is_unknown {
                text += "\nthe key is unknown: it has never had a login or a letter, so check it \
                         with `admin list`";
            }
            (json!({ "key": key, "unknown": is_unknown }), text)
        }
        AdminCommand::Unban { key } => {
            client.unban(key.as_str()).await.map_err(declined)?;
            (json!({ "key": key }), format!("{key} can log in again"))
        }
        AdminCommand::Bans => {
            let bans = client.bans().await.map_err(declined)?;
            (json!({ "bans": bans }), render_bans(&bans))
        }
        AdminCommand::Set { name, value } => {
            let set = client.set_value(&name, &json_of(&value)).await.map_err(declined)?;
            let (tick, holds) = (set.tick, set.holds);
            let text = match holds {
                true => format!("every step reads it since tick {tick}"),
                false => format!("the world stands still, and every step reads it by tick {tick}"),
            };
            (json!({ "name": name, "tick": tick, "holds": holds }), text)
        }
        AdminCommand::Values => {
            let values = client.values().await.map_err(declined)?;
            let read = |json: &str| serde_json::from_str(json).unwrap_or(Value::from(json));
            let by_name: Value = values.iter().map(|it| (&it.name, read(&it.json))).collect();
            (json!({ "values": by_name }), render_values(&values))
        }
        AdminCommand::Send(flags) => desk::send(&client, flags).await?,
        AdminCommand::List(flags) => desk::list(&client, flags).await?,
        AdminCommand::Export(flags) => return desk::export(&client, flags).await,
        AdminCommand::Put(flags) => desk::put(&client, flags).await?,
        AdminCommand::Erase(flags) => desk::erase(&client, flags).await?,
        AdminCommand::Get { name } => {
            let entity = client.entity(&name).await.map_err(|error| {
                Failure::or_help(error, "check the key or id, and `admin status`")
            })?;
            let json = desk::entity_json(entity);
            let text = format!("{json:#}");
            (json, text)
        }
        AdminCommand::Publish { topic, text } => {
            client.publish(&topic, &text).await.map_err(declined)?;
            (json!({ "topic": topic }), format!("the text is on its way to {topic:?}"))
        }
        AdminCommand::Failures { after } => {
            let failures = client.failures(after).await.map_err(declined)?;
            (serde_json::to_value(&failures)?, render_failures(&failures))
        }
        AdminCommand::Retry(flags) => desk::retry(&client, flags).await?,
        AdminCommand::Discard { id } => {
            client.discard(&id).await.map_err(declined)?;
            (json!({ "id": id }), format!("{id} is deleted"))
        }
    };
    if flags.json { print_json(&json) } else { print(text.trim_end()) }
}

/// What does not even look like JSON is a text. What only looks like it must be refused.
fn json_of(value: &str) -> String {
    let is_json = value.trim_start().starts_with(['{', '[', '"'])
        || serde_json::from_str::<Value>(value).is_ok();
    if is_json { value.into() } else { Value::from(value).to_string() }
}
