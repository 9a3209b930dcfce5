//! What a coordinator learns from the pod that it runs in.

use std::env;

use gamegrid_coordinator::Autoscaler;

use super::{failure::Failure, flags, network::listen, secrets::watch_certificates};

/// `None` unless `--autoscaler` is given.
pub(crate) async fn autoscaler(flags: &flags::Coordinator) -> Result<Option<Autoscaler>, Failure> {
    let files = (&flags.autoscaler_cert, &flags.autoscaler_key);
    let given = (&flags.autoscaler, watch_certificates("autoscaler", "autoscaler", files, None)?);
    let (address, certificates) = match given {
        (None, None) => return Ok(None),
        (Some(address), Some(certificates)) => (address, certificates),
        _ => {
            return Err(Failure::usage(
                "only some of --autoscaler, --autoscaler-cert and --autoscaler-key are given",
                "give all three, or none",
            ));
        }
    };
    let host = env::var("KUBERNETES_SERVICE_HOST").ok();
    let port = env::var("KUBERNETES_SERVICE_PORT").ok().and_then(|port| port.parse().ok());
    let api_server = host.zip(port).ok_or_else(|| {
        Failure::usage(
            "--autoscaler needs KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT",
            "run it in a Kubernetes pod, which has both, or leave --autoscaler out",
        )
    })?;
    let listener = listen("--autoscaler", address).await?;
    Ok(Some(Autoscaler { listener, certificates, api_server, account: ACCOUNT.into() }))
}

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
