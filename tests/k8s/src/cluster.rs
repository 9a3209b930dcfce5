//! The test's namespace.

use std::{process::Command, time::SystemTime};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::shell::{self, feed, output, say, until};

/// The release's name.
pub const WORLD: &str = "world";

pub struct Cluster {
    pub namespace: String,
    keep: bool,
}

impl Cluster {
    /// Makes a namespace that admits only pods which meet the `restricted` Pod Security Standard.
    pub fn enter(keep: bool) -> Result<Self> {
        let namespace = format!("gamegrid-test-{:x}", SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
        output(&mut shell::command(&format!("kubectl create namespace {namespace}")))
            .context("cannot use the cluster\nhelp: install kubectl, and check KUBECONFIG")?;
        let cluster = Self { namespace, keep };
        let (namespace, label) =
            (&cluster.namespace, "pod-security.kubernetes.io/enforce=restricted");
        cluster.kubectl(&format!("label namespace {namespace} {label}"))?;
        say(format!("after an interruption, run: {}", cluster.cleaning().join("; ")));
        Ok(cluster)
    }

    pub fn kubectl(&self, line: &str) -> Result<String> {
        output(&mut self.command(line))
    }

    pub fn json(&self, line: &str) -> Result<Value> {
        let text = self.kubectl(line)?;
        serde_json::from_str(&text).with_context(|| format!("`kubectl {line}` printed: {text}"))
    }

    pub fn helm(&self, line: &str) -> Result<String> {
        output(&mut shell::helm(&format!("{line} --namespace {}", self.namespace)))
    }

    /// `options` are those of `kubectl create`.
    pub fn create(&self, options: &str, manifest: &str) -> Result<()> {
        // Without the namespace, since the chart also has an object in another.
        feed(&mut shell::command(&format!("kubectl create {options} -f -")), manifest).map(drop)
    }

    /// A pod that runs `container` once. `spec` has further fields.
    pub fn run_pod(&self, name: &str, mut container: Value, mut spec: Value) -> Result<()> {
        container["name"] = name.into();
        container["securityContext"] = json!({
            "runAsNonRoot": true,
            "runAsUser": 65532,
            "allowPrivilegeEscalation": false,
            "capabilities": { "drop": ["ALL"] },
            "seccompProfile": { "type": "RuntimeDefault" },
        });
        // Without a request it would get next to no time on a busy machine.
        container["resources"] = json!({ "requests": { "cpu": "50m" } });
        (spec["containers"], spec["restartPolicy"]) = (json!([container]), "Never".into());
        let metadata = json!({ "name": name, "namespace": self.namespace });
        let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec });
        // A new namespace gets its default service account a moment later.
        until("the pod is made", || self.create("", &pod.to_string()))
    }

    /// The pods of one of the world's components, with those that are being deleted.
    pub fn pods(&self, component: &str) -> Result<Vec<Value>> {
        let list =
            self.json(&format!("get pods -o json -l app.kubernetes.io/component={component}"))?;
        Ok(items(&list["items"]).to_vec())
    }

    pub fn pod_names(&self, component: &str) -> Result<Vec<String>> {
        Ok(self.pods(component)?.iter().map(|pod| text(&pod["metadata"]["name"]).into()).collect())
    }

    /// A GET to a pod's port, through the API server.
    pub fn fetch(&self, pod: &str, port: u16, path: &str) -> Result<String> {
        let pods = format!("/api/v1/namespaces/{}/pods", self.namespace);
        self.kubectl(&format!("get --raw {pods}/{pod}:{port}/proxy{path}"))
    }

    pub fn await_gone(&self, component: &str, pods: &[String]) -> Result<()> {
        until("the old pods are gone", || {
            let left = self.pod_names(component)?.into_iter().find(|pod| pods.contains(pod));
            ensure!(left.is_none(), "{left:?} is there");
            Ok(())
        })
    }

    pub fn show_trouble(&self) {
        let logs = "logs --prefix --tail=25 --ignore-errors -l app.kubernetes.io/name=gamegrid";
        for line in
            ["get pods,hpa", "get events --field-selector type=Warning,reason!=Unhealthy", logs]
        {
            eprintln!(
                "$ kubectl {line}\n{}",
                self.kubectl(line).unwrap_or_else(|it| it.to_string())
            );
        }
    }

    fn command(&self, line: &str) -> Command {
        shell::command(&format!("kubectl --namespace {} {line}", self.namespace))
    }

    /// The release goes first, since it has objects outside the namespace.
    fn cleaning(&self) -> [String; 2] {
        let namespace = &self.namespace;
        [
            format!("helm uninstall {WORLD} --ignore-not-found --namespace {namespace}"),
            format!("kubectl delete namespace {namespace} --timeout=300s"),
        ]
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if self.keep {
            return;
        }
        say("removing the namespace");
        let [uninstall, delete] = self.cleaning();
        for mut command in [shell::helm(&uninstall["helm".len()..]), shell::command(&delete)] {
            if let Err(error) = output(&mut command) {
                eprintln!("warning: {error}");
            }
        }
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn number(value: &Value) -> Result<u64> {
    value.as_u64().with_context(|| format!("{value} is no count"))
}
