//! The past of one stored world, read with its game.

use std::{ops::ControlFlow, sync::Arc, thread};

use bytes::Bytes;
use gamegrid_world::{EntityId, Game, Key, Tick, entity::Snapshot, step::Model};

use super::{
    Inspected, Kept, Page, Past, Query,
    cursor::{Cursor, checkpoint_before},
    read,
    sighting::Sighting,
    steps::Steps,
};
use crate::{
    FORMAT_VERSION, ReadStore,
    error::{Error, Result},
    logic::{Rewound, stays, unix_ms_at},
    tx::{Lock, Tx},
};

pub struct Debugger<G: Game> {
    store: Arc<dyn ReadStore>,
    model: Arc<Model<G>>,
}

/// As much as a zone's thread has, so that every step that ran there runs here.
const STACK_BYTES: usize = 8 << 20;

impl<G: Game> Debugger<G> {
    pub fn new(store: Arc<dyn ReadStore>, model: Arc<Model<G>>) -> Self {
        Self { store, model }
    }

    /// Visits, in the order of their keys, the entities whose keys start with `prefix`, as they were
    /// after a tick, by default the last.
    pub fn export(
        &self,
        prefix: &str,
        tick: Option<Tick>,
        visit: &mut dyn FnMut(Inspected) -> ControlFlow<()>,
    ) -> Result<()> {
        let tick = self.kept()?.check(tick)?;
        let live = self.world_after(tick)?.entities;
        let (mut rewound, mut next) = (Rewound::to(tick), Some(before(prefix)));
        while let Some(after) = next {
            let page = read(&*self.store, |tx| rewound.keys(tx, &after))?;
            for (row, stay) in page.rows {
                let name = row.key().as_str();
                if !name.starts_with(prefix) {
                    if name > prefix {
                        return Ok(());
                    }
                    continue;
                }
                let found = live.binary_search_by_key(&row.id, |entity| entity.id).ok();
                let found = found.map(|index| Sighting::live(live[index].clone()));
                match found.or(stay.map(Sighting::stored)) {
                    Some(entity) if visit(entity.at(tick)).is_break() => return Ok(()),
                    None if row.is_parked() => tracing::warn!(key = name, "a state is damaged"),
                    _ => {}
                }
            }
            next = page.next;
        }
        Ok(())
    }

    fn world_after(&self, tick: Tick) -> Result<Snapshot> {
        let checkpoint = checkpoint_before(&*self.store, tick + 1)?;
        if checkpoint == tick + 1 {
            return self.store.world_at(checkpoint);
        }
        self.with_game(|model| {
            let mut cursor = Cursor::open(&*self.store, model, checkpoint, tick)?;
            cursor.seek(tick + 1).map(|()| cursor.world.snapshot())
        })
    }

