//! One zone of a gamegrid world, as a state machine with no IO and no clock.
//!
//! A [`Zone`] runs ahead of what it knows for sure. It guesses the frames that are late, and when
//! a guess or the past turns out wrong it steps again only the entities that could have noticed.
//!
//! | Module | Job |
//! |---|---|
//! | `history` | The uncommitted versions of each entity and of the globals, and the spatial index |
//! | `timeline` | Executing, repairing and committing ticks |
//! | `frame`, `links` | What a frame holds, and how it gets to a neighbor and becomes final |
//! | `layout` | Who the neighbors are, and the zone's part in a layout change |
//! | `trial` | Its vote on an update that gave it to this build |
//! | `offers`, `ledger`, `checkpoint` | Inputs and mail on their way in, and appends on their way out |
//! | `interim` | When checkpoints are taken between the regular ones |
//! | `publisher`, `publications` | Feeds for gateways |
//! | `pace`, `census` | When a tick runs or is skipped, and where the load is |
//! | `check_budget` | When steps run again, to find a game that is not deterministic |
//! | `replay` | The ticks that earlier incarnations sealed, and their stored hashes |
//! | `probe`, `quarantine` | Whose game code is running, and whose has run away |
//! | `sample`, `incidents`, `profile` | Observations for metrics, for the log and for `admin top` |

mod advice;
mod census;
mod check_budget;
mod checkpoint;
mod frame;
mod history;
mod incidents;
mod interim;
mod layout;
mod ledger;
mod links;
mod offers;
mod pace;
mod probe;
mod profile;
mod publications;
mod publisher;
mod quarantine;
mod replay;
mod sample;
mod threads;
mod timeline;
mod trial;
mod zone;

use gamegrid_contract::{append::Append, peer::Parcel};
use gamegrid_world::Tick;

pub use incidents::IncidentReport;
pub use probe::{Probe, Running};
pub use profile::{Clock, SAMPLE_TICKS};
pub use sample::{Cause, HistorySize, Sample};
pub use threads::{MAX_STEP_THREADS, StepThreads};
pub use zone::Zone;

#[derive(Clone, Debug)]
pub struct Settings {
    /// How many executed ticks stay open to late input, if the rules roll back for it.
    pub open_ticks: u64,
    /// How far a zone may run past its committed tick. It must exceed `open_ticks` plus the time
    /// that an append takes.
    pub window_ticks: u64,
    /// Checkpoints fall on the multiples of this. Every zone of a world must use the same value.
    pub checkpoint_ticks: u64,
    /// A zone whose replay from one would take this long asks for interim checkpoints.
    pub max_replay_micros: u64,
    /// Step every entity again in each repaired tick. It is the oracle for selective rollback.
    pub whole_zone_rollback: bool,
    /// Run every step again before its tick commits, and not only a sample.
    pub check: bool,
    /// A bug to run with, so that the simulation can prove that it would notice.
    #[cfg(feature = "planted-faults")]
    pub fault: Option<Fault>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            open_ticks: 3,
            window_ticks: 40,
            checkpoint_ticks: 100,
            max_replay_micros: 250_000,
            whole_zone_rollback: false,
            check: false,
            #[cfg(feature = "planted-faults")]
            fault: None,
        }
    }
}

#[cfg(feature = "planted-faults")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Mirror a band that is one unit too narrow.
    ShortBand,
    /// Do not step again the entities that read a changed one.
    SkippedRollback,
}

/// What a zone asks of its driver.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "few are made in a tick, and none is kept")]
pub enum Action {
    /// May be lost.
    Send(Parcel),
    /// Must be sent until the store answers it or fences the zone.
    Append(Append),
    /// For the log.
    Warn(String),
    /// For the game's author, of a cost that can be avoided. It comes at most once.
    Advise(String),
    /// A step that ran again gave another result. The text is for the game's author.
    NotDeterministic(String),
    /// The zone votes against the update that it was born of, for this reason.
    Rejected(String),
    /// The replay of this tick differs from the stored one. The zone does nothing more.
    Diverged(Tick),
    /// Nobody needs the zone any more.
    Finished,
}
