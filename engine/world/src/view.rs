//! What clients get of an entity.
//!
//! Between zone and gateway a view is a run of items, with numbers in little-endian order:
//!
//! ```text
//! part:         audience (0 everyone | 1 within, u32 | 2 owner | 3 topic, name), id u8, length u16, bytes
//! subscription: 4, name
//! name:         length u8, UTF-8
//! ```

use serde::Serialize;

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

/// What clients get of an entity, as numbered parts. A part is sent when it changes.
///
/// A client that is in the audience of no part does not learn that the entity exists, unless it
/// is its own. If a client is in the audience of several parts with one number, it gets the first.
/// A view holds up to 8 KiB. More is a panic, which leaves the view empty.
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
}

pub const MAX_VIEW_BYTES: usize = 8 * 1024;
/// The longest name of a topic or a service.
pub const MAX_NAME_BYTES: usize = 200;

impl View {
    /// Adds a part as it is.
    #[track_caller]
    pub fn bytes(&mut self, part: u8, audience: Audience<'_>, bytes: &[u8]) {
        self.part(part, audience, |out| out.extend_from_slice(bytes));
    }

    /// Adds a part as JSON.
    #[track_caller]
    pub fn json<T: Serialize + ?Sized>(&mut self, part: u8, audience: Audience<'_>, value: &T) {
        self.part(part, audience, |out| {
            serde_json::to_writer(out, value).expect("the part cannot be written as JSON");
        });
    }

    /// Adds a part as zigzag varints, in which a number from -64 to 63 takes one byte.
    #[track_caller]
    pub fn numbers(&mut self, part: u8, audience: Audience<'_>, numbers: &[i32]) {
        self.part(part, audience, |out| {
            for number in numbers {
                let mut rest = ((number << 1) ^ (number >> 31)) as u32;
                while rest >= 0x80 {
                    out.push(rest as u8 | 0x80);
                    rest >>= 7;
                }
                out.push(rest as u8);
            }
        });
    }

    /// Subscribes this entity's player to a topic, for as long as the view says so.
    #[track_caller]
    pub fn subscribe(&mut self, topic: &str) {
        self.bytes.push(4);
        self.name(topic);
        self.check_size();
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
    }

    #[track_caller]
    fn part(&mut self, id: u8, audience: Audience<'_>, write: impl FnOnce(&mut Vec<u8>)) {
        match audience {
            Audience::Everyone => self.bytes.push(0),
            Audience::Within(distance) => {
                self.bytes.push(1);
                self.bytes.extend(distance.to_le_bytes());
            }
            Audience::Owner => self.bytes.push(2),
            Audience::Topic(topic) => {
                self.bytes.push(3);
                self.name(topic);
            }
        }
        self.bytes.extend([id, 0, 0]);
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.check_size();
        let length = (self.bytes.len() - start) as u16;
        self.bytes[start - 2..start].copy_from_slice(&length.to_le_bytes());
    }

    #[track_caller]
    fn name(&mut self, topic: &str) {
        check_name("topic", topic);
        self.bytes.push(topic.len() as u8);
        self.bytes.extend_from_slice(topic.as_bytes());
    }

    #[track_caller]
    fn check_size(&self) {
        assert!(self.bytes.len() <= MAX_VIEW_BYTES, "a view holds at most {MAX_VIEW_BYTES} bytes");
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ViewItem<'a> {
    Part { id: u8, audience: Audience<'a>, bytes: &'a [u8] },
    Subscription(&'a str),
}

/// The view as it travels to a gateway.
pub fn encoded(view: &View) -> &[u8] {
    &view.bytes
}

/// Reads an [`encoded`] view, up to the first item that is malformed.
pub fn items(mut encoded: &[u8]) -> impl Iterator<Item = ViewItem<'_>> {
    std::iter::from_fn(move || read_item(&mut encoded)).fuse()
}

#[track_caller]
pub(crate) fn check_name(what: &str, name: &str) {
    let size = name.len();
    assert!(
        size <= MAX_NAME_BYTES,
        "the {what}'s name has {size} bytes, and the limit is {MAX_NAME_BYTES}"
    );
}

fn read_item<'a>(rest: &mut &'a [u8]) -> Option<ViewItem<'a>> {
    let audience = match rest.split_off_first()? {
        0 => Audience::Everyone,
        1 => Audience::Within(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?)),
        2 => Audience::Owner,
        3 => Audience::Topic(read_name(rest)?),
        4 => return Some(ViewItem::Subscription(read_name(rest)?)),
        _ => return None,
    };
    let id = *rest.split_off_first()?;
    let length = u16::from_le_bytes(rest.split_off(..2)?.try_into().ok()?);
    Some(ViewItem::Part { id, audience, bytes: rest.split_off(..usize::from(length))? })
}

fn read_name<'a>(rest: &mut &'a [u8]) -> Option<&'a str> {
    let length = *rest.split_off_first()?;
    str::from_utf8(rest.split_off(..usize::from(length))?).ok()
}
