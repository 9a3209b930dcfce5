//! Sets of values, right and wrong, for the tests with and without a cluster.

use anyhow::{Result, bail, ensure};

use crate::shell::Failed;

/// The least that a world needs.
pub const VALID: &str = "--set image.repository=game,image.tag=1,store.url=postgres://db/world \
     --set etcd.urls={http://etcd:2379}";

/// Every optional part that needs no other project's definitions.
pub const EXTRAS: &str = "--set ingress.enabled=true,ingress.host=play.example.com \
     --set ingress.tlsSecret=edge,ingress.className=nginx,gateway.tlsSecret=wss \
     --set etcd.urls={https://etcd:2379},etcd.caSecret=ca,etcd.clientSecret=me,etcd.loginSecret=login \
     --set linkTls.existingSecret=link,linkTls.serverName=world,image.pullSecrets={pull} \
     --set zoneNode.nodeSelector.pool=zones,zoneNode.tolerations[0].operator=Exists \
     --set zoneNode.maxSurge=3,gateway.maxEvicted=25%,coordinator.args={--retention-seconds=60} \
     --set env[0].name=A,env[0].value=b,volumes[0].name=v,volumes[0].secret.secretName=v \
     --set volumeMounts[0].name=v,volumeMounts[0].mountPath=/v,gateway.podLabels.team=a \
     --set autoscaling.zoneNodeBehavior.scaleDown.stabilizationWindowSeconds=60";

/// What to set on top of [`VALID`], and the value that the message must name.
pub const MISTAKES: &[(&str, &str)] = &[
    ("image.repository=", "image.repository"),
    ("image.tag=", "image.tag"),
    ("image.tag=latest", "image.tag"),
    ("store.url=", "store.url"),
    ("store.url=mysql://user:hunter2@db", "store.url"),
    ("store.existingSecret=db", "store.existingSecret"),
    ("etcd.urls=null", "etcd.urls"),
    ("etcd.urls={etcd:2379}", "etcd.urls"),
    ("etcd.urls={http://me:hunter2@etcd:2379}", "etcd.loginSecret"),
    ("etcd.urls={me:hunter2@etcd:2379}", "etcd.urls"),
    ("etcd.urls={https://etcd:2379}", "etcd.caSecret"),
    ("linkTls.existingSecret=link", "linkTls.serverName"),
    ("zoneNode.slots=0", "zoneNode.slots"),
    ("zoneNode.slot=4", "zoneNode.slot"),
    ("zoneNode.minReplicas=50", "zoneNode.minReplicas"),
    ("zoneNode.resources.requests.cpu=null", "zoneNode.resources.requests"),
    ("gateway.resources.requests.memory=lots", "gateway.resources.requests.memory"),
    ("coordinator.replicas=two", "coordinator.replicas"),
    ("gateway.trustedProxies={ingress}", "gateway.trustedProxies"),
    ("gateway.tokenIssuers={https://id.example.com}", "gateway.tokenIssuers"),
    ("ingress.enabled=true", "ingress.host"),
    ("gateway.regions.enabled=true", "gateway.regions.url"),
    ("gateway.regions.url=https://play/{name}", "gateway.regions.url"),
    ("gateway.regions.enabled=true,gateway.regions.url=wss://play", "gateway.regions.url"),
    ("gateway.regions.enabled=true,gateway.regions.url=wss://{name}/{pod}", "gateway.regions.url"),
    (
        "gateway.regions.enabled=true,ingress.enabled=true,ingress.host=*.play",
        "gateway.regions.url",
    ),
    (
        "gateway.regions.enabled=true,gateway.regions.url=ws://play:{number}",
        "gateway.regions.firstPort",
    ),
    (
        "gateway.regions.enabled=true,gateway.regions.service.type=NodePort",
        "gateway.regions.firstPort",
    ),
    ("gateway.regions.enabled=true,gateway.regions.firstPort=65527", "gateway.regions.firstPort"),
    ("gateway.regions.enabled=true,gateway.minReplicas=1", "gateway.minReplicas"),
    ("autoscaling.mode=hpa", "autoscaling.mode"),
    ("autoscaling.mode=keda", "autoscaling.keda.prometheusUrl"),
    ("autoscaling.coordinator.tlsSecret=tls", "autoscaling.coordinator.tlsSecret"),
];

/// Checks that Helm failed, and named every part of `value`: the schema writes paths its own way.
pub fn check_refusal(outcome: Result<String>, value: &str) -> Result<()> {
    let Err(error) = outcome else { bail!("a mistake in {value} was accepted") };
    let said = error.downcast::<Failed>()?.said;
    let names_it = |line: &str| value.split('.').all(|part| line.contains(part));
    ensure!(said.lines().any(names_it), "the message does not name {value}: {said}");
    ensure!(!said.contains("hunter2"), "the message shows a password: {said}");
    Ok(())
}
