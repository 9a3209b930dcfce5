//! `recover`: the way on from a replay that differs from the stored past.

use gamegrid_store::{
    Error, Mode,
    recover::{Recovered, recover},
};
use gamegrid_world::Game;

use super::roles::open_store;
use crate::cli::{
    content,
    failure::Failure,
    flags,
    process::{print, print_json},
    upgrade,
};

pub(crate) async fn run<G: Game>(flags: flags::Recover) -> Result<(), Failure> {
    let assets = content::read(&flags.content)?;
    let unusable = |error: Error| Failure::or_help(error, "check --store, and that it is up");
    // A mistyped place must not become a new world.
    drop(open_store(&flags.store, Mode::ReadOnly).await.map_err(unusable)?);
    let store = open_store(&flags.store, Mode::Exclusive).await.map_err(unusable)?;
    let game = content::load::<G>(assets)?;
    let recovered = tokio::task::block_in_place(|| {
        if let Some(saved_by) = store.overview().map_err(unusable)?.build {
            let relocations = upgrade::check_values(&game.model, &*store, &saved_by)
                .map_err(|refusal| Failure::or_help(refusal, "check --store, and that it is up"))?;
            if !relocations.is_empty() {
                return Err(Failure::new(
                    format!("{} entities lie outside this build's world", relocations.len()),
                    "recover with the size that the world has, and shrink it afterwards",
                ));
            }
        }
        recover(&*store, &game.model, game.build.clone(), gamegrid_link::unix_ms())
            .map_err(unusable)
    })?;

    let Recovered {
        first_difference,
        released,
        saved_at,
        outputs_only_in_old_past,
        outputs_only_in_new_past,
    } = recovered;
    tracing::warn!(
        first_difference,
        released,
        saved_at,
        outputs_only_in_old_past,
        outputs_only_in_new_past,
        "this build's replay has replaced the stored past"
    );
    if flags.json {
        return print_json(&recovered);
    }
    let differs = first_difference.map_or("agrees with every released tick".into(), |tick| {
        format!("differs from tick {tick} on")
    });
    print(format_args!(
        "The replay {differs}, and the world is saved as it has it at tick {saved_at}.\n\
         What was released through tick {released} stands, and is not repeated. That includes \
         {outputs_only_in_old_past} posts and calls that the replay does not make, and lacks \
         {outputs_only_in_new_past} that it does."
    ))
}
