//! What can be said of the chart without a cluster.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpListener},
    thread,
};

use serde_json::json;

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

/// Renders the values of the manual's example.
fn render_production(chart: &str, flags: &str) -> String {
    let manual = fs::read_to_string(path("docs/kubernetes.md")).unwrap();
    let example = manual.split_once("## In production\n\n```yaml").unwrap().1.split_once("```");
    feed(&mut helm(&format!("template w {chart} -f - {flags}")), example.unwrap().0).unwrap()
}

fn object<'a>(manifest: &'a str, kind: &str, name: &str) -> &'a str {
    let head = format!("kind: {kind}\nmetadata:\n  name: {name}\n");
    manifest.split("\n---").find(|object| object.contains(&head)).expect(&head)
}

#[test]
fn the_production_example_is_found_by_the_prometheus_that_the_cluster_has() {
    let labelled = |manifest: &str, label: &str| {
        [("PodMonitor", "w-metrics"), ("PrometheusRule", "w-alerts")]
            .map(|(kind, name)| object(manifest, kind, name).contains(&format!("\n    {label}\n")))
    };
    assert_eq!(
        labelled(&render_production("k8s/chart", ""), "release: kube-prometheus-stack"),
        [true; 2]
    );

    // Helm asks the server about every kind that it renders, so the others are left out.
    let chart = tempfile::tempdir().unwrap();
    for file in [
        "Chart.yaml",
        "values.yaml",
        "alerts/rules.yaml",
        "templates/_names.tpl",
        "templates/monitoring.yaml",
    ] {
        let copy = chart.path().join(file);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(path("k8s/chart").join(file), copy).unwrap();
    }
    let flags = format!(
        "--dry-run=server --disable-openapi-validation --kubeconfig /dev/null \
         --kube-apiserver http://{} --set monitoring.prometheusRule.labels.team=games",
        serve_prometheus("metrics")
    );
    let manifest = render_production(chart.path().to_str().unwrap(), &flags);
    assert_eq!(labelled(&manifest, "release: metrics"), [true, false]);
    assert_eq!(labelled(&manifest, "team: games"), [false, true]);
}

/// A stand-in for an API server that has nothing but kube-prometheus-stack, under this name.
fn serve_prometheus(release: &str) -> SocketAddr {
    let (group, version) = ("monitoring.coreos.com", "monitoring.coreos.com/v1");
    let selector = json!({ "matchLabels": { "release": release } });
    let spec = json!({ "podMonitorSelector": selector, "ruleSelector": selector });
    let list =
        json!({ "apiVersion": version, "kind": "PrometheusList", "items": [{ "spec": spec }] });
    let kinds = [
        ("prometheuses", "Prometheus"),
        ("podmonitors", "PodMonitor"),
        ("prometheusrules", "PrometheusRule"),
    ];
    let discovery = json!({
        "gitVersion": "v1.34.0",
        "groups": [{ "name": group, "versions": [{ "groupVersion": version, "version": "v1" }] }],
        "resources": kinds.map(|(name, kind)| json!({ "name": name, "kind": kind, "namespaced": true })),
    });
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let status = if head.contains("/namespaces/") { "404 Not Found" } else { "200 OK" };
            let body = if head.contains("/prometheuses") { &list } else { &discovery };
            write!(stream, "HTTP/1.0 {status}\r\ncontent-type: application/json\r\n\r\n{body}")
                .ok();
        }
    });
    address
}

#[test]
fn an_ingress_speaks_tls_to_gateways_that_do() {
    for (flags, speaks_tls) in [("", false), ("--set gateway.tlsSecret=wss", true)] {
        let manifest = render_production("k8s/chart", flags);
        let [gateways, service, ingress] =
            ["Deployment", "Service", "Ingress"].map(|kind| object(&manifest, kind, "w-gateway"));
        assert!(gateways.contains("--trusted-proxies=10.0.0.0/8"));
        let told = [
            gateways.contains("--tls-cert="),
            service.contains("appProtocol: https"),
            ingress.contains("nginx.ingress.kubernetes.io/backend-protocol: HTTPS"),
        ];
        assert_eq!(told, [speaks_tls; 3]);
    }
}

