//! What a coordinator learns from the pod that it runs in.

use std::env;

use gamegrid_coordinator::Autoscaler;

use super::{failure::Failure, flags, network::listen};

/// `None` unless `--autoscaler` is given.
pub(crate) async fn autoscaler(flags: &flags::Coordinator) -> Result<Option<Autoscaler>, Failure> {
    let given = (&flags.autoscaler, flags.autoscaler_cert.clone(), flags.autoscaler_key.clone());
    let (address, certificate, key) = match given {
        (None, None, None) => return Ok(None),
        (Some(address), Some(certificate), Some(key)) => (address, certificate, key),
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
    Ok(Some(Autoscaler { listener, certificate, key, api_server, account: ACCOUNT.into() }))
}

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
