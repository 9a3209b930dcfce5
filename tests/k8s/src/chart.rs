//! What can be said of the chart without a cluster.

use std::fs;

use crate::{
    mistakes::{EXTRAS, MISTAKES, VALID, check_refusal},
    shell::{feed, helm, output, path},
};

/// Lints the chart too.
fn render(values: &str) -> String {
    output(&mut helm(&format!("lint --strict k8s/chart {values}"))).unwrap();
    output(&mut helm(&format!("template w k8s/chart -n games {values}"))).unwrap()
}

fn count(manifest: &str, kind: &str) -> usize {
    manifest.lines().filter(|line| line.strip_prefix("kind: ") == Some(kind)).count()
}

#[test]
fn each_mode_makes_its_own_scalers_and_leaves_the_replicas_to_them() {
    for (mode, expected, fixed_deployments) in [
        ("coordinator", [2, 0, 1, 1], 1),
        ("keda,autoscaling.keda.prometheusUrl=http://prometheus:9090", [0, 2, 0, 0], 1),
        ("prometheus-adapter", [2, 0, 0, 0], 1),
        ("none", [0, 0, 0, 0], 3),
    ] {
        let manifest = render(&format!("{VALID} {EXTRAS} --set autoscaling.mode={mode}"));
        let kinds = ["HorizontalPodAutoscaler", "ScaledObject", "APIService", "RoleBinding"];
        assert_eq!(kinds.map(|kind| count(&manifest, kind)), expected, "{mode}");
        assert_eq!(manifest.matches("\n  replicas:").count(), fixed_deployments, "{mode}");
        let tokens = manifest.matches("automountServiceAccountToken: true").count();
        assert_eq!(tokens, usize::from(mode == "coordinator"), "{mode}");
        assert_eq!(count(&manifest, "Ingress"), 1);
    }
}

#[test]
fn a_trial_starts_only_the_databases_that_are_not_given() {
    let trial = "-f k8s/laptop.yaml --set autoscaling.mode=none";
    let given = render(&format!("{VALID} {trial}"));
    assert_eq!((count(&given, "StatefulSet"), count(&given, "Deployment")), (0, 3));
    let started = render(&format!("{trial} --set image.repository=game,image.tag=1"));
    assert_eq!((count(&started, "StatefulSet"), count(&started, "Deployment")), (1, 4));
    assert_eq!(count(&started, "NetworkPolicy"), 5);
}

#[test]
fn with_existing_secrets_it_makes_none_and_renders_the_same_each_time() {
    let values = "--set secrets.existingSecret=ours,store.url=,store.existingSecret=db \
         --set autoscaling.coordinator.tlsSecret=tls \
         --set autoscaling.coordinator.apiServiceAnnotations.inject=tls";
    let values = format!("{VALID} {values}");
    let manifest = render(&values);
    assert_eq!(count(&manifest, "Secret"), 0);
    assert_eq!(manifest, render(&values));
}

#[test]
fn every_dashboard_and_alert_is_provisioned_as_it_is() {
    let manifest = render(&format!(
        "{VALID} --set monitoring.podMonitor.enabled=true,monitoring.prometheusRule.enabled=true \
         --set autoscaling.mode=none",
    ));
    assert_eq!((count(&manifest, "PodMonitor"), count(&manifest, "PrometheusRule")), (1, 1));
    let dashboards: Vec<_> =
        fs::read_dir(path("k8s/chart/dashboards")).unwrap().flatten().collect();
    assert_eq!(manifest.matches("\n    grafana_dashboard: \"1\"").count(), dashboards.len());
    let unindented = |text: &str| text.trim().lines().map(str::trim).collect::<String>();
    for file in dashboards.iter().map(|it| it.path()).chain([path("k8s/chart/alerts/rules.yaml")]) {
        let text = fs::read_to_string(&file).unwrap();
        assert!(unindented(&manifest).contains(&unindented(&text)), "{}", file.display());
    }
}

#[test]
fn a_wrong_or_missing_value_is_named() {
    for (mistake, value) in MISTAKES {
        let outcome = output(&mut helm(&format!("template w k8s/chart {VALID} --set {mistake}")));
        check_refusal(outcome, value).unwrap();
    }
}

#[test]
fn a_tag_is_taken_as_it_was_written_or_refused() {
    let with_tag = |tag: &str| {
        let values = "--set store.url=postgres://db/world,etcd.urls={http://etcd:2379} -f -";
        let file = format!("image: {{repository: game, tag: {tag}}}");
        feed(&mut helm(&format!("template w k8s/chart {values}")), &file)
    };
    assert!(with_tag("'2.0'").unwrap().contains(r#"image: "game:2.0""#));
    for number in ["2.0", "1.10", "010", "1234e5"] {
        check_refusal(with_tag(number), "image.tag").unwrap();
    }
}
