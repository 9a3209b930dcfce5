//! The text and the values of each read.

use std::marker::PhantomData;

use gamegrid_contract::layout::ZoneId;
use gamegrid_world::{Key, Tick};

use super::{Query, Session, Value, name, number, schema::Shape};
use crate::{
    rows::NEVER,
    table::Region,
    tx::{Lock, Read, Turn},
};

pub(super) struct Queries<S> {
    /// See [`schema`](super::schema).
    has_versions: bool,
    session: PhantomData<S>,
}

const SELECT_ZONES: &str = "SELECT id, until, body FROM gamegrid_zones";
pub(super) const SELECT_KEYS: &str = "SELECT x, y, body, name, queue FROM gamegrid_keys";
const IN_TURN: &str = "WHERE queue > 0 AND queue = $1 AND slot BETWEEN $2 AND $3
    AND x >= $4 AND x < $5 AND y >= $6 AND y < $7 ORDER BY slot LIMIT $8";
/// A due key with more letters than this, or a larger one, takes a further round trip.
pub(super) const LETTERS_AHEAD: u64 = 8;
const LETTER_BYTES_AHEAD: usize = 4_096;

impl<S: Session> Queries<S> {
    pub fn of_format(format: u32) -> Self {
        Self { has_versions: S::IS_MULTIVERSION && format >= 2, session: PhantomData }
    }

    pub fn of(&self, read: &Read) -> Query {
        match read {
            Read::World(lock) => self.world(*lock),
            Read::Zone(id, lock) => self.zone(*id, *lock),
            Read::Zones(tick) => self.zones(*tick),
            Read::Key(key, lock) => self.key(key, *lock),
            Read::Queued(turn, lock) => self.queued(*turn, *lock),
            Read::Belongings(turn) => belongings(*turn),
            Read::Scan(region, limit) => self.scan(region, *limit),
        }
    }

    pub fn world(&self, lock: Lock) -> Query {
        (Self::locking(S::SELECT_WORLD.into(), lock), Vec::new())
    }

    pub fn zone(&self, id: ZoneId, lock: Lock) -> Query {
        let sql = format!("{SELECT_ZONES} WHERE id = $1 {}", self.newest());
        (Self::locking(sql, lock), vec![number(id.0)])
    }

    pub fn zones(&self, tick: Tick) -> Query {
        let sql = match self.has_versions {
            true => format!(
                "SELECT zone.* FROM gamegrid_zone_ends AS listed,
                 LATERAL ({SELECT_ZONES} WHERE id = listed.id {}) AS zone WHERE listed.until > $1",
                self.newest()
            ),
            false => format!("{SELECT_ZONES} WHERE until > $1"),
        };
        (sql, vec![number(tick)])
    }

    pub fn key(&self, key: &Key, lock: Lock) -> Query {
        let sql = format!("{SELECT_KEYS} WHERE name = $1 {}", self.newest());
        (Self::locking(sql, lock), vec![Value::Blob(name(key))])
    }

    pub fn queued(&self, turn: Turn, lock: Lock) -> Query {
        (Self::locking(format!("{SELECT_KEYS} {IN_TURN}"), lock), values_of(turn))
    }

    pub fn scan(&self, region: &Region, limit: usize) -> Query {
        let (from, values) = self.at_one_place(region).filter(|_| limit > 0).unwrap_or_else(|| {
            let (from, mut values) = within(region);
            values.push(number(limit as u64));
            (format!("{from} ORDER BY major, minor LIMIT ${}", values.len()), values)
        });
        (format!("SELECT major, minor, body {from}"), values)
    }

    /// A query for the region's rows, from its `FROM` on.
    pub fn rows_in(&self, region: &Region) -> Query {
        self.at_one_place(region).unwrap_or_else(|| within(region))
    }

    fn at_one_place(&self, Region { table, majors, minors }: &Region) -> Option<Query> {
        let (major, minor) = (*majors.start(), *minors.start());
        let is_one = (major, minor) == (*majors.end(), *minors.end()) && major.max(minor) <= NEVER;
        (is_one && self.has_versions && Shape::of(*table).is_versioned).then(|| {
            let (table, newest) = (table.name(), self.newest());
            let from = format!("FROM gamegrid_{table} WHERE major = $1 AND minor = $2 {newest}");
            (from, vec![number(major), number(minor)])
        })
    }

    fn newest(&self) -> &'static str {
        if self.has_versions { "ORDER BY version DESC LIMIT 1" } else { "LIMIT 1" }
    }

    fn locking(sql: String, lock: Lock) -> String {
        match lock {
            Lock::Wait if S::IS_MULTIVERSION => sql + " FOR UPDATE",
            Lock::Skip if S::IS_MULTIVERSION => sql + " FOR UPDATE SKIP LOCKED",
            _ => sql,
        }
    }
}

/// The `FROM` and `WHERE` of a region.
fn within(Region { table, majors, minors }: &Region) -> Query {
    // Numbers above what SQL holds are cut down to it, which must not bring a row into range.
    let empty = *majors.start() > NEVER || *minors.start() > NEVER;
    let minors = if empty { [1, 0] } else { [*minors.start(), *minors.end()] };
    let mut values: Vec<_> = minors.into_iter().chain([*majors.start()]).map(number).collect();
    // Only an equality lets the index narrow the minor number too.
    let major = if majors.start() == majors.end() {
        "major = $3"
    } else {
        values.push(number(*majors.end()));
        "major BETWEEN $3 AND $4"
    };
    (format!("FROM gamegrid_{} WHERE minor BETWEEN $1 AND $2 AND {major}", table.name()), values)
}

/// A state has the minor number 0, which no letter has.
fn belongings(turn: Turn) -> Query {
    let sql = format!(
        "SELECT own.* FROM (SELECT number, mail_seq FROM gamegrid_keys {IN_TURN}) AS due, LATERAL (
             (SELECT major, minor, body FROM gamegrid_states
                 WHERE major = due.number AND minor = 0 ORDER BY version DESC LIMIT 1)
             UNION ALL (SELECT major, minor, body FROM gamegrid_mail
                 WHERE major = due.number AND length(body) <= {LETTER_BYTES_AHEAD}
                 AND minor BETWEEN due.mail_seq + 1 AND due.mail_seq + {LETTERS_AHEAD} OFFSET 0)
         ) AS own OFFSET 0"
    );
    (sql, values_of(turn))
}

fn values_of(Turn { queue, area, start, end, limit }: Turn) -> Vec<Value> {
    let edges = [area.x0, area.x1, area.y0, area.y1].map(|edge| Value::Integer(edge.into()));
    let slots = [queue as u64, start, end].map(number);
    slots.into_iter().chain(edges).chain([number(limit as u64)]).collect()
}
