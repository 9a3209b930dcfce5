use gamegrid_contract::{
    control::{Anchor, Directive, Placement},
    layout::{MemberId, Span, ZoneGeometry, ZoneId},
};
use gamegrid_world::Rules;
use gamegrid_zone_node::{Roster, RosterAction};

const ME: u64 = 1;

/// Its anchor is tick 5 at time 1,000. `zones` are (zone, node, incarnation).
fn directive(serial: (u64, u64), sent: u64, zones: &[(u64, u64, u64)]) -> Directive {
    let rules = Rules::new("test", 1, 1);
    let place = |&(zone, node, incarnation)| Placement {
        span: Span { id: ZoneId(zone), rect: rules.extent(), born: 1, until: None },
        node: MemberId(node),
        incarnation,
    };
    Directive {
        serial,
        sent,
        anchor: Anchor { tick: 5, at: 1_000 },
        zones: zones.iter().map(place).collect(),
        rules,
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

fn handle(roster: &mut Roster, now: u64, directive: Directive) -> Vec<RosterAction> {
    let mut actions = Vec::new();
    roster.handle_directive(now, &directive, &mut actions);
    actions
}

fn start(zone: u64, incarnation: u64) -> RosterAction {
    RosterAction::Start { zone: ZoneId(zone), incarnation }
}

fn anchor(at: u64) -> RosterAction {
    RosterAction::Anchor(Anchor { tick: 5, at })
}

#[test]
fn a_new_incarnation_replaces_the_old_and_a_moved_zone_stops() {
    let mut roster = Roster::new(MemberId(ME));
    let first = directive((1, 1), 0, &[(1, ME, 1), (2, ME, 1), (3, 9, 1)]);
    assert_eq!(handle(&mut roster, 0, first), [anchor(1_000), start(1, 1), start(2, 1)]);
    let stop = |zone| RosterAction::Stop { zone: ZoneId(zone) };
    let second = directive((1, 2), 0, &[(1, ME, 2), (2, 9, 2)]);
    assert_eq!(handle(&mut roster, 0, second), [stop(1), stop(2), start(1, 2)]);
}

#[test]
fn an_incarnation_that_ended_is_never_started_again() {
    let mut roster = Roster::new(MemberId(ME));
    handle(&mut roster, 0, directive((1, 1), 0, &[(1, ME, 1)]));
    roster.zone_ended(ZoneId(1), 1);
    assert_eq!(handle(&mut roster, 0, directive((1, 2), 0, &[(1, ME, 1)])), []);
    assert_eq!(handle(&mut roster, 0, directive((1, 3), 0, &[(1, ME, 2)])), [start(1, 2)]);
}

#[test]
fn a_stale_directive_is_ignored() {
    let mut roster = Roster::new(MemberId(ME));
    handle(&mut roster, 0, directive((2, 5), 0, &[(1, ME, 1)]));
    for serial in [(2, 5), (2, 4), (1, 99)] {
        assert_eq!(handle(&mut roster, 0, directive(serial, 0, &[])), []);
    }
}

#[test]
fn the_anchor_follows_the_quickest_recent_directive_of_the_current_leader() {
    let mut roster = Roster::new(MemberId(ME));
    assert_eq!(handle(&mut roster, 530, directive((1, 1), 500, &[])), [anchor(1_030)]);
    assert_eq!(handle(&mut roster, 610, directive((1, 2), 600, &[])), [anchor(1_010)]);
    assert_eq!(handle(&mut roster, 790, directive((1, 3), 700, &[])), []);
    assert_eq!(handle(&mut roster, 900, directive((2, 1), 100, &[])), [anchor(1_800)]);

    let drifted = (2..200).flat_map(|n| handle(&mut roster, 850 + n, directive((2, n), n, &[])));
    assert_eq!(drifted.collect::<Vec<_>>(), [anchor(1_850)]);
}
