//! Single observations, which the driver turns into histograms.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// A repair ran steps again, the first of them this many ticks behind the head.
    Rollback { cause: Cause, depth_ticks: u64 },
    /// A frame came this long after its tick was due.
    FrameAge { micros: u64 },
    /// An input came this long after the tick that its player was looking at was due. One that
    /// does not say what its player saw gives no sample.
    InputAge { micros: u64 },
}

/// What changed the past. Where several meet in one tick, the last of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// A neighbor's frame was late or revised.
    Frame,
    /// An entity came from the store.
    Arrival,
    /// The clock or a world-wide value was revised.
    Globals,
    /// An input was late.
    Input,
}

impl Cause {
    pub const ALL: [Self; 4] = [Self::Frame, Self::Arrival, Self::Globals, Self::Input];

    pub fn name(self) -> &'static str {
        match self {
            Self::Frame => "frame",
            Self::Arrival => "arrival",
            Self::Globals => "globals",
            Self::Input => "input",
        }
    }
}

/// What a zone holds so that it can roll back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HistorySize {
    /// Owned and mirrored.
    pub entities: u64,
    pub versions: u64,
    /// Of all versions, encoded as in a checkpoint or a frame.
    pub bytes: u64,
}

/// The samples that the driver has not taken yet. Those past the limit are dropped.
#[derive(Default)]
pub struct Samples(Vec<Sample>);

const MAX_SAMPLES: usize = 4_096;

impl Samples {
    pub fn push(&mut self, sample: Sample) {
        if self.0.len() < MAX_SAMPLES {
            self.0.push(sample);
        }
    }

    pub fn take(&mut self) -> impl Iterator<Item = Sample> {
        self.0.drain(..)
    }
}
