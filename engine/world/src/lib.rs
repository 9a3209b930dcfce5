//! The gamegrid world model: the [`Game`] trait, the one step function, and the [`Reference`]
//! simulator against which every cluster is checked.
//!
//! This crate does no IO. Of zones it knows only that each journal covers one rectangle. Games use
//! it through the `gamegrid` crate.

mod angle;
mod assets;
pub mod collections;
mod ctx;
mod derived;
pub mod difference;
pub mod digest;
pub mod dropped;
pub mod edit;
pub mod entity;
mod event;
mod game;
mod geometry;
pub mod globals;
mod guard;
mod id;
mod incident;
pub mod journal;
pub mod json;
pub mod kind;
pub mod login;
mod near;
pub mod output;
mod policy;
pub mod reference;
pub mod route;
mod rules;
mod secret;
mod shapes;
mod shared;
pub mod sites;
mod small_bytes;
pub mod spatial;
pub mod step;
mod stored;
pub mod telemetry;
mod typed;
pub mod view;
mod visibility;

pub use angle::Angle;
pub use assets::Assets;
pub use ctx::Ctx;
pub use derived::RulesExt;
pub use event::{Event, Input};
pub use game::{Data, Error, Game};
pub use gamegrid_schema::{
    Declaration, Declarations, EmitType, InputType, PartType, RawInputs, TopicType,
};
pub use geometry::{Cell, Pos, Rect};
pub use globals::WorldValue;
pub use id::{CallId, EntityId, Key, KeyError, Tick};
pub use incident::Incident;
pub use login::Login;
pub use near::{Near, Neighbor, Surroundings};
pub use policy::{Borders, DistanceTier, LateInput, Ring};
pub use reference::Reference;
pub use rules::Rules;
pub use secret::{IdsInUse, Secret};
pub use shapes::{Collider, Hit, Shape, Solid};
pub use shared::Shared;
pub use sites::{Sites, Territory};
pub use small_bytes::SmallBytes;
pub use spatial::{Attachment, Offset};
pub use stored::Stored;
pub use telemetry::Level;
pub use view::{Audience, View};
pub use visibility::Visibility;
