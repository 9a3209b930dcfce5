//! What the chaotic game must show at the end of a run, besides the hashes of `Reference`.

pub mod coins;
pub mod past;
mod publications;
mod views;

pub use publications::Inbox;

use crate::{chaos::Chaos, cluster::Cluster, plan::MILLI};

/// Mail that was under way can still change a world at rest, so it is looked at a few times.
const LOOKS: usize = 4;
/// A carrier that is still finishing a slow turn gets more.
const MAX_LOOKS: usize = 16;
const WAITS_PER_LOOK: usize = 100;

/// Waits until each client of a world at rest sees what `Reference` holds, and has heard all that
/// was published.
pub fn clients_agree(cluster: &mut Cluster<Chaos>) -> Result<(), String> {
    let mut verdict = Ok(([0; 2], 0));
    for look in 1..=MAX_LOOKS {
        let (world, published) = cluster.replay_so_far()?;
        for _ in 0..WAITS_PER_LOOK {
            verdict = views::compare(cluster, &world)
                .and_then(|seen| Ok((seen, publications::compare(cluster, &published)?)));
            if let Ok(([seen, far], heard)) = verdict {
                cluster.tally.add("entities in final views", seen);
                let by_datagram = cluster.sessions().filter(|it| it.has_datagrams()).count();
                cluster.tally.add("final views over WebTransport", by_datagram as u64);
                cluster.tally.add("entities seen from afar", far);
                cluster.tally.add("publications heard once", heard);
                let retained = publications::compare_board(cluster, &published)?;
                cluster.tally.add("retained messages heard", retained);
                return Ok(());
            }
            cluster.run_for(30 * MILLI)?;
        }
        if look >= LOOKS && world.entities().all(|it| it.transform().plan.is_none()) {
            break;
        }
    }
    verdict.map(drop)
}
