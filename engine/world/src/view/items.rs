//! A view that is kept from tick to tick, so that work and traffic follow what changes in it.
//!
//! A zone and a gateway each hold an entity's [`Items`], and neither reads the bytes of one that
//! stays. What passes between them is a view with two more kinds of item, which name those of the
//! view before by their index, each at most once:
//!
//! ```text
//! kept:    6, first u16, count u16
//! patched: 7, index u16, length u32, patch
//! ```

use std::mem;

use smallvec::SmallVec;

use super::{Audience, View, ViewItem, read_item};
use crate::{SmallBytes, digest};

/// The items of one view.
#[derive(Debug, Default)]
pub struct Items(Vec<Item>);

/// The default stands for one that has been taken over by the next view.
#[derive(Debug, Default)]
struct Item {
    encoded: SmallBytes,
    /// For a zone: the hash of all that went into a part, or 0, and the length without its head.
    source: u64,
    length: u32,
}

/// Lets a [`View`] leave empty the parts that it would write as they were.
#[derive(Debug, Default)]
pub(super) struct Reuse {
    /// `None` unless a view is being written for them.
    last: Option<Items>,
    /// For each part with a source: its index, that source, and its index in `last`.
    sources: Vec<(usize, u64, Option<usize>)>,
    next: Vec<Item>,
    difference: Difference,
}

#[derive(Debug, Default)]
struct Difference {
    bytes: Vec<u8>,
    /// The first index and the count of the kept items that are not written yet.
    run: Option<(usize, usize)>,
}

const KEPT: u8 = 6;
const PATCHED: u8 = 7;
/// An item is looked for this far from its index, as a few before it may have come or gone.
const MAX_SHIFT: usize = 8;
/// A shorter item is sent whole.
const MIN_PATCHED_BYTES: usize = 96;

impl Items {
    /// Becomes the view that `write` rewrites `view` with, and passes on its error. Returns what
    /// another holder must be sent, unless nothing has changed.
    pub fn update(
        &mut self,
        view: &mut View,
        write: impl Fn(&mut View) -> Result<(), String>,
    ) -> (Option<SmallBytes>, Result<(), String>) {
        view.reuse.sources.clear();
        view.reuse.last = Some(mem::take(self));
        let mut result = write(view);
        *self = view.reuse.last.take().unwrap_or_default();
        // What is left out goes by size, and shifts the indices. So such a view is written in full.
        if result.is_err() && view.reuse.sources.drain(..).any(|(.., at)| at.is_some()) {
            result = write(view);
        }

        let Reuse { sources, next, difference, .. } = &mut view.reuse;
        let (mut sources, mut is_same) = (sources.iter().peekable(), true);
        difference.bytes.clear();
        let mut rest = &view.bytes[..];
        while let Some((item, encoded)) = take_item(&mut rest) {
            let index = next.len();
            let (_, source, reused) = sources.next_if(|it| it.0 == index).unwrap_or(&(0, 0, None));
            let at = reused
                .or_else(|| self.find(index, |old| old.is_spare() && *old.encoded == *encoded));
            is_same &= at == Some(index);
            next.push(match at {
                Some(at) => {
                    difference.keep(at);
                    Item { source: *source, ..mem::take(&mut self.0[at]) }
                }
                None => {
                    let base = self.take_base(index, item, encoded.len());
                    difference.add(encoded, base);
                    let length =
                        if let ViewItem::Part { bytes, .. } = item { bytes.len() } else { 0 };
                    Item { encoded: encoded.into(), source: *source, length: length as u32 }
                }
            });
        }
        difference.end_run();
        is_same &= next.len() == self.0.len();
        self.replace_by(next.drain(..));
        ((!is_same).then(|| difference.bytes[..].into()), result)
    }

    /// What a holder of any other view must be sent.
    pub fn whole(&self) -> SmallBytes {
        let mut all = SmallVec::<[u8; 64]>::new();
        self.encoded().for_each(|item| all.extend_from_slice(item));
        all[..].into()
    }

    /// Takes a whole view, or what [`update`](Self::update) gave, up to the first malformed item.
    #[inline]
    pub fn apply(&mut self, mut difference: &[u8]) {
        let mut next = SmallVec::new();
        while self.read_change(&mut difference, &mut next).is_some() {}
        self.replace_by(next.drain(..));
    }

    /// Each item, to be read with [`items`](super::items). Those that stay compare at no cost.
    #[inline]
    pub fn encoded(&self) -> impl ExactSizeIterator<Item = &SmallBytes> {
        self.0.iter().map(|item| &item.encoded)
    }

    #[inline]
    fn replace_by(&mut self, items: impl ExactSizeIterator<Item = Item>) {
        self.0.clear();
        self.0.reserve_exact(items.len());
        self.0.extend(items);
    }

