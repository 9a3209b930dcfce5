//! A world that tests move by hand, with zones and logins that follow the contract.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use gamegrid_contract::{
    control::{Anchor, Announcement, Directive, Placement},
    epoch::Epoch,
    feed::*,
    layout::{GatewayId, MemberId, Span, ZoneId},
    login::{LoginAnswer, LoginEnd, LoginRequest, ResumeSecret},
    publication::{Backlog, BacklogRequest, Publication, Published},
    region::Home,
    update::NextRules,
};
use gamegrid_world::{
    Audience, Cell, EntityId, Key, Pos, Rect, Rules, RulesExt, Tick, View, Visibility,
    spatial::Transform, view,
};

pub const SIDE: i32 = 40_960;
pub const TICK_MICROS: u64 = 50_000;

pub struct World {
    pub rules: Rules,
    pub next_rules: Option<NextRules>,
    pub tick: Tick,
    pub things: BTreeMap<EntityId, Thing>,
    pub zones: Vec<Zone>,
    /// Where new players appear. With `None` they never do.
    pub spawn: Option<Pos>,
    pub logins: BTreeMap<Key, Login>,
    /// Every input that was applied.
    pub applied: Vec<PlayerInput>,
    pub refuse_logins: Option<String>,
    pub stopped: bool,
    pub epoch: Epoch,
    /// The first is the herald.
    pub gateways: Vec<MemberId>,
    pub homes: Vec<Home>,
    pub announcements: Vec<Announcement>,
    /// How many ticks after it is shown a tick's publications are committed.
    pub commit_lag: u64,
    pub published: Vec<(ZoneId, Publication)>,
}

#[derive(Clone, PartialEq)]
pub struct Thing {
    pub pos: Pos,
    pub view: Bytes,
    pub visibility: Visibility,
    pub player: Option<PlayerState>,
    pub transform: Option<Transform>,
    /// Where it was before the tick, which decides the zone that shows it.
    from: Pos,
}

pub struct Login {
    secret: ResumeSecret,
    pub claims: String,
    pub state: PlayerState,
    pub end: Option<LoginEnd>,
}

pub struct Zone {
    pub placement: Placement,
    /// It neither hears nor speaks.
    pub dead: bool,
    /// It shows what no zone or another zone should, as after a wrong guess.
    pub wrong: BTreeMap<EntityId, Option<Pos>>,
    pub emits: Vec<(Pos, Bytes)>,
    pub offers: Vec<(GatewayId, PlayerInput)>,
    pub streams: BTreeMap<GatewayId, Stream>,
}

pub struct Stream {
    pub subscription: Subscription,
    seq: u64,
    shown: BTreeMap<EntityId, Thing>,
    /// By number.
    numbered: Vec<Option<EntityId>>,
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: i32) -> i32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as i32
    }

    pub fn around(&mut self, limit: i32) -> i32 {
        self.below(2 * limit + 1) - limit
    }
}

pub fn id(number: u32) -> EntityId {
    Key::new(format!("thing:{number}")).unwrap().id()
}

pub fn view_of(write: impl FnOnce(&mut View)) -> Bytes {
    let mut built = View::default();
    write(&mut built);
    Bytes::copy_from_slice(view::encoded(&built))
}

pub fn plain_view() -> Bytes {
    view_of(|view| view.bytes(0, Audience::Everyone, b""))
}

impl Thing {
    fn new(pos: Pos, view: Bytes) -> Self {
        Self {
            pos,
            view,
            visibility: Visibility::default(),
            player: None,
            transform: None,
            from: pos,
        }
    }
}

impl World {
    /// Zones that meet at these values of x.
    pub fn new(cuts: &[i32]) -> Self {
        let mut world = Self {
            rules: Rules::new("script", SIDE as u32, SIDE as u32),
            next_rules: None,
            tick: 100,
            things: BTreeMap::new(),
            zones: Vec::new(),
            spawn: Some(Pos::new(10_000, 10_000)),
            logins: BTreeMap::new(),
            applied: Vec::new(),
            refuse_logins: None,
            stopped: false,
            epoch: Epoch::default(),
            gateways: vec![MemberId(0), MemberId(1)],
            homes: Vec::new(),
            announcements: Vec::new(),
            commit_lag: 0,
            published: Vec::new(),
        };
        world.replace_zones(1, cuts);
        world
    }

