//! When a coordinator may take a running world over for its own build.
//!
//! Builds have no order, and none takes the lead by force. The world goes to the build whose
//! coordinator is elected, so whoever ends the old coordinators decides, and a rollback is an
//! update like any other.

use std::fmt;

use gamegrid_contract::{Micros, PROTOCOL_VERSION};

use crate::notices::NodeNotice;

pub(crate) struct Succession {
    build: u64,
    /// Since when there has been a node of this build.
    has_nodes_since: Option<Micros>,
    /// This build has had the world. Its processes are probably about to be ended.
    is_former: bool,
}

/// Why the world stays with the other build for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    Protocol(u32),
    Nodes { slots: usize, zones: usize },
    Former,
}

impl Succession {
    pub fn new(build: u64) -> Self {
        Self { build, has_nodes_since: None, is_former: false }
    }

    /// Says that the world is in the hands of this build.
    pub fn settle(&mut self) {
        (self.has_nodes_since, self.is_former) = (None, true);
    }

    /// How many nodes the world would start on, if it can be taken over now.
    pub fn judge(
        &mut self,
        now: Micros,
        nodes: &[NodeNotice],
        zones: usize,
    ) -> Result<usize, Wait> {
        if let Some(node) = nodes.iter().find(|node| node.protocol != PROTOCOL_VERSION) {
            return Err(Wait::Protocol(node.protocol));
        }
        let ours = || nodes.iter().filter(|node| node.build == self.build);
        let (count, slots) = (ours().count(), ours().map(|node| node.slots as usize).sum());
        self.has_nodes_since = (count > 0).then(|| self.has_nodes_since.unwrap_or(now));
        match self.has_nodes_since {
            Some(since) if now >= since + PATIENCE_MICROS => Ok(count),
            Some(_) if self.is_former => Err(Wait::Former),
            Some(_) if slots >= zones => Ok(count),
            _ => Err(Wait::Nodes { slots, zones }),
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Protocol(theirs) => write!(
                f,
                "its nodes have protocol version {theirs}, and this build has {PROTOCOL_VERSION}, \
                 so run `admin stop` against the old coordinators"
            ),
            Self::Nodes { slots, zones } => {
                write!(
                    f,
                    "waiting for nodes of this build: {slots} slots so far, for {zones} zones"
                )
            }
            Self::Former => f.write_str("it goes back to this build unless this process is ended"),
        }
    }
}

/// More nodes may never come, as the old ones hold the machines. A node can be overfilled.
const PATIENCE_MICROS: Micros = 60_000_000;

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: NodeNotice = NodeNotice { build: 1, protocol: PROTOCOL_VERSION, slots: 8 };
    const NEW: NodeNotice = NodeNotice { build: 2, protocol: PROTOCOL_VERSION, slots: 2 };

    #[test]
    fn it_waits_for_a_slot_for_each_zone_but_not_for_ever() {
        let mut succession = Succession::new(NEW.build);
        let late = 5 * PATIENCE_MICROS;
        for now in [0, late] {
            assert_eq!(succession.judge(now, &[OLD], 3), Err(Wait::Nodes { slots: 0, zones: 3 }));
        }
        assert_eq!(succession.judge(late, &[OLD, NEW], 3), Err(Wait::Nodes { slots: 2, zones: 3 }));
        assert_eq!(succession.judge(late + 1, &[OLD, NEW, NEW], 3), Ok(2));
        assert_eq!(succession.judge(late + PATIENCE_MICROS, &[OLD, NEW], 3), Ok(1));
    }

    #[test]
    fn a_replaced_build_does_not_take_the_world_back_at_once() {
        let mut succession = Succession::new(OLD.build);
        succession.settle();
        assert_eq!(succession.judge(0, &[OLD, NEW], 1), Err(Wait::Former));
        assert_eq!(succession.judge(PATIENCE_MICROS, &[OLD, NEW], 1), Ok(1));
    }

    #[test]
    fn nodes_that_it_could_not_talk_to_are_left_to_their_own_coordinators() {
        let nodes = [NodeNotice { protocol: 0, ..OLD }, NEW];
        assert_eq!(Succession::new(NEW.build).judge(0, &nodes, 1), Err(Wait::Protocol(0)));
    }
}