    #[inline]
    fn find(&self, index: usize, wanted: impl Fn(&Item) -> bool) -> Option<usize> {
        if self.0.get(index).is_some_and(&wanted) {
            return Some(index);
        }
        let mut near = index.saturating_sub(MAX_SHIFT)..self.0.len().min(index + MAX_SHIFT + 1);
        near.find(|at| wanted(&self.0[*at]))
    }

    /// The earlier form of a part that is worth a patch, and its index.
    #[inline]
    fn take_base(&mut self, index: usize, new: ViewItem<'_>, size: usize) -> Option<(usize, Item)> {
        let head = head(new).filter(|_| size >= MIN_PATCHED_BYTES)?;
        let has_head =
            |old: &Item| read_item(&mut &old.encoded[..]).and_then(self::head) == Some(head);
        let at = self.find(index, |old| old.is_spare() && has_head(old))?;
        Some((at, mem::take(&mut self.0[at])))
    }

    #[inline]
    fn read_change(&mut self, rest: &mut &[u8], next: &mut SmallVec<[Item; 8]>) -> Option<()> {
        let number = |rest: &mut &[u8]| Some(usize::from(u16::from_le_bytes(take(rest)?)));
        let encoded = match *rest.first()? {
            KEPT => {
                let (_, first, count) = (take::<1>(rest)?, number(rest)?, number(rest)?);
                next.extend(self.0.get_mut(first..first + count)?.iter_mut().map(mem::take));
                return Some(());
            }
            PATCHED => {
                let (_, old) = (take::<1>(rest)?, &self.0.get(number(rest)?)?.encoded);
                let length = u32::from_le_bytes(take(rest)?) as usize;
                let mut new = Vec::with_capacity(old.len() + length.min(rest.len()));
                gamegrid_patch::apply(old, rest.split_off(..length)?, &mut new)?;
                new[..].into()
            }
            _ => take_item(rest)?.1.into(),
        };
        next.push(Item { encoded, ..Item::default() });
        Some(())
    }
}

impl Item {
    /// In the place of its source, an item has this once a part of the next view counts on it.
    const CLAIMED: u64 = u64::MAX;

    #[inline]
    fn is_spare(&self) -> bool {
        self.source != Self::CLAIMED
    }
}

impl Reuse {
    /// Notes the source of the part at `index`, and returns its length if the last view has it.
    #[inline]
    pub(super) fn find(
        &mut self,
        index: usize,
        id: u8,
        audience: Audience<'_>,
        source: impl FnOnce() -> Option<u64>,
    ) -> Option<usize> {
        let (last, source) = (self.last.as_mut()?, source()?);
        let audience = match audience {
            Audience::Everyone => 0,
            Audience::Owner => 1,
            Audience::Within(distance) => 2 + u64::from(distance),
            Audience::Topic(topic) => digest::bytes(topic.as_bytes()),
        };
        let source = digest::words(&[id.into(), audience, source]).clamp(1, Item::CLAIMED - 1);
        let at = last.find(index, |old| old.source == source);
        self.sources.push((index, source, at));
        let old = &mut last.0[at?];
        old.source = Item::CLAIMED;
        Some(old.length as usize)
    }
}

impl Difference {
    #[inline]
    fn keep(&mut self, at: usize) {
        match &mut self.run {
            Some((first, count)) if at == *first + *count => *count += 1,
            _ => {
                self.end_run();
                self.run = Some((at, 1));
            }
        }
    }

    #[inline]
    fn end_run(&mut self) {
        if let Some((first, count)) = self.run.take() {
            let ([a, b], [c, d]) = ((first as u16).to_le_bytes(), (count as u16).to_le_bytes());
            self.bytes.extend_from_slice(&[KEPT, a, b, c, d]);
        }
    }

    #[inline]
    fn add(&mut self, encoded: &[u8], base: Option<(usize, Item)>) {
        self.end_run();
        let (start, out) = (self.bytes.len(), &mut self.bytes);
        if let Some((at, old)) = base {
            let [low, high] = (at as u16).to_le_bytes();
            out.extend([PATCHED, low, high, 0, 0, 0, 0]);
            let body = out.len();
            gamegrid_patch::write(&old.encoded, encoded, out);
            let length = (out.len() - body) as u32;
            out[body - 4..body].copy_from_slice(&length.to_le_bytes());
            if out.len() - start < encoded.len() {
                return;
            }
            out.truncate(start);
        }
        out.extend_from_slice(encoded);
    }
}

#[inline]
fn head(item: ViewItem<'_>) -> Option<(u8, Audience<'_>)> {
    let ViewItem::Part { id, audience, .. } = item else { return None };
    Some((id, audience))
}

#[inline]
fn take_item<'a>(rest: &mut &'a [u8]) -> Option<(ViewItem<'a>, &'a [u8])> {
    let start = *rest;
    Some((read_item(rest)?, &start[..start.len() - rest.len()]))
}

#[inline]
fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}