    /// Retires all zones at `tick`.
    pub fn replace_zones(&mut self, tick: Tick, cuts: &[i32]) {
        for zone in &mut self.zones {
            zone.placement.span.until.get_or_insert(tick);
        }
        let first = self.zones.last().map_or(0, |zone| zone.placement.span.id.0) + 1;
        for (edges, id) in [&[0], cuts, &[SIDE]].concat().windows(2).zip(first..) {
            let rect = Rect { x0: edges[0], y0: 0, x1: edges[1], y1: SIDE };
            let span = Span { id: ZoneId(id), rect, born: tick, until: None };
            self.zones.push(Zone {
                placement: Placement { span, node: MemberId(0), incarnation: 1 },
                dead: false,
                wrong: BTreeMap::new(),
                emits: Vec::new(),
                offers: Vec::new(),
                streams: BTreeMap::new(),
            });
        }
    }

    pub fn put(&mut self, id: EntityId, pos: Pos, view: Bytes) {
        self.things.insert(id, Thing::new(pos, view));
    }

    pub fn thing(&mut self, id: EntityId) -> &mut Thing {
        self.things.get_mut(&id).unwrap()
    }

    pub fn walk(&mut self, id: EntityId, dx: i32, dy: i32) {
        let bounds = self.rules.bounds();
        let thing = self.thing(id);
        thing.pos = bounds.clamp(thing.pos.offset(dx, dy));
    }

    /// Has an entity of the zone with this index publish in the next tick.
    pub fn publish(&mut self, zone: usize, from: EntityId, topic: &str, payload: Vec<u8>) {
        let (tick, n) = (self.tick + 1, self.published.len() as u32);
        let publication = Publication {
            tick,
            from,
            n,
            topic: topic.into(),
            payload: payload.into(),
            is_retained: false,
        };
        self.published.push((self.zones[zone].placement.span.id, publication));
    }

    pub fn backlog(&self, BacklogRequest { from, max_age_ticks }: BacklogRequest) -> Backlog {
        let released = self.tick - self.commit_lag;
        let ticks =
            from.clamp((released + 1).saturating_sub(max_age_ticks), released + 1)..released + 1;
        let all = self.published.iter().map(|(_, publication)| publication);
        let publications = all.filter(|it| ticks.contains(&it.tick)).cloned().collect();
        Backlog { published: Published { ticks, publications }, released, retained: None }
    }

    pub fn directive(&self) -> Directive {
        Directive {
            serial: (1, self.tick),
            sent: 0,
            anchor: Anchor { tick: self.tick, at: 0 },
            rules: self.rules.clone(),
            zones: self.zones.iter().map(|zone| zone.placement).collect(),
            members: Vec::new(),
            gateways: self.gateways.clone(),
            homes: self.homes.clone(),
            drain: Vec::new(),
            refuse_logins: self.refuse_logins.clone(),
            stopped: self.stopped,
            want_dots: false,
            lookups: Vec::new(),
            epoch: self.epoch,
            store_answers: true,
            build: Default::default(),
            next_rules: self.next_rules.clone(),
            announcements: self.announcements.clone(),
        }
    }

    pub fn handle(&mut self, from: GatewayId, to: ZoneId, message: FromGateway) {
        let hears = |zone: &&mut Zone| zone.placement.span.id == to && !zone.dead;
        let Some(zone) = self.zones.iter_mut().find(hears) else { return };
        match message {
            FromGateway::Traffic(_) => {}
            FromGateway::Inputs(inputs) => {
                zone.offers.extend(inputs.into_iter().map(|input| (from, input)))
            }
            FromGateway::Subscribe(subscription) => match zone.streams.get_mut(&from) {
                Some(stream) if stream.subscription.stream == subscription.stream => {
                    stream.subscription = subscription;
                }
                _ => {
                    _ = zone.streams.insert(
                        from,
                        Stream {
                            subscription,
                            seq: 0,
                            shown: BTreeMap::new(),
                            numbered: Vec::new(),
                        },
                    )
                }
            },
        }
    }

