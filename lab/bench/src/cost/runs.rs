//! The workloads. Several rows can draw on one.

use std::{fmt, time::Duration};

use gamegrid_bazaar::Form;
use gamegrid_cluster::{Cluster, number};

use super::{
    Bench,
    crowd::Crowd,
    gateways::Gateways,
    machine::On,
    peers::Peer,
    series::Sample,
    square::{Square, Workload},
    world::{Remains, World, wait_until_sown, zones},
};

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Run {
    Players(Workload, u32),
    FourZones,
    Peer(Peer, Workload, u32),
    Split,
    /// One player of bazaar stands still.
    Slot,
    /// So many players of plaza all see each other.
    Crowd(u32),
    /// From how many metres they are seen.
    Landmarks(u32),
    Npcs,
    /// Its samples alternate: no input late, then some.
    Rollback,
    NoSleepers,
    Sleepers,
    /// These are last, since their etcd and PostgreSQL stay up until they are verified.
    TwoNodes,
    Gateways(Gateways),
}

pub const BAZAAR: Workload = Workload::Bazaar(Form::Shared);
pub const SLEEPERS: u32 = 1_000_000;
pub const TWO_NODE_FACTOR: f64 = 1.7;
const SPLIT_NPCS: u32 = 50_000;
/// Where the players are not the subject.
const FEW_PLAYERS: u32 = 20;
const ONE_ZONE: (On, &str) = (On::Server, "--nodes 1");

impl Run {
    /// A large world takes long to start and to verify, so its trials follow each other in one
    /// process. The other runs start afresh for each trial, and take turns.
    pub fn holds_all_trials(self) -> bool {
        self >= Self::Slot
    }

    /// No target rests on a peer's small world, so one trial of it will do.
    pub fn is_repeated(self) -> bool {
        !matches!(self, Self::Peer(_, _, 300))
    }

    pub fn game(self) -> Workload {
        match self {
            Self::Players(game, _) | Self::Peer(_, game, _) => game,
            Self::Slot | Self::Rollback => BAZAAR,
            _ => Workload::Plaza,
        }
    }

    pub fn perform(self, bench: &Bench) -> (Vec<Sample>, Option<Remains>) {
        let trials = |world: &mut World| {
            (0..bench.trials).map(|_| world.measure_for(bench.window)).collect::<Vec<_>>()
        };
        let few_players = |world: &mut World| {
            world.admit(FEW_PLAYERS);
            trials(world)
        };
        let (mut samples, remains) = match self {
            Self::Peer(peer, game, players) => {
                return (vec![peer.measure(bench, game, players)], None);
            }
            Self::Players(game, players) => {
                Square { game, ..Square::for_crowd(players) }.play(bench, ONE_ZONE, None, |world| {
                    world.admit(players);
                    vec![world.measure_for(bench.window)]
                })
            }
            Self::FourZones => four_zones(bench),
            Self::Split => split(bench),
            Self::Slot => Square { game: BAZAAR, ..Square::for_crowd(500) }.play(
                bench,
                ONE_ZONE,
                None,
                |world| {
                    world.crowd.is_idle = true;
                    world.admit(1);
                    vec![world.measure_for(bench.window)]
                },
            ),
            Self::Crowd(players) => crowd(bench, players, trials),
            Self::Landmarks(landmark_metres) => {
                let square =
                    Square { view_metres: 100, landmark_metres, ..Square::of_sleepers(100_000) };
                square.play(bench, ONE_ZONE, Some(&bench.sown(square)), |world| {
                    world.admit(500);
                    trials(world)
                })
            }
            Self::Npcs => {
                let square = Square::of_npcs(bench.npcs);
                square.play(bench, ONE_ZONE, Some(&bench.sown(square)), few_players)
            }
            Self::Rollback => rollback(bench),
            Self::NoSleepers => {
                Square::for_crowd(SLEEPERS).play(bench, ONE_ZONE, None, few_players)
            }
            Self::Sleepers => {
                let square = Square::of_sleepers(SLEEPERS);
                let (sown, sown_mib) = square.sow(bench);
                let (mut samples, remains) = square.play(bench, ONE_ZONE, Some(&sown), few_players);
                samples.iter_mut().for_each(|it| it.extend([("sown_memory_mib", sown_mib)]));
                (samples, remains)
            }
            Self::TwoNodes => two_nodes(bench, trials),
            Self::Gateways(gateways) => gateways.perform(bench, trials),
        };
        let entities = remains.entities() as f64;
        let is_whole = |sample: &Sample| sample["entities"] >= entities * 0.99;
        assert!(samples.iter().all(is_whole), "the world lacks entities: {samples:?}");
        samples.iter_mut().for_each(|it| it.extend([("npcs", remains.square.npcs.into())]));
        (samples, Some(remains))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Players(Workload::Plaza, players) => write!(f, "Plaza, {players} players"),
            Self::Players(Workload::Bazaar(form), players) => {
                write!(f, "Bazaar, {}, {players} players", form.name())
            }
            Self::FourZones => f.write_str("Plaza, 1000 players on four zones"),
            Self::Peer(Peer::Floor, _, players) => write!(f, "Bare writes, {players} sockets"),
            Self::Peer(peer, game, players) => {
                let bits = if *peer == Peer::Colyseus16 { " 16-bit" } else { "" };
                write!(f, "Colyseus{bits}, {}, {players} players", game.name())
            }
            Self::Slot => f.write_str("Bazaar, one player who stands"),
            Self::Crowd(players) => write!(f, "{players} players who all see each other"),
            Self::Landmarks(metres) => write!(f, "Landmarks seen from {metres} m"),
            Self::Split => f.write_str("A split among NPCs"),
            Self::Npcs => f.write_str("NPCs on one core"),
            Self::Rollback => f.write_str("Bazaar, with and without late inputs"),
            Self::NoSleepers => f.write_str("The sleepers' square, empty"),
            Self::Sleepers => f.write_str("A million sleepers"),
            Self::Gateways(gateways) => write!(f, "Plaza on gateway processes: {gateways:?}"),
            Self::TwoNodes => f.write_str("NPCs on two node processes"),
        }
    }
}

