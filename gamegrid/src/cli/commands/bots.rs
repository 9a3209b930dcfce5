use secrecy::ExposeSecret;

use crate::{
    app::RunBots,
    bots::Options,
    cli::{
        failure::Failure,
        flags,
        process::{Hangup, print, print_json, stop_signal},
        secrets::TOKEN_SECRET,
    },
};

pub(crate) async fn run(run_bots: RunBots, flags: flags::Bots) -> Result<(), Failure> {
    let mut options = Options::new(flags.url, flags.count as usize);
    options.seconds = flags.seconds.map(u64::from);
    options.pattern = flags.pattern;
    options.token_secret = TOKEN_SECRET.find().map(|secret| secret.expose_secret().into());
    options.token_audience = flags.token_audience;
    let report = run_bots(options, stop_signal(Hangup::Stop)?).await.map_err(|error| {
        Failure::or_help(
            format!("no bot got in: {error}"),
            "give --url the ws:// address of `dev` or a gateway, and set GAMEGRID_TOKEN_SECRET \
             only if the gateway has it too",
        )
    })?;
    if flags.json { print_json(&report) } else { print(report) }
}
