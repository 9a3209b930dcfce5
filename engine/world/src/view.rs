//! What clients get of an entity.
//!
//! Between zone and gateway a view is a run of items, with numbers in little-endian order:
//!
//! ```text
//! part:         audience (0 everyone | 1 within, u32 | 2 owner | 3 topic, name), id u8, length u32, bytes
//! subscription: 4, name
//! unfinished:   5
//! name:         length u8, UTF-8
//! ```

mod items;

use std::{any::type_name_of_val, fmt, ops::Range};

use serde::Serialize;

pub use self::items::Items;
use self::items::Reuse;
use crate::{digest, guard::guarded};

/// Who gets a part of a view. Only clients that have the entity in view are considered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Audience<'a> {
    /// All of them.
    Everyone,
    /// Those whose own entity is within this distance.
    Within(u32),
    /// The player who is this entity.
    Owner,
    /// Those that are [subscribed](View::subscribe) to this topic.
    Topic(&'a str),
}

/// What clients get of an entity, as numbered parts. Of a part that changes, they are sent the bytes
/// that did.
///
/// A client that is in the audience of no part does not learn that the entity exists, unless it
/// is its own. If a client is in the audience of several parts with one number, it gets the first.
///
/// A view holds up to 4,096 subscriptions, and up to 4,096 parts of together 512 KiB. Beyond that size
/// the largest part is left out. So is a part that cannot be written, or whose topic has more than 200
/// bytes. If [`Game::view`](crate::Game::view) panics, what it has written counts, and clients keep
/// the other parts as they were. The operator is told of each case.
///
/// # Examples
///
/// ```
/// # use gamegrid_world as gamegrid;
/// use gamegrid::{Audience, View};
///
/// fn view(name: &str, is_sneaking: bool, gold: i32, out: &mut View) {
///     let onlookers = if is_sneaking { Audience::Within(200) } else { Audience::Everyone };
///     out.json(0, onlookers, name);
///     out.numbers(1, Audience::Owner, &[gold]);
///     out.subscribe("news");
/// }
/// # view("Ada", true, 3, &mut View::default());
/// ```
#[derive(Debug, Default)]
pub struct View {
    bytes: Vec<u8>,
    /// Both count what was left out too, which bounds the work.
    parts: usize,
    subscriptions: usize,
    /// Of the parts that it holds, without their heads.
    part_bytes: usize,
    /// Why the first item was left out.
    failure: Option<String>,
    reuse: Reuse,
}

/// Eight times the largest state, as JSON spells out names and numbers.
pub const MAX_VIEW_BYTES: usize = 8 * crate::entity::MAX_VALUE_BYTES;
/// Of parts, and of subscriptions.
pub const MAX_VIEW_ITEMS: usize = 4_096;
/// The longest name of a topic or a service.
pub const MAX_NAME_BYTES: usize = 200;

/// Fewer bytes are quicker to copy and compare.
const MIN_HASHED_BYTES: usize = 64;

impl View {
    /// Adds a part as it is.
    pub fn bytes(&mut self, part: u8, audience: Audience<'_>, bytes: &[u8]) {
        let source = || (bytes.len() >= MIN_HASHED_BYTES).then(|| digest::bytes(bytes));
        self.part_from(part, audience, source, |out| {
            out.extend_from_slice(bytes);
            Ok(())
        });
    }

    /// Adds a part as JSON. It is encoded only if the value has changed, and for a
    /// [`Shared`](crate::Shared) finding that out costs nothing.
    pub fn json<T: Serialize + ?Sized>(&mut self, part: u8, audience: Audience<'_>, value: &T) {
        self.serialized(part, audience, value, |out| {
            serde_json::to_writer(out, value).map_err(|error| error.to_string())
        });
    }

    /// Adds a part as zigzag varints, in which a number from -64 to 63 takes one byte.
    pub fn numbers(&mut self, part: u8, audience: Audience<'_>, numbers: &[i32]) {
        self.part(part, audience, |out| {
            for number in numbers {
                postcard::to_io(number, &mut *out).expect("a Vec takes every write");
            }
            Ok(())
        });
    }

    /// Subscribes this entity's player to a topic, for as long as the view says so.
    pub fn subscribe(&mut self, topic: &str) {
        let start = self.bytes.len();
        self.bytes.push(4);
        if let Err(why) = count(&mut self.subscriptions).and_then(|()| self.name(topic)) {
            self.leave_out(start..self.bytes.len(), format_args!("a subscription"), &why);
        }
    }

    /// Adds the part that `encode` makes of `value` and of nothing else.
    pub(crate) fn serialized<T: Serialize + ?Sized>(
        &mut self,
        id: u8,
        audience: Audience<'_>,
        value: &T,
        encode: impl FnOnce(&mut Vec<u8>) -> Result<(), String>,
    ) {
        let encoder = type_name_of_val(&encode);
        let source = || {
            let hash = guarded(|| Ok(digest::measure(value))).ok()?.ok()?.hash;
            Some(hash ^ digest::bytes(encoder.as_bytes()))
        };
        self.part_from(id, audience, source, |out| guarded(|| encode(out)));
    }

    /// Adds a part, which is not written if the last view has it. `source` hashes all that it is made from.
    #[inline]
    fn part_from(
        &mut self,
        id: u8,
        audience: Audience<'_>,
        source: impl FnOnce() -> Option<u64>,
        write: impl FnOnce(&mut Vec<u8>) -> Result<(), String>,
    ) {
        match self.reuse.find(self.parts + self.subscriptions, id, audience, source) {
            Some(length) => {
                self.part_bytes += length;
                self.part(id, audience, |_| Ok(()));
            }
            None => self.part(id, audience, write),
        }
    }