fn four_zones(bench: &Bench) -> (Vec<Sample>, Remains) {
    // Three zones would each hold more than this.
    let server = (On::Server, "--nodes 4 --split-at 320");
    Square::for_crowd(1_000).play(bench, server, None, |world| {
        world.admit(1_000);
        world.status_when("four zones", |status| zones(status) == 4);
        world.crowd.play_for(SETTLING);
        let sample = world.measure_for(bench.window);
        assert!(sample["zones"] == 4.0, "the world did not stay on four zones");
        vec![sample]
    })
}

/// Thirty more players take the zone over its limit. Both cores serve, as two nodes would.
fn split(bench: &Bench) -> (Vec<Sample>, Remains) {
    let (square, server) = (Square::of_npcs(SPLIT_NPCS), (On::Both, "--nodes 2 --split-at 45"));
    square.play(bench, server, Some(&bench.sown(square)), |world| {
        world.admit(FEW_PLAYERS);
        let (program, admin) = (world.program.clone(), world.admin.clone());
        let sample = world.measure(|crowd| {
            crowd.grow_to(50);
            let is_split = || program.status(&admin).filter(|status| zones(status) == 2);
            crowd.during(|| gamegrid_cluster::wait_for("the split", is_split));
            // Long enough to hold a checkpoint, at which the clients' views are compared.
            crowd.play_for(Duration::from_secs(4));
        });
        assert!(sample["splits"] == 1.0, "the zone did not split while it was watched");
        vec![sample]
    })
}

/// The square's diagonal is shorter than the view radius.
fn crowd(
    bench: &Bench,
    players: u32,
    trials: impl Fn(&mut World) -> Vec<Sample>,
) -> (Vec<Sample>, Remains) {
    Square { side_metres: 35.0, ..Square::for_crowd(players) }.play(
        bench,
        ONE_ZONE,
        None,
        |world| {
            world.crowd.is_skimming = true;
            // A view fills at the pace of its client's budget, by about a thousand a second.
            for count in (500..=players).step_by(500) {
                world.admit(count);
            }
            world.crowd.play_for(Duration::from_millis(players.into()));
            trials(world)
        },
    )
}

fn rollback(bench: &Bench) -> (Vec<Sample>, Remains) {
    Square { game: BAZAAR, ..Square::for_crowd(1_000) }.play(bench, ONE_ZONE, None, |world| {
        world.admit(1_000);
        let mut measure = |late_share| {
            world.crowd.late_share = late_share;
            world.crowd.play_for(SETTLING / 2);
            world.measure_for(bench.window)
        };
        let pairs = (0..bench.trials).map(|_| [0.0, 0.05].map(&mut measure));
        let pairs = pairs.inspect(|[calm, late]| {
            let [calm, late] = [calm, late].map(|sample| sample["rollbacks_per_second"]);
            assert!(late > 1.0 && late > 2.0 * calm, "late inputs caused no rollbacks: {late}");
        });
        pairs.flatten().collect()
    })
}

/// Every role is a process. They share both cores with etcd, PostgreSQL and the clients.
fn two_nodes(bench: &Bench, trials: impl Fn(&mut World) -> Vec<Sample>) -> (Vec<Sample>, Remains) {
    let square = Square::of_npcs((f64::from(bench.npcs) * TWO_NODE_FACTOR).round() as u32);
    bench.cores.enter(On::Both);
    let mut cluster = Cluster::start(&square.program(&bench.folder));
    // The split goes by players, so that it comes before the NPCs do and halves the square.
    let coordinator = cluster.role("coordinator --split-at 70");
    let nodes = [(); 2].map(|()| cluster.role("zone-node --slots 1"));
    let mut gateway = cluster.role("gateway --allow-guests");
    gateway.wait_until_ready();
    cluster.status_when("the world to run", |status| number(status, "/gvt") > 0);

    let pids = [&coordinator, &gateway].into_iter().chain(&nodes).map(|role| role.process.id());
    let (program, admin) = (cluster.program.clone(), cluster.admin());
    let crowd = Crowd::new(&[&gateway.listen], square.game);
    let mut world = World { crowd, program, admin, pids: pids.collect() };
    world.admit(100);
    world.status_when("two zones", |status| zones(status) == 2);
    world.crowd.during(|| wait_until_sown(&cluster.program, &world.admin, square.population()));
    world.crowd.play_for(SETTLING);
    let samples = trials(&mut world);
    assert!(samples.iter().all(|it| it["zones"] == 2.0), "the world did not stay on two zones");
    let store = cluster.postgres.url();
    (samples, world.end(square, store, Box::new(cluster)))
}

const SETTLING: Duration = Duration::from_secs(1);
