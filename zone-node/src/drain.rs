//! When a node that wants to exit may do so.

use gamegrid_contract::{
    Micros,
    control::{Directive, Placement},
    layout::MemberId,
};

pub(crate) struct Drain {
    me: MemberId,
    began: Micros,
    limit_micros: Micros,
    placements: Vec<Placement>,
    changed_at: Micros,
    heard_at: Micros,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Empty,
    /// This many zones are left, for another node to restore.
    GaveUp(usize),
}

impl Drain {
    pub(crate) fn new(me: MemberId, now: Micros, limit_micros: Micros) -> Self {
        Self {
            me,
            began: now,
            limit_micros,
            placements: Vec::new(),
            changed_at: now,
            heard_at: now,
        }
    }

    pub(crate) fn handle_directive(&mut self, now: Micros, directive: &Directive) {
        self.heard_at = now;
        if self.placements != directive.zones {
            self.placements.clone_from(&directive.zones);
            self.changed_at = now;
        }
    }

    pub(crate) fn outcome(&self, now: Micros) -> Option<Outcome> {
        let here = || self.placements.iter().filter(|placement| placement.node == self.me);
        if here().next().is_none() {
            return (now >= self.began + NOTICE_MICROS).then_some(Outcome::Empty);
        }
        // A retired zone waits for the next checkpoint, during which no placement changes.
        let is_retiring = here().all(|placement| placement.span.until.is_some());
        let progress_at = if is_retiring { self.heard_at } else { self.changed_at };
        let deadline = (progress_at + STANDSTILL_MICROS).min(self.began + self.limit_micros);
        (now >= deadline).then(|| Outcome::GaveUp(here().count()))
    }
}

/// Time for the leader to hear of the drain, and to tell of a zone that it had just placed here.
const NOTICE_MICROS: Micros = 400_000;
/// If nothing moves for this long, there is no leader or no other node.
const STANDSTILL_MICROS: Micros = 8_000_000;

#[cfg(test)]
mod tests {
    use gamegrid_contract::{
        control::Anchor,
        layout::{Span, ZoneGeometry, ZoneId},
    };
    use gamegrid_world::Rules;

    use super::*;

    const ME: MemberId = MemberId(1);
    const LIMIT: Micros = 25_000_000;

    fn directive(node: MemberId, until: Option<u64>) -> Directive {
        let rules = Rules::new("test", 1, 1);
        let span = Span { id: ZoneId(1), rect: rules.extent(), born: 1, until };
        Directive {
            serial: (1, 1),
            sent: 0,
            anchor: Anchor { tick: 1, at: 0 },
            rules,
            zones: vec![Placement { span, node, incarnation: 1 }],
            members: Vec::new(),
            gateways: Vec::new(),
            homes: Vec::new(),
            drain: Vec::new(),
            refuse_logins: None,
            stopped: false,
            want_dots: false,
            lookups: Vec::new(),
            epoch: Default::default(),
            store_answers: true,
            build: Default::default(),
            next_rules: None,
            announcements: Vec::new(),
        }
    }

    #[test]
    fn an_empty_node_exits_once_the_leader_can_have_heard() {
        let mut drain = Drain::new(ME, 0, LIMIT);
        drain.handle_directive(0, &directive(MemberId(2), None));
        assert_eq!(drain.outcome(NOTICE_MICROS - 1), None);
        assert_eq!(drain.outcome(NOTICE_MICROS), Some(Outcome::Empty));
    }

    #[test]
    fn a_zone_that_nobody_takes_is_given_up() {
        let mut drain = Drain::new(ME, 0, LIMIT);
        drain.handle_directive(0, &directive(ME, None));
        drain.handle_directive(STANDSTILL_MICROS - 1, &directive(ME, None));
        assert_eq!(drain.outcome(STANDSTILL_MICROS - 1), None);
        assert_eq!(drain.outcome(STANDSTILL_MICROS), Some(Outcome::GaveUp(1)));
    }

    #[test]
    fn a_retired_zone_is_waited_for_until_the_limit() {
        let mut drain = Drain::new(ME, 0, LIMIT);
        drain.handle_directive(0, &directive(ME, Some(9)));
        drain.handle_directive(LIMIT - 1, &directive(ME, Some(9)));
        assert_eq!(drain.outcome(LIMIT - 1), None);
        assert_eq!(drain.outcome(LIMIT), Some(Outcome::GaveUp(1)));
    }
}