#[test]
fn gateways_wait_for_their_build_unless_they_keep_an_image_of_their_own() {
    for (flags, is_pinned) in [("", false), ("--set gateway.image=mygame:1.3.0", true)] {
        let manifest = render_production("k8s/chart", flags);
        let gateways = object(&manifest, "Deployment", "w-gateway");
        assert_eq!(gateways.contains("--handover"), !is_pinned);
        assert_eq!(manifest.matches(r#"image: "mygame:1.3.0""#).count(), usize::from(is_pinned));
    }
}

const REGIONS: &str = "--set gateway.regions.enabled=true,gateway.maxReplicas=3";

fn assert_has(object: &str, lines: &[&str]) {
    for line in lines {
        assert!(object.lines().any(|it| it.trim() == *line), "there is no `{line}` in {object}");
    }
}

#[test]
fn each_gateway_with_a_region_has_a_path_at_the_ingress() {
    let manifest = render(&format!("{VALID} {EXTRAS} {REGIONS}"));
    assert_has(
        object(&manifest, "StatefulSet", "w-gateway"),
        &[
            "- --public-url=wss://play.example.com/$(POD_NAME)",
            "- --handover",
            "podManagementPolicy: Parallel",
        ],
    );
    let ingress = object(&manifest, "Ingress", "w-gateway");
    for name in ["w-gateway-0", "w-gateway-1", "w-gateway-2"] {
        let selector = format!("statefulset.kubernetes.io/pod-name: {name}");
        assert_has(
            object(&manifest, "Service", name),
            &[&selector, "publishNotReadyAddresses: true", "port: 7777", "appProtocol: https"],
        );
        let route = ingress.split("- path: ").find(|it| it.starts_with(&format!("/{name}\n")));
        assert!(route.expect(name).contains(&format!("{{name: {name},")), "{ingress}");
    }
    assert_has(
        ingress,
        &["- path: /", "nginx.org/ssl-services: w-gateway,w-gateway-0,w-gateway-1,w-gateway-2"],
    );
    assert!(!manifest.contains("w-gateway-3"));
}

#[test]
fn behind_one_address_a_gateways_number_is_its_port() {
    let manifest = render(&format!(
        "{VALID} {REGIONS} --set gateway.regions.url=ws://play:{{number}} \
         --set gateway.regions.firstPort=30100,gateway.regions.service.type=NodePort \
         --set gateway.regions.service.annotations.dns=at.{{name}},gateway.service.annotations.dns=all"
    ));
    assert_has(
        object(&manifest, "StatefulSet", "w-gateway"),
        &[
            "- --public-url=ws://play:$(POD_NUMBER)",
            "- name: POD_NUMBER",
            "ordinals: {start: 30100}",
        ],
    );
    assert_has(
        object(&manifest, "Service", "w-gateway-30102"),
        &["port: 30102", "nodePort: 30102", "dns: at.w-gateway-30102"],
    );
    assert_eq!(manifest.matches("dns: all").count(), 1);
}

#[test]
fn gateways_with_regions_are_scaled() {
    let values = format!("{VALID} {REGIONS} --set gateway.regions.url=ws://{{name}}");
    let keda = "--set autoscaling.mode=keda,autoscaling.keda.prometheusUrl=http://prometheus:9090";
    for (flags, kind) in [("", "HorizontalPodAutoscaler"), (keda, "ScaledObject")] {
        let manifest = render(&format!("{values} {flags}"));
        assert!(
            object(&manifest, kind, "w-gateway").contains("kind: StatefulSet, name: w-gateway}")
        );
        assert!(!object(&manifest, kind, "w-zone-node").contains("StatefulSet"));
    }
}

#[test]
fn a_gateway_has_threads_for_its_limit_or_else_for_its_request() {
    for (flags, given) in [("", "requests"), ("--set gateway.resources.limits.cpu=4", "limits")] {
        let gateway =
            object(&render(&format!("{VALID} {flags}")), "Deployment", "w-gateway").to_owned();
        assert_has(&gateway, &["- name: GAMEGRID_THREADS", &format!("resource: {given}.cpu")]);
    }
}

const WEBTRANSPORT: &str = "--set gateway.webTransport.enabled=true";

#[test]
fn with_one_certificate_the_shared_service_has_the_udp_port() {
    let values = format!("{VALID} --set gateway.tlsSecret=wss,gateway.service.type=LoadBalancer");
    assert!(!render(&values).contains("protocol: UDP"));
    let elsewhere =
        "--set gateway.service.port=443,gateway.webTransport.url=https://udp.example.com";
    for (flags, flag, port) in [
        ("", "- --webtransport", 7777),
        (elsewhere, "- --webtransport-url=https://udp.example.com", 443),
    ] {
        let manifest = render(&format!("{values} {WEBTRANSPORT} {flags}"));
        let [gateways, service, policy] = ["Deployment", "Service", "NetworkPolicy"]
            .map(|kind| object(&manifest, kind, "w-gateway"));
        assert_has(gateways, &[flag, "- {name: webtransport, containerPort: 7777, protocol: UDP}"]);
        assert_has(service, &[&udp_port(port, "")]);
        assert_has(policy, &["- ports: [{port: 7777}, {port: 7777, protocol: UDP}]"]);
    }
}

fn udp_port(port: u16, more: &str) -> String {
    format!("- {{name: webtransport, port: {port}, targetPort: 7777, protocol: UDP{more}}}")
}

#[test]
fn with_regions_each_gateway_has_a_udp_port_of_its_own_and_needs_no_certificate() {
    let node_ports = "gateway.regions.firstPort=30100,gateway.regions.service.type=NodePort";
    let ingress =
        "ingress.enabled=true,ingress.host=play,gateway.webTransport.url=https://udp:{number}";
    let on_node = udp_port(30102, ", nodePort: 30102");
    for (values, url, number, port) in [
        (
            "gateway.regions.url=wss://{name}.play:7777/ws",
            "$(POD_NAME).play:7777",
            2,
            &udp_port(7777, ""),
        ),
        (
            "gateway.regions.url=ws://{name},gateway.service.port=80",
            "$(POD_NAME):80",
            2,
            &udp_port(80, ""),
        ),
        (
            &format!("{node_ports},gateway.regions.url=ws://play:{{number}}"),
            "play:$(POD_NUMBER)",
            30102,
            &on_node,
        ),
        (&format!("{node_ports},{ingress}"), "udp:$(POD_NUMBER)", 30102, &on_node),
    ] {
        let manifest = render(&format!("{VALID} {REGIONS} {WEBTRANSPORT} --set {values}"));
        let flag = format!("- --webtransport-url=https://{url}");
        assert_has(object(&manifest, "StatefulSet", "w-gateway"), &[&flag]);
        assert_has(object(&manifest, "Service", &format!("w-gateway-{number}")), &[port]);
        assert!(!object(&manifest, "Service", "w-gateway").contains("UDP"));
    }
}

#[test]
fn webtransport_that_players_could_not_reach_is_refused() {
    let url = "gateway.webTransport.url";
    let (tls, ingress) =
        ("--set gateway.tlsSecret=wss", "--set ingress.enabled=true,ingress.host=play");
    for (flags, value) in [
        ("", "gateway.tlsSecret"),
        (&format!("{tls} {ingress}"), url),
        (&format!("{tls} --set gateway.service.port=443"), url),
        (&format!("{tls} --set gateway.service.type=NodePort"), url),
        (&format!("{tls} --set {url}=wss://play"), url),
        (&format!("{tls} --set {url}=https://{{name}}"), url),
        (&format!("{REGIONS} {ingress}"), url),
        (&format!("{REGIONS} {ingress} --set {url}=https://play/{{name}}"), url),
        (
            &format!("{REGIONS} {ingress} --set {url}=https://play:{{number}}"),
            "gateway.regions.firstPort",
        ),
    ] {
        let line = format!("template w k8s/chart {VALID} {WEBTRANSPORT} {flags}");
        check_refusal(output(&mut helm(&line)), value).unwrap();
    }
}

#[test]
fn the_values_of_a_chart_without_regions_or_webtransport_still_render() {
    let values = format!("{VALID} --set secrets.existingSecret=ours,autoscaling.mode=none");
    let absent = "--set gateway.regions=null,gateway.webTransport=null";
    assert_eq!(render(&format!("{values} {absent}")), render(&values));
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
