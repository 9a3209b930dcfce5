use gamegrid_coordinator::{AdminClient, render_status};
use serde_json::json;

use crate::cli::{
    failure::Failure,
    flags::{self, AdminCommand},
    process::{print, print_json},
    secrets::ADMIN_TOKEN,
};

pub(crate) async fn run(flags: flags::Admin) -> Result<(), Failure> {
    // A bare address is what the roles take, so one variable or key can serve them and this.
    let url = |it: &String| if it.contains("://") { it.clone() } else { format!("http://{it}") };
    let urls: Vec<_> = flags.admin.iter().map(url).collect();
    let client = AdminClient::new(&urls.join(","), ADMIN_TOKEN.find().as_deref())?;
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
    };
    if flags.json { print_json(&json) } else { print(text.trim_end()) }
}