    /// Replaces the view by what `game` writes. The error says what is missing.
    pub(crate) fn rewrite(&mut self, game: impl FnOnce(&mut Self)) -> Result<(), String> {
        self.bytes.clear();
        (self.parts, self.subscriptions, self.part_bytes) = (0, 0, 0);
        let written = guarded(|| {
            game(self);
            Ok(())
        });
        let failure = self.failure.take();
        written.inspect_err(|_| self.bytes.push(5)).and(failure.map_or(Ok(()), Err))
    }

    fn part(
        &mut self,
        id: u8,
        audience: Audience<'_>,
        write: impl FnOnce(&mut Vec<u8>) -> Result<(), String>,
    ) {
        let start = self.bytes.len();
        let written = count(&mut self.parts).and_then(|()| {
            self.audience(audience)?;
            self.bytes.extend([id, 0, 0, 0, 0]);
            let body = self.bytes.len();
            write(&mut self.bytes)?;
            let length = self.bytes.len() - body;
            let stated = u32::try_from(length).map_err(|_| too_large(length))?;
            self.bytes[body - 4..body].copy_from_slice(&stated.to_le_bytes());
            self.part_bytes += length;
            Ok(())
        });
        if let Err(why) = written {
            self.leave_out(start..self.bytes.len(), format_args!("part {id}"), &why);
        } else if self.part_bytes > MAX_VIEW_BYTES {
            self.leave_out_largest();
        }
    }

    fn audience(&mut self, audience: Audience<'_>) -> Result<(), String> {
        match audience {
            Audience::Everyone => self.bytes.push(0),
            Audience::Within(distance) => {
                self.bytes.push(1);
                self.bytes.extend(distance.to_le_bytes());
            }
            Audience::Owner => self.bytes.push(2),
            Audience::Topic(topic) => {
                self.bytes.push(3);
                self.name(topic)?;
            }
        }
        Ok(())
    }

    fn name(&mut self, topic: &str) -> Result<(), String> {
        check_name("topic", topic)?;
        self.bytes.push(topic.len() as u8);
        self.bytes.extend_from_slice(topic.as_bytes());
        Ok(())
    }

    /// One is enough, as the view was within the limit before its last part.
    #[cold]
    fn leave_out_largest(&mut self) {
        let (mut rest, mut start, mut largest) = (&self.bytes[..], 0, (0, 0, 0..0));
        while let Some(item) = read_item(&mut rest) {
            let end = self.bytes.len() - rest.len();
            if let ViewItem::Part { id, bytes, .. } = item
                && bytes.len() >= largest.0
            {
                largest = (bytes.len(), id, start..end);
            }
            start = end;
        }
        let (length, id, place) = largest;
        self.part_bytes -= length;
        self.leave_out(place, format_args!("part {id}"), &too_large(length));
    }

    #[cold]
    fn leave_out(&mut self, place: Range<usize>, what: fmt::Arguments<'_>, why: &str) {
        self.bytes.drain(place);
        self.failure.get_or_insert_with(|| format!("{what} is left out: {why}"));
    }
}

fn count(items: &mut usize) -> Result<(), String> {
    *items += 1;
    if *items > MAX_VIEW_ITEMS {
        return Err(format!("a view holds at most {MAX_VIEW_ITEMS} of them"));
    }
    Ok(())
}

fn too_large(length: usize) -> String {
    format!("it has {length} bytes, and all parts together may have {MAX_VIEW_BYTES}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewItem<'a> {
    Part {
        id: u8,
        audience: Audience<'a>,
        bytes: &'a [u8],
    },
    Subscription(&'a str),
    /// The game panicked here. Parts of other numbers than those so far stay as they were.
    Unfinished,
}

/// The view as it travels to a gateway.
pub fn encoded(view: &View) -> &[u8] {
    &view.bytes
}

/// Reads an [`encoded`] view, up to the first item that is malformed.
pub fn items(mut encoded: &[u8]) -> impl Iterator<Item = ViewItem<'_>> {
    std::iter::from_fn(move || read_item(&mut encoded)).fuse()
}

pub(crate) fn check_name(what: &str, name: &str) -> Result<(), String> {
    let size = name.len();
    if size > MAX_NAME_BYTES {
        return Err(format!(
            "the {what}'s name has {size} bytes, and the limit is {MAX_NAME_BYTES}"
        ));
    }
    Ok(())
}

#[inline]
fn read_item<'a>(rest: &mut &'a [u8]) -> Option<ViewItem<'a>> {
    let audience = match rest.split_off_first()? {
        0 => Audience::Everyone,
        1 => Audience::Within(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?)),
        2 => Audience::Owner,
        3 => Audience::Topic(read_name(rest)?),
        4 => return Some(ViewItem::Subscription(read_name(rest)?)),
        5 => return Some(ViewItem::Unfinished),
        _ => return None,
    };
    let id = *rest.split_off_first()?;
    let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
    Some(ViewItem::Part { id, audience, bytes: rest.split_off(..length as usize)? })
}

fn read_name<'a>(rest: &mut &'a [u8]) -> Option<&'a str> {
    let length = *rest.split_off_first()?;
    str::from_utf8(rest.split_off(..usize::from(length))?).ok()
}
