//! The C# client: its SDK, its analyzers, its own tests and its package.

use crate::{
    shell::{Outcome, command, output, run},
    tools,
};

/// Debian has no .NET. SDK 8 builds for netstandard2.1 with no package from NuGet.
pub(crate) fn install() -> Outcome {
    let version = dotnet_line("--version");
    if output(&version).is_some_and(|version| version.starts_with("8.")) {
        return Ok(());
    }
    tools::install_from_conda("dotnet", "dotnet-sdk=8").map_err(|message| {
        format!(
            "{message}\nhelp: or install the .NET SDK 8. On Ubuntu, run: \
             sudo apt-get install -y dotnet-sdk-8.0"
        )
    })
}

/// Every build runs the analyzers, and denies warnings. `games/realm` builds and plays the sample.
pub(crate) fn check() -> Outcome {
    let dotnet = |arguments| run(&mut command(&dotnet_line(arguments)));
    dotnet("build --verbosity quiet clients/csharp/Tests~")?;
    dotnet("clients/csharp/Build~/bin/Tests/debug/Tests.dll")?;
    dotnet("pack --verbosity quiet --no-build --configuration Debug clients/csharp")
}

fn dotnet_line(arguments: &str) -> String {
    format!("sh xtask/dotnet {arguments}")
}