    pub fn answer(&mut self, request: LoginRequest) -> LoginAnswer {
        let (key, connection) = match request {
            LoginRequest::Login { key, claims, secret, .. } => {
                let login = self.logins.get(&key).map_or(0, |last| last.state.connection) + 1;
                let state = PlayerState { login, connection: login, joined: true, input_seq: 0 };
                self.logins.insert(key.clone(), Login { secret, claims, state, end: None });
                (key, login)
            }
            LoginRequest::Resume { key, secret, .. } => {
                let Some(login) = self.logins.get_mut(&key).filter(|login| login.secret == secret)
                else {
                    return LoginAnswer::Ended(LoginEnd::Replaced);
                };
                login.state.connection += 1;
                (key, login.state.connection)
            }
            LoginRequest::Logout { key, connection } => {
                let login = self.logins.get_mut(&key).unwrap();
                if login.state.connection == connection {
                    login.end.get_or_insert(LoginEnd::Left);
                }
                (key, connection)
            }
            LoginRequest::Check { key, connection } => (key, connection),
            other => panic!("no login waits here, and none is reported away: {other:?}"),
        };
        match &self.logins[&key] {
            login if login.state.connection != connection => LoginAnswer::Ended(LoginEnd::Replaced),
            Login { end: Some(end), .. } => LoginAnswer::Ended(end.clone()),
            login => {
                let address = self.things.get(&key.id()).map(|thing| thing.pos);
                LoginAnswer::Held { login: login.state.login, connection, address }
            }
        }
    }

    /// Executes a tick, and returns the feeds with their gateways.
    pub fn step(&mut self) -> Vec<(GatewayId, Feed)> {
        self.tick += 1;
        for (key, login) in &self.logins {
            let Some(pos) = self.spawn else { continue };
            let new = || Thing::new(pos, plain_view());
            let player = &mut self.things.entry(key.id()).or_insert_with(new).player;
            let same = player.filter(|player| player.login == login.state.login);
            let input_seq = same.map_or(0, |player| player.input_seq);
            *player = Some(PlayerState { joined: login.end.is_none(), input_seq, ..login.state });
        }
        let mut feeds = Vec::new();
        for zone in &mut self.zones {
            if !zone.dead && zone.placement.span.executes(self.tick) {
                let committed = zone.apply_offers(&mut self.things, &mut self.applied);
                let (id, tick) = (zone.placement.span.id, self.tick - self.commit_lag);
                let own = self.published.iter().filter(|(zone, it)| (*zone, it.tick) == (id, tick));
                let publications = own.map(|(_, publication)| publication.clone()).collect();
                let published = Published { ticks: tick..tick + 1, publications };
                let news = (&committed[..], &published);
                feeds.extend(zone.feeds(self.tick, &self.things, news, &self.rules));
            }
        }
        self.things.values_mut().for_each(|thing| thing.from = thing.pos);
        feeds
    }
}

impl Zone {
    /// Comes back on another node, with no memory.
    pub fn fail_over(&mut self) {
        self.dead = false;
        self.placement.incarnation += 1;
        self.streams.clear();
        self.offers.clear();
    }

    fn apply_offers(
        &mut self,
        things: &mut BTreeMap<EntityId, Thing>,
        applied: &mut Vec<PlayerInput>,
    ) -> Vec<(GatewayId, InputsCommitted)> {
        let rect = self.placement.span.rect;
        let apply = |(gateway, input): (GatewayId, PlayerInput)| {
            let thing = things.get_mut(&input.player).filter(|thing| rect.contains(thing.from))?;
            let state = thing.player.as_mut().filter(|state| state.login == input.login)?;
            let (player, login) = (input.player, input.login);
            if state.joined && input.seq == state.input_seq + 1 {
                state.input_seq += 1;
                applied.push(input);
            }
            Some((gateway, InputsCommitted { player, login, through: state.input_seq }))
        };
        self.offers.drain(..).filter_map(apply).collect()
    }

