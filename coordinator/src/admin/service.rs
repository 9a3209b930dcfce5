//! `gamegrid.admin.v1`, served from the machine.

use std::sync::Arc;

use gamegrid_proto::admin::v1::{
    DrainRequest, DrainResponse, StartRequest, StartResponse, StatusRequest, StatusResponse,
    StopRequest, StopResponse, admin_service_server::AdminService,
};
use tonic::{Request, Response, Status};

use super::NOT_LEADING;
use crate::{
    Coordinator, WorldState,
    driver::{Phase, Shared},
};

pub(super) struct Service(pub Arc<Shared>);

#[tonic::async_trait]
impl AdminService for Service {
    async fn status(&self, _: Request<StatusRequest>) -> Reply<StatusResponse> {
        self.0.with_machine(|machine| Response::new(machine.status())).ok_or_else(not_leading)
    }

    async fn drain(&self, request: Request<DrainRequest>) -> Reply<DrainResponse> {
        let node = request.into_inner().node;
        if self.command(&format!("drain {node:?}"), |machine| machine.drain(&node))? {
            Ok(Response::new(DrainResponse {}))
        } else {
            Err(Status::not_found(format!(
                "no live node is named {node:?}; `admin status` lists them"
            )))
        }
    }

    async fn stop(&self, _: Request<StopRequest>) -> Reply<StopResponse> {
        self.command("stop", Coordinator::stop)?;
        // A start is refused while the world is stopping, so any other state means it was saved.
        let phase = self.0.phase_when(|it| *it != Phase::Leading(WorldState::Stopping)).await;
        let tick = self.0.with_machine(|machine| machine.status().gvt);
        match (phase, tick) {
            (Phase::Leading(_), Some(tick)) => Ok(Response::new(StopResponse { tick })),
            _ => Err(Status::unavailable(
                "this coordinator ceased to lead before it saw the world saved",
            )),
        }
    }

    async fn start(&self, _: Request<StartRequest>) -> Reply<StartResponse> {
        self.command("start", |machine| {
            if machine.state() == WorldState::Stopping {
                return Err(Status::failed_precondition(
                    "the world is stopping; wait until it has stopped",
                ));
            }
            machine.start();
            Ok(Response::new(StartResponse {}))
        })?
    }
}

impl Service {
    fn command<T>(
        &self,
        words: &str,
        act: impl FnOnce(&mut Coordinator) -> T,
    ) -> Result<T, Status> {
        let result = self.0.command(act);
        tracing::info!(leading = result.is_some(), "admin command: {words}");
        result.ok_or_else(not_leading)
    }
}

type Reply<T> = Result<Response<T>, Status>;

fn not_leading() -> Status {
    Status::unavailable(NOT_LEADING)
}
