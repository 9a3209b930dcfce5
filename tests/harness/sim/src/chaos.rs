//! A game in which every step depends on all that it read, so that any error grows and shows.

pub mod bodies;
pub mod operations;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use gamegrid_world::{
    Assets, Audience, Collider, Ctx, EntityId, Error, Event, Game, Input, Key, Login, Pos, Rules,
    RulesExt, Stored, Tick, View, Visibility, digest, step::Model,
};
use serde::{Deserialize, Serialize};

use crate::{
    cluster::desk::{INSULT, QUESTION},
    numbered::Latest,
    random::Random,
    trap::Trap,
};

#[derive(Clone)]
pub struct Chaos {
    rules: Rules,
    /// From this tick on, entities only take their events.
    rest: Arc<AtomicU64>,
    /// With it, a step now and then runs away.
    pub trap: Option<Trap>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct State {
    pub kind: Kind,
    /// A hash of everything that the entity has seen.
    pub memory: u64,
    pub mood: u8,
    pub heading: (i32, i32),
    pub friend: Option<EntityId>,
    /// They move only by post and by call, so their sum never changes.
    pub coins: u64,
    notes: operations::Notes,
    inputs: Latest,
    pub inputs_amiss: bool,
    pub mail_was_early: bool,
    pub body: bodies::Body,
    /// Only an operator sets it.
    pub stamp: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Spawns drifters, and moves little.
    Nest,
    /// Parks, or despawns after passing its coins on, whenever it can.
    Vault,
    Player,
    Drifter {
        dies: u64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Msg {
    Nudge(u64),
    Blast(Pos),
    Bullet(Pos),
    Coins(u64),
    Timed { coins: u64, due_unix_ms: u64 },
}

/// Every player has this topic, and the other while it is in the mood.
pub const NEWS: &str = "news";
const GOSSIP: &str = "gossip";
/// The input that makes a step panic.
pub const POISON: &[u8] = b"";
pub const NESTS: u64 = 4;
pub const COINS_PER_NEST: u64 = 1_000;
pub const VAULTS: u64 = 3;

impl Chaos {
    /// A small world, so that most entities are near a border. Zones can be thinner than `reach`.
    pub fn new(random: &mut Random) -> (Self, Rules) {
        let cell_size = random.pick(&[4, 8, 16]);
        let mut side = || random.range(40..130) as u32;
        let mut rules = Rules::new("chaos", side(), side());
        rules.cell_size = cell_size;
        rules.reach = random.range(3..15) as u32;
        rules.max_step = random.range(1..u64::from(rules.reach).min(6) + 1) as u32;
        (rules.view_radius, rules.far_view_radius) = (24, random.pick(&[0, 60]));
        rules.seed = random.draw();
        bodies::draw_rules(&mut rules);
        rules.boot_keys = (0..NESTS).map(|n| key("nest", n)).collect();
        operations::draw_rules(&mut rules);
        (Self { rules: rules.clone(), rest: Arc::new(Tick::MAX.into()), trap: None }, rules)
    }

    /// The next version, which converts what it is handed, rolls other dice and shows other moods.
    pub fn release(last: &Model<Self>, takes_a_stop: bool) -> Arc<Model<Self>> {
        let (mut game, mut rules) = (last.game().clone(), last.rules().clone());
        rules.version += 1;
        rules.seed ^= u64::from(rules.version);
        rules.view_radius ^= u32::from(takes_a_stop);
        game.rules.version = rules.version;
        Model::new(game, rules).expect("the last one's rules passed")
    }

    /// Ends all movement and publishing, so that clients can catch up with the world. No zone may
    /// have executed `tick`.
    pub fn rest_from(&self, tick: Tick) {
        self.rest.store(tick, Ordering::Relaxed);
    }

    fn place(&self, seed: u64) -> Pos {
        let layer = u32::from((seed >> 50).is_multiple_of(8));
        Pos::new(
            (seed as u32 % self.rules.width) as i32,
            ((seed >> 20) as u32 % self.rules.height) as i32,
        )
        .on_layer(layer)
    }

    fn read(&self, me: &mut State, cx: &mut Ctx<'_, Self>) {
        if me.chance(cx, 2) {
            let radius = if me.chance(cx, 2) {
                self.rules.reach
            } else {
                cx.random() as u32 % self.rules.reach
            };
            for other in cx.near(radius) {
                me.absorb(&(other.id, other.pos, other.public));
                if me.memory.is_multiple_of(5) {
                    me.friend = Some(other.id);
                }
            }
        }
        if let Some(friend) = me.friend.filter(|_| me.chance(cx, 3)) {
            me.absorb(&cx.get(friend).map(|friend| (friend.pos, *friend.public)));
        }
    }

    fn act(&self, me: &mut State, cx: &mut Ctx<'_, Self>) {
        let step = self.rules.max_step as i32;
        if me.chance(cx, 5) {
            let part = |bits: u64| (bits % (2 * step as u64 + 1)) as i32 - step;
            me.heading = (part(me.memory >> 8), part(me.memory >> 24));
        }
        if me.kind != Kind::Nest || me.chance(cx, 4) {
            let target = cx.pos().offset(me.heading.0, me.heading.1);
            if !self.rules.bounds().contains(target) {
                me.heading = (-me.heading.0, -me.heading.1);
            }
            cx.move_to(target);
        }
        if me.chance(cx, 4) {
            me.mood = me.memory as u8;
        }
        while let Some(friend) = me.friend.filter(|_| me.chance(cx, 5)) {
            let sent = cx.send(friend, Msg::Nudge(me.memory));
            me.absorb(&sent);
        }
        if me.chance(cx, if me.kind == Kind::Nest { 8 } else { 120 }) {
            let reach = self.rules.reach as i32;
            let pos =
                cx.pos().offset(cx.random_in(-reach..reach + 1), cx.random_in(-reach..reach + 1));
            let kind = Kind::Drifter { dies: cx.tick() + me.memory % 100 };
            me.friend = Some(cx.spawn(pos, State::new(kind, me.memory)));
        }
        if me.chance(cx, 50) {
            cx.emit([me.mood]);
        }
        if me.kind != Kind::Player && me.chance(cx, 12) {
            cx.sleep_until(cx.tick() + me.memory % 12);
        }
    }

    fn use_the_far_path(&self, me: &mut State, cx: &mut Ctx<'_, Self>) {
        if me.coins > 0 && me.chance(cx, 10) {
            let coins = 1 + me.memory % me.coins.min(20);
            me.coins -= coins;
            let to = if me.chance(cx, 2) {
                key("vault", me.memory % VAULTS)
            } else {
                key("nest", me.memory % NESTS)
            };
            if me.chance(cx, 4) {
                me.absorb(&cx.call("echo", coins.to_le_bytes()));
            } else {
                cx.post(&to, Msg::Coins(coins));
            }
        }
        while me.chance(cx, 12) {
            me.absorb(&(cx.id(), cx.tick()));
            cx.publish(
                if me.memory.is_multiple_of(3) { GOSSIP } else { NEWS },
                me.memory.to_le_bytes(),
            );
        }
        if me.chance(cx, 150) {
            cx.teleport(self.place(me.memory));
        }
    }
}

impl Game for Chaos {
    type State = State;
    type Public = u8;
    type Msg = Msg;
    const SCHEMA: gamegrid_world::Declarations = crate::numbered::SCHEMA;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        Ok(Self::new(&mut Random::new(0)))
    }

    fn create(&self, key: &Key) -> Option<(Pos, State)> {
        let seed = digest::of(&(key, self.rules.seed));
        let (kind, coins) = match key.as_str().split(':').next()? {
            "nest" => (Kind::Nest, COINS_PER_NEST),
            "vault" => (Kind::Vault, 0),
            _ => (Kind::Player, 0),
        };
        Some((self.place(seed), State { coins, ..State::new(kind, seed) }))
    }

    fn step(&self, me: &mut State, events: &[Event<Msg>], cx: &mut Ctx<'_, Self>) {
        let (mut left, rests) = (false, cx.tick() >= self.rest.load(Ordering::Relaxed));
        self.note_bodily(me, events, cx);
        for event in events {
            match event {
                Event::Message { from, msg, .. } => me.absorb(&(from, msg)),
                Event::Mail { msg: Msg::Coins(coins), unix_ms, .. }
                    if !rests && me.chance(cx, 4) =>
                {
                    let due_unix_ms = unix_ms + me.memory % 800;
                    let msg = Msg::Timed { coins: *coins, due_unix_ms };
                    cx.post_at(&key("nest", me.memory % NESTS), due_unix_ms, msg);
                }
                Event::Mail { msg, unix_ms, .. } => {
                    me.coins += msg.coins();
                    me.mail_was_early |=
                        matches!(msg, Msg::Timed { due_unix_ms, .. } if unix_ms < due_unix_ms);
                }
                Event::Reply { call, result, .. } => {
                    me.coins += result.as_deref().map_or(0, coins_in);
                    me.absorb(call);
                }
                Event::Joined { .. } => (me.inputs, left) = (Latest::default(), false),
                Event::Left => left = true,
                Event::Admin { text, command, .. } if text == QUESTION => {
                    cx.answer(*command, me.mood.to_string());
                }
                Event::Admin { text, .. } if text == INSULT => panic!("an operator was rude"),
                Event::Input(input) => {
                    assert!(input.bytes() != POISON, "the input is poison");
                    me.inputs_amiss |= !me.inputs.receive(input.bytes());
                    me.absorb(&cx.tick());
                }
                _ => me.absorb(&cx.tick()),
            }
        }
        operations::note(me, events, cx);
        if rests {
            return if left { cx.park() } else { cx.sleep() };
        }
        self.read(me, cx);
        if let Some(trap) = &self.trap
            && me.memory % 3_000 == 1
            && me.chance(cx, 2)
        {
            trap.spring(cx.id(), cx.tick());
        }
        self.act(me, cx);
        self.operate(me, cx);
        if cx.key().is_some() {
            self.use_the_far_path(me, cx);
        }
        self.act_bodily(me, cx);
        match me.kind {
            Kind::Drifter { dies } if cx.tick() >= dies => cx.despawn(),
            Kind::Drifter { .. } => assert!(!me.chance(cx, 1_500), "a drifter lost its way"),
            // After its events and its posts, all of which the failure must take back.
            Kind::Nest | Kind::Vault if me.chance(cx, 400) => panic!("the coins were miscounted"),
            Kind::Vault if me.chance(cx, 6) => {
                cx.post(&key("nest", 0), Msg::Coins(std::mem::take(&mut me.coins)));
                cx.despawn();
            }
            Kind::Vault if me.chance(cx, 3) => cx.park(),
            Kind::Player if left => cx.park(),
            _ => {}
        }
    }

    fn public(&self, me: &State) -> u8 {
        me.mood ^ (self.rules.version - 1) as u8
    }

    fn upgrade_state(&self, old: &Stored) -> Result<State, Error> {
        let mut me: State = old.decode()?;
        me.absorb(&(old.version(), self.rules.version));
        Ok(me)
    }

    fn upgrade_msg(&self, old: &Stored) -> Result<Msg, Error> {
        Ok(match old.decode()? {
            Msg::Nudge(memory) => Msg::Nudge(!memory),
            other => other,
        })
    }

    fn collider(&self, me: &State) -> Option<Collider> {
        me.body.collider
    }

    fn carries(&self, me: &State) -> Option<u32> {
        me.body.radius
    }

    fn view(&self, me: &State, out: &mut View) {
        out.bytes(0, Audience::Everyone, &[me.mood]);
        out.bytes(1, Audience::Owner, &me.secret());
        if me.mood == 7 {
            // This name is too long, which must cost nothing else.
            out.subscribe(&GOSSIP.repeat(50));
        }
        out.subscribe(NEWS);
        out.subscribe(operations::BOARD);
        if me.mood < 128 {
            out.subscribe(GOSSIP);
        }
    }

    fn visibility(&self, me: &State) -> Visibility {
        match me.mood % 8 {
            0 => Visibility::within(50),
            1 => Visibility::within(9),
            _ => Visibility::default(),
        }
    }

    fn admit(&self, login: &Login<'_, Self>) -> Result<(), String> {
        operations::admit(login)
    }

    fn influence(&self, me: &State, _: &Input) -> u32 {
        assert!(me.mood < 240, "a player is beyond judging");
        u32::from(me.mood % 4)
    }
}

impl Msg {
    pub fn coins(&self) -> u64 {
        match *self {
            Self::Coins(coins) | Self::Timed { coins, .. } => coins,
            Self::Nudge(_) | Self::Blast(_) | Self::Bullet(_) => 0,
        }
    }
}

impl State {
    /// The part of its view that only its owner gets. It is long enough to travel as patches.
    pub fn secret(&self) -> Vec<u8> {
        gamegrid_contract::encode(&(self.mood, GOSSIP.repeat(12), &self.inputs))
    }

    fn new(kind: Kind, memory: u64) -> Self {
        Self {
            kind,
            memory,
            mood: 0,
            heading: (0, 0),
            friend: None,
            coins: 0,
            notes: operations::Notes::default(),
            inputs: Latest::default(),
            inputs_amiss: false,
            mail_was_early: false,
            body: bodies::Body::default(),
            stamp: 0,
        }
    }

    fn absorb(&mut self, value: &impl Serialize) {
        self.memory = digest::of(&(self.memory, value));
    }

    /// True one time in `n`, by what the entity has seen.
    fn chance(&self, cx: &mut Ctx<'_, Chaos>, n: u64) -> bool {
        digest::words(&[self.memory, cx.random()]).is_multiple_of(n)
    }
}

/// Of a call, or of its reply.
pub fn coins_in(payload: &[u8]) -> u64 {
    payload.try_into().map_or(0, u64::from_le_bytes)
}

pub fn key(family: &str, n: u64) -> Key {
    Key::new(format!("{family}:{n}")).expect("the key is short and plain")
}
