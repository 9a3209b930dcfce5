//! The command line that every game gets.

mod advertise;
mod commands;
mod content;
mod failure;
mod flags;
mod kubernetes;
mod layers;
mod monitor;
mod network;
mod own_commands;
mod process;
mod restart;
mod secrets;
mod upgrade;
mod values;

use std::{process::ExitCode, time::Duration};

use gamegrid_world::Game;

pub(crate) use self::own_commands::OwnCommand;
use self::{
    commands::{admin, bots, cluster, dev, past, plan, recover, token, verify},
    failure::Failure,
    flags::{Command, LogFormat},
};
use crate::App;

pub(crate) fn run<G: Game>(app: App<G>) -> ExitCode {
    execute(app).unwrap_or_else(|failure| failure.report())
}

/// How long the last background work, such as giving up a lease, may delay the exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

fn execute<G: Game>(app: App<G>) -> Result<ExitCode, Failure> {
    let arguments: Vec<_> = std::env::args_os().collect();
    if let Some(code) = own_commands::run(&app.commands, &arguments)? {
        return Ok(code);
    }
    let mut flags = layers::parse(arguments, &|name| std::env::var_os(name), &app.commands)?;
    if let Command::Dev(flags::Dev { services, .. })
    | Command::ZoneNode(flags::ZoneNode { services, .. }) = &mut flags.command
    {
        // Of several services with one name the last counts, so the operator's go after these.
        services.service.splice(..0, app.services.iter().cloned());
    }
    process::start_logging(&flags.log, flags.log_format);
    process::raise_open_file_limit();
    process::give_back_large_buffers();
    let runtime = process::runtime(matches!(flags.command, Command::Bots(_)))?;
    let result = runtime.block_on(async {
        match flags.command {
            Command::Dev(flags) => dev::run(&app, flags).await?,
            Command::Coordinator(flags) => cluster::coordinator::<G>(flags).await?,
            Command::ZoneNode(flags) => cluster::zone_node::<G>(flags).await?,
            Command::Gateway(flags) => cluster::gateway(&app, flags).await?,
            Command::Bots(flags) => bots::run(app.run_bots, flags).await?,
            Command::Admin(flags) => admin::run(flags).await?,
            Command::Inspect(flags) => past::inspect::<G>(flags).await?,
            Command::Replay(flags) => past::replay::<G>(flags).await?,
            Command::Export(flags) => past::export::<G>(flags).await?,
            Command::Restore(flags) => past::restore::<G>(flags).await?,
            Command::CheckUpgrade(flags) => return commands::check_upgrade::run::<G>(flags).await,
            Command::Plan(flags) => plan::run(&flags)?,
            Command::Recover(flags) => recover::run::<G>(flags).await?,
            Command::Schema(flags) => commands::schema::run(G::SCHEMA, &flags)?,
            Command::Token(flags) => token::run(&flags)?,
            Command::Verify(flags) => return verify::run::<G>(flags).await,
        }
        Ok(ExitCode::SUCCESS)
    });
    runtime.shutdown_timeout(EXIT_PATIENCE);
    match flags.log_format {
        LogFormat::Text => result,
        LogFormat::Json => result.or_else(|failure: Failure| Ok(failure.log())),
    }
}
