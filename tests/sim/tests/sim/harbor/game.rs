//! A game of ships, long shots and dungeons, written against the `gamegrid` crate alone.
//! `docs/bodies.md` quotes it. An entity's kind is the start of its key, and it obeys [`Order`]s.

use gamegrid::{
    Angle, Assets, Audience, Collider, Ctx, EntityId, Error, Event, Game, Key, Offset, Pos, Rules,
    Shape, Tick, View,
};
use serde::{Deserialize, Serialize};

pub struct Harbor {
    /// Where keys are created. Others start in the middle.
    pub places: Vec<(Key, Pos)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thing {
    pub kind: Kind,
    speed: i32,
    rudder: Angle,
    pub news: Vec<(Tick, News)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Ship,
    Horse,
    Sailor,
    Wall,
    Dungeon,
    Monster,
}

/// An input, or an operator's text, as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    Sail { speed: i32, rudder: Angle },
    Board { carrier: Key, offset: Offset },
    Rejoin { carrier: Key, offset: Offset },
    Walk { ahead: i32, aside: i32 },
    Go(Pos),
    Slide(Pos),
    Detach,
    Despawn,
    Park,
    Panic,
    PanicOutside,

    Teleport(Pos),
    Stab(Pos),
    Shoot(Pos),
    Bomb(Pos),
    Knock(Key),
    Leave,
    Close,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Msg {
    Damage(u32),
    Knock,
    Admit(Pos),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum News {
    Refused,
    Detached,
    Damaged(u32),
    Hit(EntityId, Pos),
    Closed,
}

pub const SIDE: u32 = 16_384;
pub const MIDDLE: Pos = Pos::new(SIDE as i32 / 2, SIDE as i32 / 2);
pub const SHIP_RADIUS: u32 = 1_500;
pub const ENTRANCE: Pos = Pos::new(500, 500);
pub const MONSTERS: usize = 5;

const FLESH: u32 = 1;
const STONE: u32 = 2;

impl Game for Harbor {
    type State = Thing;
    type Public = ();
    type Msg = Msg;

    fn load(_: &Assets) -> Result<(Self, Rules), Error> {
        let mut rules = Rules::new("harbor", SIDE, SIDE);
        rules.long_range = 30_000;
        rules.instances = true;
        Ok((Self { places: Vec::new() }, rules))
    }

    fn create(&self, key: &Key) -> Option<(Pos, Thing)> {
        let pos = self.places.iter().find(|(each, _)| each == key).map_or(MIDDLE, |(_, pos)| *pos);
        Some(match key.as_str().split(':').next()? {
            "ship" => (pos, Thing::new(Kind::Ship)),
            "horse" => (pos, Thing::new(Kind::Horse)),
            "wall" => (pos, Thing::new(Kind::Wall)),
            "monster" => (pos, Thing::new(Kind::Monster)),
            "dungeon" => (ENTRANCE.in_new_instance(), Thing::new(Kind::Dungeon)),
            _ => (pos, Thing::new(Kind::Sailor)),
        })
    }

    fn step(&self, me: &mut Thing, events: &[Event<Msg>], cx: &mut Ctx<'_, Self>) {
        for event in events {
            me.handle(event, cx);
        }
        if me.speed != 0 || me.rudder != Angle::ZERO {
            let (dx, dy) = cx.heading().rotate(me.speed, 0);
            cx.move_by(dx, dy);
            cx.turn_by(me.rudder);
        } else if me.kind != Kind::Monster {
            cx.sleep();
        }
    }

    fn public(&self, _: &Thing) {}

    fn carries(&self, me: &Thing) -> Option<u32> {
        match me.kind {
            Kind::Ship => Some(SHIP_RADIUS),
            Kind::Horse => Some(50),
            _ => None,
        }
    }

    fn collider(&self, me: &Thing) -> Option<Collider> {
        match me.kind {
            Kind::Sailor => Some(Collider::new(Shape::Circle { radius: 30 }, FLESH)),
            Kind::Wall => Some(Collider::new(Shape::Box { length: 40, width: 600 }, STONE)),
            _ => None,
        }
    }

    fn view(&self, me: &Thing, out: &mut View) {
        out.bytes(0, Audience::Everyone, &[me.kind as u8]);
    }
}

impl Thing {
    fn new(kind: Kind) -> Self {
        Self { kind, speed: 0, rudder: Angle::ZERO, news: Vec::new() }
    }

    fn handle(&mut self, event: &Event<Msg>, cx: &mut Ctx<'_, Harbor>) {
        let mut note = |news| self.news.push((cx.tick(), news));
        match event {
            Event::Detached { .. } => note(News::Detached),
            Event::InstanceClosed => note(News::Closed),
            Event::Hit { target, hit, .. } => note(News::Hit(*target, hit.pos)),
            Event::Message { msg: Msg::Damage(damage), .. } => note(News::Damaged(*damage)),
            Event::Left => cx.park(),
            Event::Input(input) => self.obey(input.json().expect("an order"), cx),
            Event::Admin { text, .. } => {
                self.obey(serde_json::from_str(text).expect("an order"), cx)
            }
            Event::Started if self.kind == Kind::Dungeon => {
                for _ in 0..MONSTERS {
                    cx.spawn(cx.pos(), Thing::new(Kind::Monster));
                }
            }
            Event::Mail { from: Some(player), msg: Msg::Knock, .. } => {
                cx.post(player, Msg::Admit(ENTRANCE.on_layer(cx.pos().layer)));
            }
            Event::Mail { msg: Msg::Admit(entrance), .. } => cx.teleport(*entrance),
            _ => {}
        }
    }

    fn obey(&mut self, order: Order, cx: &mut Ctx<'_, Harbor>) {
        match order {
            Order::Sail { speed, rudder } => (self.speed, self.rudder) = (speed, rudder),
            Order::Board { carrier, offset } => {
                if !cx.attach(carrier.id(), offset) {
                    self.news.push((cx.tick(), News::Refused));
                }
            }
            Order::Walk { ahead, aside } => {
                if let Some(place) = cx.attachment() {
                    cx.attach(place.carrier, place.offset.offset(ahead, aside));
                }
            }
            Order::Detach => cx.detach(),
            Order::Rejoin { carrier, offset } => cx.teleport_aboard(carrier.id(), offset),
            Order::Go(target) => drop(cx.move_to(target)),
            Order::Slide(target) => drop(cx.slide_to(target, STONE, [])),
            Order::Stab(target) => {
                if let Some((first, _)) = cx.ray(target, FLESH | STONE) {
                    cx.send(first.id, Msg::Damage(1));
                }
            }
            Order::Shoot(target) => cx.shoot(target, FLESH | STONE, Msg::Damage(10)),
            Order::Bomb(target) => cx.broadcast(target, 500, FLESH, Msg::Damage(50)),
            Order::Despawn => cx.despawn(),
            Order::Park => cx.park(),
            Order::Panic => panic!("as ordered"),
            Order::PanicOutside => assert!(cx.in_instance(), "as ordered"),
            Order::Teleport(to) => cx.teleport(to),
            Order::Knock(dungeon) => cx.post(&dungeon, Msg::Knock),
            Order::Leave => cx.leave_instance(),
            Order::Close => cx.close_instance(cx.pos().layer),
        }
    }
}
