//! A far-off player who predicts its own walk, and how often the server contradicts it.

use gamegrid_client::Session;
use gamegrid_contract::Micros;
use gamegrid_sim::{
    cluster::{Cluster, Habits},
    plan::{MILLI, Plan, SECOND},
    random::Random,
};
use gamegrid_world::{
    Assets, Audience, Ctx, Error, Event, Game, Key, Pos, Rules, Tick, View, step::Model,
};

#[test]
fn a_border_or_a_split_causes_no_correction() {
    let mut late_inputs = 0;
    for seed in 0..4 {
        let elsewhere = walk(seed, BORDER / 2, Layout::Settled, JITTER);
        let border = walk(seed, BORDER, Layout::Settled, JITTER);
        let splits = walk(seed, BORDER, Layout::Changing, JITTER);
        let walks = format!("seed {seed}: {elsewhere:?} {border:?} {splits:?}");
        assert!(elsewhere.crossings == 0 && border.crossings.min(splits.crossings) > 40, "{walks}");
        assert!(border.splits == 1 && splits.splits > 5, "{walks}");
        // Anywhere, jitter makes an input late now and then, and more so under some seeds. That is two
        // corrections: one when it misses its tick, and one when the zone has rolled back.
        for walk in [&elsewhere, &border, &splits] {
            assert!(walk.corrections <= 2 * walk.late_inputs, "{walks}");
            late_inputs += walk.late_inputs;
        }
    }
    assert!(late_inputs <= 24, "{late_inputs} inputs were late in twelve walks");
}

#[test]
fn jitter_beyond_what_the_client_allows_for_is_counted_as_corrections() {
    assert!(walk(0, BORDER / 2, Layout::Settled, ROUND_TRIP).corrections > 0);
}

const ROUND_TRIP: Micros = 150 * MILLI;
const JITTER: Micros = 30 * MILLI;
const FRAME: Micros = 16 * MILLI;
const BORDER: i32 = 1_024;
const SPEED: i32 = 48;
/// The walker turns at some distance up to this from where it started.
const STRIDE: u64 = 250;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Settled,
    /// The world splits at the border and merges again, over and over.
    Changing,
}

#[derive(Debug, Default)]
struct Walk {
    /// Frames in which a tick that was already predicted came out elsewhere.
    corrections: u32,
    late_inputs: u32,
    crossings: u32,
    splits: u64,
}

/// Also asserts that every turn shows in the very next frame.
fn walk(seed: u64, home: i32, layout: Layout, jitter: Micros) -> Walk {
    let mut cluster = two_zones(seed, home, layout);
    let client = cluster.add_client(Habits::STILL);
    cluster.move_away(client, ROUND_TRIP, jitter);
    cluster.run_until("the player", |it| it.session(client).me().is_some()).unwrap();
    cluster.run_for(5 * SECOND).unwrap();

    let (mut walk, mut random) = (Walk::default(), Random::new(seed));
    let (mut direction, mut stride) = (0, 0);
    for _ in 0..60 * SECOND / FRAME {
        if layout == Layout::Changing {
            let is_split = cluster.status().is_some_and(|status| status.zones.len() > 1);
            cluster.step_micros = if is_split { 0 } else { BUSY_STEP };
        }
        let tick = cluster.session(client).timing(cluster.now).tick;
        let before = predict(cluster.session(client), tick);
        if (before - home) * direction >= stride {
            direction = if direction > 0 { -1 } else { 1 };
            stride = random.range(0..STRIDE) as i32;
            cluster.timed_input(client, vec![direction as u8]);
            let turned = predict(cluster.session(client), tick) - before;
            assert_eq!(turned.signum(), direction, "the turn does not show");
        }
        let promised = predict(cluster.session(client), tick);
        let was_west = is_west(cluster.session(client));
        cluster.run_for(FRAME).unwrap();
        walk.crossings += u32::from(is_west(cluster.session(client)) != was_west);
        walk.corrections += u32::from(predict(cluster.session(client), tick) != promised);
    }
    cluster.finish(|_| {}).unwrap();
    walk.late_inputs = cluster.tally.of("late inputs rolled back") as u32;
    Walk { splits: cluster.tally.of("splits"), ..walk }
}

fn predict(session: &Session, tick: Tick) -> i32 {
    let predicted = session.predict_through(
        tick,
        |me| (me.position().x, me.numbers(0).next().unwrap()),
        |(x, direction), inputs| {
            *direction = inputs.last().map_or(*direction, |input| direction_of(input));
            *x += SPEED * *direction;
        },
    );
    predicted.expect("the player is in its own view").0
}

fn is_west(session: &Session) -> bool {
    session.me().is_some_and(|me| me.position().x < BORDER)
}

fn direction_of(input: &[u8]) -> i32 {
    (input[0] as i8).into()
}

/// Enough work for a step to make the world split.
const BUSY_STEP: Micros = 200;

fn two_zones(seed: u64, home: i32, layout: Layout) -> Cluster<Street> {
    let mut rules = Rules::new("street", 2 * BORDER as u32, BORDER as u32);
    (rules.cell_size, rules.reach, rules.max_step) = (BORDER as u32, 200, 100);
    rules.boot_keys = ["west", "east"].map(|name| Key::new(name).unwrap()).into();
    let mut plan = Plan::new(&rules);
    plan.slots = 1;
    let planner = plan.coordinator.planner.as_mut().unwrap();
    (planner.split_above, planner.retire_below) = (0.004, 0.0);
    planner.merge_below = if layout == Layout::Changing { 0.002 } else { 0.0 };
    let model = Model::new(Street { home }, rules).unwrap();
    let mut cluster = Cluster::new(model, plan, Random::new(seed));
    cluster.step_micros = BUSY_STEP;
    cluster.run_until("two zones", |it| it.overview().splits == 1).unwrap();
    cluster
}

/// Two cells, each with a lamp that gives its zone work. An entity's state is its direction.
struct Street {
    home: i32,
}

impl Game for Street {
    type State = i32;
    type Public = ();
    type Msg = ();

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Err(Error::new("the street is made by its test"))
    }

    fn create(&self, key: &Key) -> Option<(Pos, i32)> {
        let x = match key.as_str() {
            "west" => 0,
            "east" => 2 * BORDER - 1,
            _ => self.home,
        };
        Some((Pos::new(x, 500), 0))
    }

    fn step(&self, direction: &mut i32, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            if let Event::Input(input) = event {
                *direction = direction_of(input.bytes());
            }
        }
        cx.move_to(cx.pos().offset(SPEED * *direction, 0));
    }

    fn public(&self, _: &i32) {}

    fn view(&self, direction: &i32, out: &mut View) {
        out.numbers(0, Audience::Everyone, &[*direction]);
    }
}
