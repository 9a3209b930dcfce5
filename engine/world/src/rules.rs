use serde::{Deserialize, Serialize};

use crate::{Borders, DistanceTier, Error, Key, LateInput, Ring};

/// The fixed facts of a world. Start from [`Rules::new`] and set the fields that you need.
///
/// Lengths are in the units of [`Pos`](crate::Pos).
///
/// # Examples
///
/// ```
/// # use gamegrid_world as gamegrid;
/// use gamegrid::{Key, Rules};
///
/// let mut rules = Rules::new("valley", 200_000, 100_000);
/// rules.tick_rate = 30;
/// rules.max_step = 25;
/// rules.boot_keys.push(Key::new("weather")?);
/// rules.check()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rules {
    /// The game's name. A stored world opens only in a game of the same name.
    pub name: String,
    /// Stamped on stored state. Raise it when `State` or `Msg` loses a field or changes shape. Default 1.
    pub version: u32,
    /// The world's width. If this or the height shrinks, see [`Game::relocate`](crate::Game::relocate).
    pub width: u32,
    /// The world's height.
    pub height: u32,
    /// Steps a second, from 1 to 120. Default 20.
    pub tick_rate: u32,
    /// How far an entity can read, send and spawn. Zones mirror a band this wide, so keep it
    /// as small as the longest interaction allows. Default 1,000.
    pub reach: u32,
    /// How far an entity can [broadcast](crate::Ctx::broadcast) and [shoot](crate::Ctx::shoot), and
    /// the widest radius of a [carrier](crate::Game::carries), if that is more than `reach`. Zones this
    /// far apart exchange a frame in each tick, and mirror no more for it. Default 0, for none.
    pub long_range: u32,
    /// How far an entity can move in a tick, also with the move of what carries it. At most `reach`.
    /// Default 100.
    pub max_step: u32,
    /// Whether the layers from 2³¹ on, but for the last, are instances. The engine then
    /// [opens](crate::Pos::in_new_instance) and [closes](crate::Ctx::close_instance) those, and
    /// spreads them over the zones, each as a whole. Default false.
    pub instances: bool,
    /// How far a client sees. Default 2,000.
    pub view_radius: u32,
    /// How far a client sees the entities whose [visibility](crate::Game::visibility) reaches beyond
    /// `view_radius`. They have an index of their own, so it needs no larger cells. Default 0, for none.
    pub far_view_radius: u32,
    /// How far a client's picture of a position may be off before it is corrected. Default 1.
    pub position_tolerance: u32,
    /// The side of the squares that zones are made of, a power of two. Default 1,024.
    /// About half of `view_radius` works well.
    pub cell_size: u32,
    /// Seeds [`Ctx::random`](crate::Ctx::random), together with the world's own secret. Test worlds
    /// all have one secret, so there the seed alone decides. Default 0.
    pub seed: u64,
    /// Whether zones guess or wait for each other. Default `TimeWarp`.
    pub borders: Borders,
    /// How long each player's inputs are held back to absorb jitter, from 0 to 10. Default 0.
    pub input_delay_ticks: u32,
    /// What happens to an input that comes after its tick, even with the delay. Default `RollBack`.
    pub late_input: LateInput,
    /// Which late inputs matter under [`LateInput::Perceived`]. At most 8. With none, which is the
    /// default, an input of any influence above 0 matters within `reach`.
    pub perception_rings: Vec<Ring>,
    /// At most 8, nearest first. With none, which is the default, a client is updated on
    /// everything in view in every tick.
    pub distance_tiers: Vec<DistanceTier>,
    /// Keys that are created when the world first starts, such as spawners.
    pub boot_keys: Vec<Key>,
    /// The game's encoded schema, for gateways. The engine sets this.
    #[doc(hidden)]
    #[serde(default)]
    pub schema: bytes::Bytes,
    /// No client can log in as a key that starts with one of these. Name the game's own keys here,
    /// such as those of spawners and escrows.
    pub reserved_key_prefixes: Vec<String>,
    /// Whether a player's entity gets [`Disconnected`](crate::Event::Disconnected) and
    /// [`Resumed`](crate::Event::Resumed). Default false.
    pub connection_events: bool,
    /// The game has an `admit` of its own. The engine sets this.
    #[doc(hidden)]
    pub screens_logins: bool,
}

