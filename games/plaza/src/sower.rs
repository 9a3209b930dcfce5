//! Fills the square with NPCs and sleepers when the world first starts.
//!
//! A population stands on a lattice, which is cut into plots with one boot key each. An entity
//! spawns only within `reach`, so sowers spread through a plot in hops: down its first column, and
//! from there along each row.

use gamegrid::{Ctx, Key, KeyError, Pos};
use serde::{Deserialize, Serialize};

use crate::{ELBOW_ROOM, Plaza, STEER_EVERY_TICKS, State, Stride};

pub(crate) const KEY_PREFIX: &str = "sower:";
/// Sowers cross a plot of this side in about eight seconds.
const PLOT_SIDE: u64 = 40_000;
const SLEEPERS_PER_LANDMARK: i32 = 500;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Crop {
    Npcs,
    Sleepers,
}

/// On its way to one site of the lattice.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sower {
    crop: Crop,
    column: u32,
    row: u32,
}

impl Sower {
    pub(crate) fn keys(plaza: &Plaza) -> impl Iterator<Item = Result<Key, KeyError>> {
        let corners = |crop| {
            let starts = (0..columns(plaza.population(crop))).step_by(plot(plaza, crop) as usize);
            let rows = starts.clone();
            starts.flat_map(move |column| rows.clone().map(move |row| Self { crop, column, row }))
        };
        let sowers = [Crop::Npcs, Crop::Sleepers].into_iter().flat_map(corners);
        // The population is in the key, and so in the rules, which all nodes must agree on.
        sowers.filter(|sower| sower.site(plaza).is_some()).map(|Self { crop, column, row }| {
            Key::new(format!("{KEY_PREFIX}{crop:?}:{column}:{row}:{}", plaza.population(crop)))
        })
    }

    pub(crate) fn create(plaza: &Plaza, key: &Key) -> Option<(Pos, Self)> {
        let mut fields = key.as_str().strip_prefix(KEY_PREFIX)?.split(':');
        let crop = match fields.next()? {
            "Npcs" => Crop::Npcs,
            "Sleepers" => Crop::Sleepers,
            _ => return None,
        };
        let (column, row) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let sower = Self { crop, column, row };
        Some((sower.site(plaza)?, sower))
    }

    pub(crate) fn step(self, plaza: &Plaza, cx: &mut Ctx<'_, Plaza>) {
        cx.despawn();
        let Some(site) = self.site(plaza) else { return };
        if !cx.pos().within(ELBOW_ROOM, site) {
            cx.spawn(site, State::Sower(self));
            return;
        }
        let plant = match self.crop {
            Crop::Npcs => State::Npc {
                stride: Stride::along(cx.random_in(-100..101), cx.random_in(-100..101)),
                phase: cx.random_in(0..STEER_EVERY_TICKS as i32) as u8,
            },
            Crop::Sleepers if cx.random_in(0..SLEEPERS_PER_LANDMARK) == 0 => State::Landmark,
            Crop::Sleepers => State::Sleeper,
        };
        cx.spawn(site, plant);
        let (column, row, plot) = (self.column + 1, self.row + 1, plot(plaza, self.crop));
        let east = (!column.is_multiple_of(plot)).then_some(Self { column, ..self });
        let leads_south = self.column.is_multiple_of(plot) && !row.is_multiple_of(plot);
        for next in [east, leads_south.then_some(Self { row, ..self })].into_iter().flatten() {
            if let Some(site) = next.site(plaza) {
                cx.spawn(site, State::Sower(next));
            }
        }
    }

    /// Where its site lies, unless the population ends before it.
    fn site(self, plaza: &Plaza) -> Option<Pos> {
        let population = plaza.population(self.crop);
        let columns = i64::from(columns(population));
        let (column, row) = (i64::from(self.column), i64::from(self.row));
        let place = |index: i64| ((2 * index + 1) * i64::from(plaza.side) / (2 * columns)) as i32;
        let exists = column < columns && row * columns + column < i64::from(population);
        exists.then(|| Pos::new(place(column), place(row)))
    }
}

/// The side of a plot, in sites of the lattice.
fn plot(plaza: &Plaza, crop: Crop) -> u32 {
    let sites = u64::from(columns(plaza.population(crop))) * PLOT_SIDE / plaza.side as u64;
    sites.clamp(8, 32) as u32
}

fn columns(population: u32) -> u32 {
    f64::from(population).sqrt().ceil() as u32
}
