use gamegrid::client::{Client, Credential, Options, Session};
use gamegrid_cluster::{Dev, PATIENCE, alone, http_get, wait_for};
use tempfile::TempDir;

use crate::rig::{build, finish, start};

#[test]
fn a_bad_input_or_part_costs_only_itself_and_the_operator_hears_of_it() {
    let (_alone, data) = (alone(), TempDir::new().unwrap());
    let (dev, admin) = start(&build("hoarding"), &data, "--check");
    let token = admin.0.run("token ada").success().output.trim().to_owned();
    let options = Options::new([format!("ws://{}", dev.listen)], Credential::Token(token));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut client = Client::connect(options).await.unwrap();
        let mut play = async |inputs: &[&'static str], wanted: (Option<u64>, Option<usize>)| {
            let last = inputs.iter().map(|input| client.input(*input).unwrap()).max().unwrap();
            let applied = async {
                while client.session().applied_input() < last {
                    client.next().await.unwrap();
                }
            };
            tokio::time::timeout(PATIENCE, applied).await.expect("the inputs are not applied");
            assert_eq!(coins_and_bag(client.session()), wanted);
        };
        play(&["earn:1", "break", "earn:2"], (Some(3), Some(3))).await;
        play(&["earn:499997"], (Some(500_000), Some(500_000))).await;
        play(&["earn:100000"], (Some(600_000), None)).await;
        // This view panics before it has written a part.
        play(&["earn:13"], (Some(600_000), None)).await;
        play(&["earn:1"], (Some(600_014), None)).await;
    });
    reported(&dev, "failed_inputs", r#"lost the input "break""#);
    reported(&dev, "failed_views", "part 7 is left out: it has 600000 bytes");
    finish((dev, admin), &data);
}

fn coins_and_bag(session: &Session) -> (Option<u64>, Option<usize>) {
    let Some(me) = session.me() else { return (None, None) };
    let coins = me.json::<serde_json::Value>(0).and_then(|state| state["coins"].as_u64());
    (coins, me.part(7).map(<[u8]>::len))
}

#[track_caller]
fn reported(dev: &Dev, metric: &str, words: &str) {
    wait_for(&format!("{metric} in the log and the metrics"), || {
        let (_, page) = http_get(&dev.admin, "/metrics")?;
        let name = format!("gamegrid_node_{metric}_total{{");
        let counted = page.lines().any(|line| line.starts_with(&name) && !line.ends_with(" 0"));
        let log = dev.process.log();
        (counted && log.lines().any(|line| line.contains(words) && line.contains("ada")))
            .then_some(())
    });
}
