use std::fmt;

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Assets, Collider, Ctx, Event, Input, Key, Login, Pos, Rules, Stored, View, Visibility,
    WorldValue,
};

/// A game, written as if one machine ran it.
///
/// `self` is the content that never changes, such as the map. Everything that does change lives
/// in entities. Every method must be a pure function of its arguments: a step can run several
/// times, on several machines, and must give the same result each time.
///
/// A step that panics is discarded, and runs again without the player's inputs that make it panic.
/// If it panics without any, the entity is set aside with its unread mail. The operator is told of
/// both.
///
/// # Examples
///
/// Each player walks to the point that its client last named.
///
/// ```
/// # use gamegrid_world as gamegrid;
/// use gamegrid::{Assets, Audience, Ctx, Error, Event, Game, Key, Pos, Rules, View};
///
/// struct Stroll;
///
/// impl Game for Stroll {
///     type State = (i32, i32);
///     type Public = ();
///     type Msg = ();
///
///     fn load(_: &Assets) -> Result<(Self, Rules), Error> {
///         Ok((Self, Rules::new("stroll", 10_000, 10_000)))
///     }
///
///     fn create(&self, _: &Key) -> Option<(Pos, Self::State)> {
///         Some((Pos::new(500, 500), (500, 500)))
///     }
///
///     fn step(&self, goal: &mut Self::State, events: &[Event<()>], cx: &mut Ctx<'_, Self>) {
///         for event in events {
///             match event {
///                 Event::Input(input) => *goal = input.json().unwrap_or(*goal),
///                 Event::Left => cx.park(),
///                 _ => {}
///             }
///         }
///         cx.move_to(Pos::new(goal.0, goal.1));
///     }
///
///     fn public(&self, _: &Self::State) {}
///
///     fn view(&self, goal: &Self::State, out: &mut View) {
///         out.json(0, Audience::Everyone, goal);
///     }
/// }
/// ```
pub trait Game: Sized + Send + Sync + 'static {
    /// What an entity keeps to itself. It is stored, by field name.
    type State: Data;
    /// What other entities may read. It is never sent to clients.
    type Public: Data;
    /// What entities send and post to each other.
    type Msg: Data;

    /// The typed parts, inputs, emits and topics, from which the command `schema` writes client code.
    /// A type that cannot travel keeps the game from loading. By default all is raw bytes.
    ///
    /// ```
    /// # use gamegrid_world as gamegrid;
    /// use gamegrid::{Declarations, InputType, PartType};
    ///
    /// const BAG: PartType<Vec<String>> = PartType::new(0, "bag");
    /// const DROP: InputType<u8> = InputType::new(0, "drop");
    /// const SCHEMA: Declarations = &[&BAG, &DROP];
    /// ```
    const SCHEMA: crate::Declarations = &[];

    /// Loads the content and states the rules.
    fn load(assets: &Assets) -> Result<(Self, Rules), Error>;

    /// Makes the entity of a key that has none, when it logs in or gets mail. `None` refuses.
    fn create(&self, key: &Key) -> Option<(Pos, Self::State)>;

    /// Advances one entity by one tick.
    fn step(&self, me: &mut Self::State, events: &[Event<Self::Msg>], cx: &mut Ctx<'_, Self>);

    /// What other entities read of this one.
    fn public(&self, me: &Self::State) -> Self::Public;

    /// The shape by which [queries](Ctx::solids), rays and broadcasts find this entity. The default
    /// is none. It runs after each step.
    #[expect(unused_variables, reason = "the names are for those who override it")]
    fn collider(&self, me: &Self::State) -> Option<Collider> {
        None
    }

    /// Makes this entity a *carrier*, to which others can [attach](Ctx::attach) within the returned
    /// radius. The default is none. It runs after each step.
    ///
    /// A carrier's moves and turns take effect a tick later, so that its passengers can make them
    /// too. They are slowed so that no point within its radius goes further than `max_step` in a
    /// tick, or leaves the world. It can ride on a wider carrier.
    ///
    /// The radius is at most `reach`, or else [`long_range`](Rules::long_range). Within it,
    /// [`get`](Ctx::get) and [`send`](Ctx::send) find the carrier even beyond `reach`.
    #[expect(unused_variables, reason = "the names are for those who override it")]
    fn carries(&self, me: &Self::State) -> Option<u32> {
        None
    }

    /// What clients get of this entity, besides its position.
    fn view(&self, me: &Self::State, out: &mut View);

    /// From how far clients see this entity, and its priority in their view. It runs after each step.
    #[expect(unused_variables, reason = "the names are for those who override it")]
    fn visibility(&self, me: &Self::State) -> Visibility {
        Visibility::default()
    }

    /// The name under which `admin top` and the metrics add up this entity's costs. Use up to 64.
    ///
    /// The default is the variant of `State`, or of its field `kind`, if that is an enum. `None` stands
    /// for "player" or "entity". It runs for a sample of the steps, and changes nothing in the world.
    fn kind(&self, me: &Self::State) -> Option<&'static str> {
        crate::kind::variant_name(me)
    }

    /// Admits a login, or refuses it with a text of up to 500 bytes for the player. The default admits
    /// all.
    ///
    /// It is asked before anything comes of the login, so one that it refuses creates no entity and
    /// replaces no player. It is asked again at the end of a long wait in the queue, and never for a
    /// resume. If it panics, the login is refused. The engine also calls it once after `load`, with
    /// no claims and no state, to learn whether the game has its own.
    fn admit(&self, login: &Login<'_, Self>) -> Result<(), String> {
        login.met_default.set(true);
        Ok(())
    }

    /// Checks what an operator gives to `admin set`, which fails with the error. The default takes
    /// any name and value. It is not asked about `null`, which removes a value.
    #[expect(unused_variables, reason = "the names are for those who override it")]
    fn check_value(&self, name: &str, value: &WorldValue) -> Result<(), Error> {
        Ok(())
    }

    /// How much a late input of this player would change what others see, on the scale of the
    /// [rings](Rules::perception_rings). The default is 1.
    ///
    /// It only decides whether the input is worth a rollback. If it panics, the input is not.
    #[expect(unused_variables, reason = "the names are for those who override it")]
    fn influence(&self, me: &Self::State, input: &Input) -> u32 {
        1
    }

    /// Where an entity goes that lies outside the world, because the rules have made that smaller.
    ///
    /// It is asked once, when this build takes the world over. If any such entity gets no place inside,
    /// as by default, the build is refused.
    #[expect(unused_variables, reason = "the names are for those who override it")]
    fn relocate(&self, me: &Self::State, pos: Pos) -> Option<Pos> {
        None
    }

    /// Reads a state that another [version](Rules::version) of the game stored.
    ///
    /// The default reads it as today's type, which is enough for added `Option` fields and
    /// fields with `#[serde(default)]`.
    fn upgrade_state(&self, old: &Stored) -> Result<Self::State, Error> {
        old.decode()
    }

    /// Reads a message that another version of the game stored.
    fn upgrade_msg(&self, old: &Stored) -> Result<Self::Msg, Error> {
        old.decode()
    }
}

/// A value that the engine can copy, hash, store and send between machines.
///
/// Serialising and deserialising it must give back the same value.
pub trait Data: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}

/// Why a game cannot load, or cannot read a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    /// An error that shows `message` to the operator.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }
}