impl Rules {
    /// Rules for a world of the given size, with defaults that suit centimetres.
    pub fn new(name: impl Into<String>, width: u32, height: u32) -> Self {
        Self {
            name: name.into(),
            version: 1,
            width,
            height,
            tick_rate: 20,
            reach: 1_000,
            long_range: 0,
            max_step: 100,
            instances: false,
            view_radius: 2_000,
            far_view_radius: 0,
            position_tolerance: 1,
            cell_size: 1_024,
            seed: 0,
            borders: Borders::default(),
            input_delay_ticks: 0,
            late_input: LateInput::default(),
            perception_rings: Vec::new(),
            distance_tiers: Vec::new(),
            schema: bytes::Bytes::new(),
            boot_keys: Vec::new(),
            reserved_key_prefixes: Vec::new(),
            connection_events: false,
            screens_logins: false,
        }
    }

    /// Says which rule, if any, the engine cannot run with.
    pub fn check(&self) -> Result<(), Error> {
        let within = |field: &str, value: u32, low: u32, high: u32, why: &str| {
            if (low..=high).contains(&value) {
                return Ok(());
            }
            Err(Error::new(format!(
                "the rule `{field}` is {value}, and must be {low} to {high}{why}"
            )))
        };
        within("width", self.width, 1, MAX_SIDE, "")?;
        within("height", self.height, 1, MAX_SIDE, "")?;
        within("tick_rate", self.tick_rate, 1, 120, "")?;
        within("cell_size", self.cell_size, 1, MAX_CELL_SIZE, "")?;
        if !self.cell_size.is_power_of_two() {
            let size = self.cell_size;
            return Err(Error::new(format!(
                "the rule `cell_size` is {size}, and must be a power of two"
            )));
        }
        let widest = self.cell_size * MAX_RADIUS_CELLS;
        within("reach", self.reach, 1, widest, ": raise `cell_size` for more")?;
        within("view_radius", self.view_radius, 1, widest, ": raise `cell_size` for more")?;
        if self.far_view_radius != 0 {
            let (least, why) = (self.view_radius + 1, ": or 0, if nothing is seen from afar");
            within("far_view_radius", self.far_view_radius, least, MAX_FAR_RADIUS, why)?;
        }
        let longest = (self.cell_size * MAX_RANGE_CELLS).min(MAX_FAR_RADIUS);
        within("long_range", self.long_range, 0, longest, ": raise `cell_size` for more")?;
        within("max_step", self.max_step, 1, self.reach, ": raise `reach` for more")?;
        within("input_delay_ticks", self.input_delay_ticks, 0, MAX_INPUT_DELAY_TICKS, "")?;
        within("perception_rings.len()", self.perception_rings.len() as u32, 0, MAX_BANDS, "")?;
        for (index, ring) in self.perception_rings.iter().enumerate() {
            let field = format!("perception_rings[{index}].within");
            within(&field, ring.within, 0, self.reach, ": raise `reach` for more")?;
        }
        within("distance_tiers.len()", self.distance_tiers.len() as u32, 0, MAX_BANDS, "")?;
        let mut nearest = 0;
        for (index, tier) in self.distance_tiers.iter().enumerate() {
            let field = |name: &str| format!("distance_tiers[{index}].{name}");
            let why = ": list tiers nearest first, and inside `view_radius`";
            within(&field("beyond"), tier.beyond, nearest, self.view_radius - 1, why)?;
            within(&field("every_ticks"), tier.every_ticks, 1, MAX_TIER_TICKS, "")?;
            nearest = tier.beyond + 1;
        }
        if self.reserved_key_prefixes.iter().any(String::is_empty) {
            return Err(Error::new(
                "the rule `reserved_key_prefixes` holds an empty prefix, so nobody could log in",
            ));
        }
        Ok(())
    }
}

const MAX_SIDE: u32 = 1 << 30;
const MAX_FAR_RADIUS: u32 = 1 << 28;
const MAX_CELL_SIZE: u32 = 1 << 20;
/// Bounds the cells that one query or one client's view touches.
const MAX_RADIUS_CELLS: u32 = 16;
/// Bounds the zones that exchange frames, and the cells that one broadcast touches.
const MAX_RANGE_CELLS: u32 = 1_024;
/// A zone holds an input for 20 ticks, of which 10 are for a client that names a tick ahead.
const MAX_INPUT_DELAY_TICKS: u32 = 10;
/// Of rings, and of tiers.
const MAX_BANDS: u32 = 8;
const MAX_TIER_TICKS: u32 = 100;
