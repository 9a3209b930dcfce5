use gamegrid_coordinator::{AdminClient, Entity, render_failures, render_status};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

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
    let declined = |error| Failure::or_help(error, "`admin status` shows the nodes and the state");
    let (json, text) = match flags.command {
        AdminCommand::Status => {
            let status = client.status().await.map_err(declined)?;
            (serde_json::to_value(&status)?, render_status(&status))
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
        AdminCommand::Send { key, text } => {
            client.send(key.as_str(), &text).await.map_err(declined)?;
            (json!({ "key": key }), format!("the text is in the mailbox of {key}"))
        }
        AdminCommand::Get { name } => {
            let entity = client.entity(&name).await.map_err(|error| {
                Failure::or_help(error, "check the key or id, and `admin status`")
            })?;
            let Entity { id, key, status, tick, pos, version, state_json } = entity;
            let json = json!({
                "id": id, "key": key, "status": status, "tick": tick, "pos": pos,
                "version": version, "state": serde_json::from_str(&state_json).unwrap_or(Value::String(state_json)),
            });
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
        AdminCommand::Retry { id } => {
            client.retry(&id).await.map_err(declined)?;
            (json!({ "id": id }), format!("{id} is on its way back"))
        }
        AdminCommand::Discard { id } => {
            client.discard(&id).await.map_err(declined)?;
            (json!({ "id": id }), format!("{id} is deleted"))
        }
    };
    if flags.json { print_json(&json) } else { print(text.trim_end()) }
}