    fn with_game<T: Send>(
        &self,
        work: impl FnOnce(&Arc<Model<G>>) -> Result<T> + Send,
    ) -> Result<T> {
        let model = self.model.under(&self.store.secret()?);
        thread::scope(|scope| {
            let thread = thread::Builder::new().name("replay".into()).stack_size(STACK_BYTES);
            let thread = thread.spawn_scoped(scope, || work(&model));
            let thread =
                thread.map_err(|error| Error::Unavailable(format!("no thread: {error}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// The entity's id, and whether it is a key's.
    fn resolve(&self, name: &str) -> Result<(EntityId, bool)> {
        let key = Key::new(name).map_err(|error| Error::refused(error.to_string(), NAME_HELP))?;
        let id =
            name.parse().ok().filter(|id: &EntityId| id.to_string().eq_ignore_ascii_case(name));
        Ok(match id {
            Some(id) if read(&*self.store, |tx| tx.keys(&[&key], Lock::None))?.is_empty() => {
                (id, false)
            }
            _ => (key.id(), true),
        })
    }
}

impl<G: Game> Past for Debugger<G> {
    fn kept(&self) -> Result<Kept> {
        read(&*self.store, Kept::read)
    }

    fn tick_at(&self, unix_ms: u64) -> Result<Tick> {
        read(&*self.store, |tx| {
            let kept = Kept::read(tx)?;
            let (mut low, mut high) = (kept.first, kept.check(None)?);
            if unix_ms < unix_ms_at(tx, low)? {
                return Err(kept.lacks("that time"));
            }
            while low < high {
                let middle = (low + high).div_ceil(2);
                (low, high) = match unix_ms_at(tx, middle)? <= unix_ms {
                    true => (middle, high),
                    false => (low, middle - 1),
                };
            }
            Ok(low)
        })
    }

    fn inspect(&self, name: &str, tick: Option<Tick>) -> Result<Inspected> {
        let (id, _) = self.resolve(name)?;
        let (tick, stay) = read(&*self.store, |tx| {
            let tick = Kept::read(tx)?.check(tick)?;
            Ok((tick, stays::of(tx, id, tick..=tick)?.pop()))
        })?;
        if let Some(stay) = stay {
            return Ok(Sighting::stored(stay).at(tick));
        }
        let live = self.world_after(tick)?.entities.into_iter().find(|entity| entity.id == id);
        live.map(|entity| Sighting::live(entity).at(tick)).ok_or_else(|| {
            let cause =
                format!("{name:?} has no entity after tick {tick}, in the world or outside");
            Error::refused(cause, format!("{NAME_HELP}. `replay` shows when one came and went"))
        })
    }

    fn replay(&self, name: &str, query: &Query) -> Result<Page> {
        let (id, is_key) = self.resolve(name)?;
        let (ticks, stays) = read(&*self.store, |tx| {
            let (kept, (first, last)) = (Kept::read(tx)?, query.ticks.clone().into_inner());
            let ticks = first.max(Kept::first_replayable(tx)?)..=last.min(kept.last);
            if ticks.is_empty() {
                return Err(kept.lacks(&format!("a step from tick {first} through {last}")));
            }
            let stays = stays::of(tx, id, ticks.start() - 1..=*ticks.end())?;
            Ok((ticks, stays))
        })?;
        let query = Query { ticks, ..query.clone() };
        self.with_game(|model| Steps::new(&*self.store, model, (id, is_key), &stays, &query).page())
    }
}

const NAME_HELP: &str = "give a key, or an id of 32 hexadecimal digits";

impl Kept {
    pub(super) fn read(tx: &mut dyn Tx) -> Result<Self> {
        let world = tx.world(Lock::None)?;
        let first = Self::first_replayable(tx)?.min(world.released);
        Ok(Self { first, last: world.released, started: world.started })
    }

    /// The journal of an earlier format cannot be read.
    pub(super) fn first_replayable(tx: &mut dyn Tx) -> Result<Tick> {
        let world = tx.world(Lock::None)?;
        Ok(if tx.format() == FORMAT_VERSION { world.kept_from } else { world.floor })
    }

    /// The tick, or by default the last.
    pub(super) fn check(self, tick: Option<Tick>) -> Result<Tick> {
        match tick.unwrap_or(self.last) {
            tick if (self.first.max(1)..=self.last).contains(&tick) => Ok(tick),
            tick => Err(self.lacks(&format!("tick {tick}"))),
        }
    }

    pub(super) fn lacks(self, what: &str) -> Error {
        let Self { first, last, .. } = self;
        if last == 0 {
            return Error::refused("the world has not committed a tick yet", "let it run");
        }
        Error::refused(
            format!("the store does not have {what}: it keeps the ticks {first}..{last}"),
            "choose among those. --retention-seconds sets how far back they go, and a backup has \
             earlier ones",
        )
    }
}

/// A name that comes before all that start with `prefix`, and after nearly all others before them.
fn before(prefix: &str) -> Bytes {
    let Some((at, last)) = prefix.char_indices().next_back() else { return Bytes::new() };
    let earlier = char::from_u32(u32::from(last).saturating_sub(1)).filter(|it| !it.is_control());
    prefix[..at].chars().chain(earlier).collect::<String>().into()
}
