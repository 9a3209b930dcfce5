use gamegrid::{
    Assets, Audience, Ctx, Error, Event, Game, InputType, Key, PartType, Pos, Rules, Tick, View,
};
use serde::{Deserialize, Serialize};

struct Tag;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Player {
    goal: Option<Goal>,
    is_it: bool,
    frozen_until: Tick,
    tags: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Goal {
    x: i32,
    y: i32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Tagged;

const GOAL: InputType<Goal> = InputType::new(0, "goal");
const IS_IT: PartType<bool> = PartType::new(0, "is_it");
const TAGS: PartType<u32> = PartType::new(1, "tags");

impl Game for Tag {
    type State = Player;
    type Public = bool;
    type Msg = Tagged;
    const SCHEMA: gamegrid::Declarations = &[&GOAL, &IS_IT, &TAGS];

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("tag", 16_384, 16_384);
        rules.max_step = 25;
        Ok((Self, rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, Player)> {
        let [x, y, luck, ..] = key.id().to_bytes().map(i32::from);
        Some((Pos::new(x * 64, y * 64), Player { is_it: luck < 50, ..Player::default() }))
    }

    fn step(&self, me: &mut Player, events: &[Event<Tagged>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            match event {
                Event::Input(input) => me.goal = input.get(GOAL),
                Event::Message { .. } => (me.is_it, me.frozen_until) = (true, cx.tick() + 40),
                Event::Admin { text, .. } if text == "it" => me.is_it = true,
                Event::Left => cx.park(),
                _ => {}
            }
        }
        if cx.tick() < me.frozen_until {
            return;
        }
        if let Some(goal) = me.goal {
            cx.move_to(Pos::new(goal.x, goal.y));
        }
        if me.is_it
            && let Some(prey) = cx.near(300).find(|other| !*other.public)
        {
            cx.send(prey.id, Tagged);
            (me.is_it, me.tags) = (false, me.tags + 1);
        }
    }

    fn public(&self, me: &Player) -> bool {
        me.is_it
    }

    fn view(&self, me: &Player, out: &mut View) {
        out.put(IS_IT, Audience::Everyone, &me.is_it);
        out.put(TAGS, Audience::Owner, &me.tags);
    }
}

fn main() -> std::process::ExitCode {
    let html = ("index.html", &include_bytes!("../page/index.html")[..]);
    let script = ("tutorial.js", &include_bytes!("../page/dist/tutorial.js")[..]);
    gamegrid::App::<Tag>::new().page(&[html, script]).run()
}

#[test]
fn whoever_is_it_tags_a_neighbor() {
    let mut world = gamegrid::testing::TestWorld::<Tag>::new();
    for (key, x) in [("ada", 0), ("bob", 1_000)] {
        world.login(key);
        world.edit(key, |pos, player| (*pos, player.is_it) = (Pos::new(x, 0), key == "ada"));
    }
    world.input("ada", GOAL.encode(&Goal { x: 1_000, y: 0 }));
    world.run_until(100, |world| world.state("bob").is_it);
    assert_eq!(world.state("ada").tags, 1);
}
