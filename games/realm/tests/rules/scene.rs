//! Small worlds for the tests to play in.

use gamegrid::{Assets, EntityId, Key, PartType, Pos, testing::TestWorld};
use gamegrid_realm::{
    Audit, Monster, Player, Realm, State, audit,
    map::centre_of,
    wire::{self, Command, Line, Look, Sheet},
};

pub type World = TestWorld<Realm>;

/// `#` is a wall. The letters are the sites' initials, but `@` starts, `h` is a stable and `w` a
/// spawner. Monsters live too far from the town to notice it.
const FIELD: [&str; 12] = [
    "..........................................................b.",
    "..s...p.....................................................",
    "............................................................",
    "....@.......................................................",
    "..............................#.............................",
    "..h...d.......................#.............................",
    "..............................#.w...........................",
    "..............................#.............................",
    "..............................#.............................",
    "..................###.......................................",
    "..................#.#...........................p...........",
    "..................###.......................................",
];

/// The field, with these players side by side at its start.
pub fn field(players: &[&str]) -> World {
    let tiles: Vec<_> =
        FIELD.concat().chars().map(|it| if it == '#' { "1" } else { "0" }).collect();
    let kinds = "@start sshop pportal ddungeon hstable wspawner bboss";
    let object = |(index, letter): (usize, char)| {
        let kind = kinds.split(' ').find_map(|kind| kind.strip_prefix(letter))?;
        Some(format!(r#"<object type="{kind}" x="{}" y="{}"/>"#, index % 60 * 8, index / 60 * 8))
    };
    let objects: String = FIELD.concat().chars().enumerate().filter_map(object).collect();
    let map = format!(
        r#"<map version="1.10" orientation="orthogonal" width="60" height="12" tilewidth="8" tileheight="8">
        <layer name="collision" width="60" height="12"><data encoding="csv">{}</data></layer>
        <objectgroup>{objects}</objectgroup></map>"#,
        tiles.join(",")
    );
    let mut world = World::load(&Assets::new().with("field.tmx", map)).unwrap();
    world.run(5);
    for (index, name) in players.iter().enumerate() {
        world.login(name);
        world.put(name, centre_of((4, 3)).offset(index as i32, 0));
    }
    world
}

pub fn id(key: &str) -> EntityId {
    Key::new(key).unwrap().id()
}

pub trait Scene {
    fn put(&mut self, key: &str, pos: Pos);
    fn order(&mut self, key: &str, command: Command);
    /// Has the player use the nearest thing in its view that looks right, and runs a tick.
    fn visit(&mut self, key: &str, wanted: impl Fn(&Look) -> bool) -> EntityId;
    fn party_up(&mut self, name: &str, members: &[&str]);
    fn player(&self, key: &str) -> Player;
    fn sheet(&self, key: &str) -> Sheet;
    /// The texts of a list of lines of `speaker`, as `listener` has them.
    fn lines(&self, listener: &str, speaker: &str, part: PartType<Vec<Line>>) -> Vec<String>;
    fn notices(&self, key: &str) -> Vec<String>;
    fn monsters(&self) -> Vec<(EntityId, Pos, Monster)>;
    /// It asserts that the books balance.
    fn audited(&self) -> Audit;
}

impl Scene for World {
    fn put(&mut self, key: &str, pos: Pos) {
        self.edit(key, |at, _| *at = pos);
    }

    fn order(&mut self, key: &str, command: Command) {
        self.input(key, wire::COMMAND.encode(&command));
    }

    fn visit(&mut self, key: &str, wanted: impl Fn(&Look) -> bool) -> EntityId {
        let seen = self.view(key).into_iter();
        let seen = seen.filter(|(_, it)| it.get(wire::LOOK).is_some_and(|look| wanted(&look)));
        let (id, it) = seen.min_by_key(|(_, it)| it.pos.distance_squared(self.pos(key))).unwrap();
        self.order(key, Command::Use { target: id, x: it.pos.x, y: it.pos.y });
        self.run(1);
        id
    }

    fn party_up(&mut self, name: &str, members: &[&str]) {
        for member in members {
            self.order(member, Command::Party { name: Some(name.into()) });
            self.run(6);
        }
    }

    fn player(&self, key: &str) -> Player {
        match self.state(key) {
            State::Player(player) => *player,
            other => panic!("{other:?} is no player"),
        }
    }

    fn sheet(&self, key: &str) -> Sheet {
        self.view(key)[&id(key)].get(wire::SHEET).unwrap()
    }

    fn lines(&self, listener: &str, speaker: &str, part: PartType<Vec<Line>>) -> Vec<String> {
        let lines = self.view(listener)[&id(speaker)].get(part);
        lines.into_iter().flatten().map(|line| line.text).collect()
    }

    fn notices(&self, key: &str) -> Vec<String> {
        self.lines(key, key, wire::NOTICES)
    }

    fn monsters(&self) -> Vec<(EntityId, Pos, Monster)> {
        let monster = |it: gamegrid::testing::Entity<State>| match it.state {
            State::Monster(monster) => Some((it.id, it.pos, monster)),
            _ => None,
        };
        self.entities().into_iter().filter_map(monster).collect()
    }

    #[track_caller]
    fn audited(&self) -> Audit {
        let states = self.entities().into_iter().map(|entity| entity.state);
        let sum = audit(states, self.mail().into_iter().map(|(_, msg)| msg));
        assert!(sum.is_balanced(), "at tick {}: {sum:?}", self.tick());
        sum
    }
}
