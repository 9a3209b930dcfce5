//! Builds what the test on Kubernetes needs, and runs it.

use crate::{
    shell::{self, Outcome, cargo, run},
    tools,
};

pub(crate) fn test(arguments: &[&str]) -> Outcome {
    let has = |flag| arguments.iter().any(|it| it.split('=').next() == Some(flag));
    if !has("--load") && !has("--prepare") {
        return Err(USAGE.into());
    }
    tools::install_packages(tools::FOR_KUBERNETES)?;
    if has("--prepare") {
        // The machine that runs the test may have its own, so these are not insisted on here.
        let prometheus = tools::install_from_conda("prometheus", "prometheus");
        for message in [tools::install_helm(), prometheus].into_iter().filter_map(Result::err) {
            eprintln!("warning: {message}");
        }
    } else {
        tools::install_helm()?;
    }
    let profile = if has("--dev") { "dev" } else { "release" };
    let package = format!("--locked --profile {profile} --package gamegrid-k8s");
    // Flags given this way reach the program alone, so no dependency is built again for them.
    for version in [1, 2] {
        let flags = "-C target-feature=+crt-static -C strip=symbols";
        run(&mut cargo(&format!("rustc {package} --bin k8s-game-{version} -- {flags}")))?;
    }
    if has("--prepare") {
        return run(&mut cargo(&format!("build {package} --bin k8s-test")));
    }
    let arguments = arguments.iter().filter(|&&it| it != "--dev");
    shell::replace_with(cargo(&format!("run {package} --bin k8s-test --")).args(arguments))
}

const USAGE: &str = "\
`k8s-test` needs --load CMD or --prepare

  --load CMD     test on the cluster in KUBECONFIG; `CMD IMAGE.tar` imports an image into it
  --prepare      only do what needs a network: install tools, and compile
  --only PHASES  some of values,scale,pods,restart,tolerance,gateways,regions,upgrade,dashboards
  --dev          build with the dev profile
  --keep         leave the namespace as it is at the end";
