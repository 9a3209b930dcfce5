//! What must hold when the store loses its latest writes under a running cluster.

use gamegrid::{
    Pos,
    client::{Client, CloseReason, Error},
};

use super::{Stage, metric, runtime, trial::key_at};
use crate::{PATIENCE, number, wait_for};

impl Stage {
    /// Calls `lag`, lets the world commit more, and calls `promote`, after which the store must be
    /// back where it was at `lag`. No role is restarted, and nobody does anything about it.
    pub fn go_back(&mut self, lag: impl FnOnce(&mut Self), promote: impl FnOnce(&mut Self)) {
        let runtime = runtime();
        let options = self.door().options(&key_at("veteran", Pos::new(900, 900)));
        let mut client = runtime.block_on(Client::connect(options)).expect("a login succeeds");
        let ending = runtime.spawn(async move {
            loop {
                if let Err(error) = client.next().await {
                    return error;
                }
            }
        });
        lag(self);
        let kept = number(&self.status(), "/tick");
        self.admin("send ghost gold");
        let status = self.status_when("more commits", |it| number(it, "/gvt") > kept + 20);
        promote(self);

        let ending = runtime.block_on(async { tokio::time::timeout(PATIENCE, ending).await });
        let ending = ending.expect("the login ends").expect("the client does not panic");
        let is_logout = matches!(&ending, Error::Closed(it) if it.reason == CloseReason::LoggedOut);
        assert!(is_logout, "{ending}");
        let after = self.status_when("the world to go on", |it| it["state"] == "running");
        assert!(number(&after, "/rewind/to_tick") <= kept, "{after}");
        assert!(number(&after, "/rewind/from_tick") >= number(&status, "/gvt"), "{after}");
        assert_eq!(after["world_id"], status["world_id"]);
        assert_ne!(after["store_id"], status["store_id"]);
        let line = format!("admin get ghost --admin {}", self.cluster.admin());
        self.cluster.program.run(&line).failure("never had a login or a letter");

        let alerts = |role| metric(role, "gamegrid_store_rewind_timestamp_seconds") > 0.0;
        wait_for("the alert's metric", || self.coordinators.iter().any(alerts).then_some(()));
        let members = self.nodes.values_mut().chain(&mut self.gateways);
        for role in members.chain(&mut self.coordinators) {
            let words = "the store went back in time";
            role.process.wait_for(words, |it| it.log().contains(words).then_some(()));
        }
        self.finish(self.admit_as("veteran", 4));
    }
}
