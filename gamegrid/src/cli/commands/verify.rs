use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use gamegrid_store::{
    Error, FORMAT_VERSION, Mode,
    verify::{Verdict, verify_as},
};
use gamegrid_world::Game;

use super::roles::open_store;
use crate::cli::{
    content,
    failure::Failure,
    flags,
    process::{print, print_json},
};

pub(crate) async fn run<G: Game>(flags: flags::Verify) -> Result<ExitCode, Failure> {
    let assets = content::read(&flags.content)?;
    let unusable = |error: Error| Failure::or_help(error, "check --store, and that it is up");
    let store = open_store(&flags.store, Mode::ReadOnly).await.map_err(unusable)?;
    let game = content::load::<G>(assets)?;
    let mut told = Instant::now();
    let mut progress = |done, total| {
        if told.elapsed() >= PROGRESS_INTERVAL {
            told = Instant::now();
            tracing::info!("replayed {done} of {total} ticks");
        }
    };
    let (writer, verdict) = tokio::task::block_in_place(|| {
        let verdict = verify_as(&*store, game.model, Some(&game.build), &mut progress)?;
        Ok((store.overview()?.build.filter(|_| verdict.replaced_at.is_none()), verdict))
    })
    .map_err(unusable)?;

    if flags.json {
        print_json(&verdict)?;
    } else if verdict.ok {
        let Verdict { ticks, first_tick, .. } = verdict;
        print(format_args!("ok: {ticks} ticks from tick {first_tick} agree with the replay"))?;
    }
    if !flags.json {
        print(format_args!("{}", verdict.coverage()))?;
    }
    let mismatch = match &verdict.first_mismatch {
        None if verdict.ok => return Ok(ExitCode::SUCCESS),
        None => return Err(nothing_replayed(&verdict)),
        Some(first) if verdict.damaged > 0 => {
            return Err(Failure::new(
                format!("the store is damaged at {first}; faults in all: {}", verdict.damaged),
                "put the row back from a backup, or let the running world set it aside, and then \
                 `admin retry` or `admin discard` what `admin failures` lists",
            ));
        }
        Some(mismatch) => mismatch,
    };
    let help = match writer.and_then(|writer| writer.difference(&game.build)) {
        Some(what) => format!(
            "this program and the one that wrote the journal differ in {what}: verify with that one"
        ),
        None => "look for game code that reads a clock, a global, or the order of a HashMap".into(),
    };
    Err(Failure::new(format!("the replay disagrees with the store at {mismatch}"), help))
}

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

fn nothing_replayed(&Verdict { format, .. }: &Verdict) -> Failure {
    if format < FORMAT_VERSION {
        let cause = format!("no tick was replayed, because the journal has format {format}");
        let help = "verify with the build that wrote it, or start the world with this one first";
        return Failure::new(cause, help);
    }
    Failure::new(
        "no tick was replayed, because the store keeps none since the world's last start or update",
        "let the world run, with --retention-seconds above 0, and verify again",
    )
}