    fn feeds(
        &mut self,
        tick: Tick,
        things: &BTreeMap<EntityId, Thing>,
        (committed, published): (&[(GatewayId, InputsCommitted)], &Published),
        rules: &Rules,
    ) -> Vec<(GatewayId, Feed)> {
        let Placement { span, incarnation, .. } = self.placement;
        let emits = std::mem::take(&mut self.emits);
        let feed = |(&to, stream): (&GatewayId, &mut Stream)| {
            let cells: BTreeSet<_> = stream.subscription.cells.iter().collect();
            let far_cells = &stream.subscription.far_cells;
            let visible = things.iter().filter_map(|(id, thing)| {
                let owned = span.rect.contains(thing.from).then_some(thing.pos);
                let pos = self.wrong.get(id).copied().unwrap_or(owned)?;
                let is_wanted = match thing.visibility.is_far(rules) {
                    true => far_cells.contains(&Cell::of(pos, rules.far_cell_size())),
                    false => cells.contains(&Cell::of(pos, rules.cell_size)),
                };
                (is_wanted || stream.subscription.seek.contains(id))
                    .then(|| (*id, Thing { pos, from: pos, ..thing.clone() }))
            });
            let before = std::mem::replace(&mut stream.shown, visible.collect());
            for holder in &mut stream.numbered {
                holder.take_if(|id| !stream.shown.contains_key(id));
            }
            let (mut shown, mut moved) = (Vec::new(), Vec::new());
            for (&id, thing) in &stream.shown {
                let (before, pos, player) = (before.get(&id), thing.pos, thing.player);
                if before == Some(thing) {
                    continue;
                }
                let number = number_of(&mut stream.numbered, id);
                let is_new = before.is_none_or(|before| before.view != thing.view);
                let only_walked = |before: &&Thing| {
                    !is_new
                        && (before.player, before.visibility) == (player, thing.visibility)
                        && before.transform == thing.transform
                        && Pos { x: pos.x, y: pos.y, ..before.pos } == pos
                };
                if let Some(Thing { pos: from, .. }) = before.filter(only_walked) {
                    moved.push(Move { number, dx: pos.x - from.x, dy: pos.y - from.y });
                } else {
                    let view = is_new.then(|| (*thing.view).into());
                    shown.push(Shown {
                        transform: thing.transform.map(Box::new),
                        id,
                        number,
                        pos,
                        view,
                        visibility: thing.visibility,
                        player,
                    });
                }
            }
            let hidden = before.keys().filter(|id| !stream.shown.contains_key(id)).map(|id| {
                let exists = things.contains_key(id) && !self.wrong.contains_key(id);
                (*id, if exists { Hidden::Elsewhere } else { Hidden::Gone })
            });
            if !stream.subscription.wants_feeds() && stream.seq == 0 && shown.is_empty() {
                return None;
            }
            let feed = Feed {
                zone: span.id,
                incarnation,
                stream: stream.subscription.stream,
                seq: stream.seq,
                version: stream.subscription.version,
                tick,
                paused: false,
                ended: !span.executes(tick + 1),
                shown,
                moved,
                hidden: hidden.collect(),
                emits: emits.clone(),
                committed: committed
                    .iter()
                    .filter(|each| each.0 == to)
                    .map(|each| each.1)
                    .collect(),
                published: published.clone(),
            };
            stream.seq += 1;
            Some((to, feed))
        };
        self.streams.iter_mut().filter_map(feed).collect()
    }
}

/// The entity's number, or else the lowest that is free.
fn number_of(numbered: &mut Vec<Option<EntityId>>, id: EntityId) -> u32 {
    let find = |wanted| numbered.iter().position(|holder| *holder == wanted);
    let number = find(Some(id)).or_else(|| find(None)).unwrap_or(numbered.len());
    numbered.resize(numbered.len().max(number + 1), None);
    numbered[number] = Some(id);
    number as u32
}
