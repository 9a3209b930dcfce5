//! A view that is kept from tick to tick, so that work and traffic follow what changes in it.
//!
//! A zone and a gateway each hold an entity's [`Items`]. What passes between them is a view with two
//! more kinds of item, which name those of the view before by their index:
//!
//! ```text
//! kept:    6, first u16, count u16
//! patched: 7, index u16, length u32, patch
//! ```

use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;

use super::{Audience, View, ViewItem, read_item};
use crate::{digest, guard::guarded};

/// The items of one view. Those that a later view has too are shared with it.
#[derive(Clone, Debug, Default)]
pub struct Items(Arc<[Item]>);

#[derive(Clone, Debug)]
struct Item {
    encoded: Bytes,
    /// Of all that went into a part that was made from a value.
    source: Option<u64>,
}

/// Lets a [`View`] leave empty the parts whose values are as they were.
#[derive(Debug)]
pub(super) struct Reuse {
    last: Items,
    /// For each part that is made from a value, its index and its source.
    sources: Vec<(usize, u64)>,
    is_used: bool,
}

const KEPT: u8 = 6;
const PATCHED: u8 = 7;
/// An item is looked for this far from its index, as a few before it may have come or gone.
const MAX_SHIFT: usize = 8;
/// A shorter item is sent whole.
const MIN_PATCHED_BYTES: usize = 64;

impl Items {
    /// The view that follows this one. `write` rewrites `view`, and its error is passed on.
    pub fn next(
        &self,
        view: &mut View,
        write: impl Fn(&mut View) -> Result<(), String>,
    ) -> (Self, Result<(), String>) {
        view.reuse = Some(Reuse { last: self.clone(), sources: Vec::new(), is_used: false });
        let mut result = write(view);
        let mut reuse = view.reuse.take();
        // What is left out goes by size, and shifts the indices. So such a view is written in full.
        if reuse.take_if(|_| result.is_err()).is_some_and(|reuse| reuse.is_used) {
            result = write(view);
        }
        let mut sources = reuse.into_iter().flat_map(|reuse| reuse.sources).peekable();
        let items = split(&view.bytes).enumerate().map(|(index, encoded)| {
            let source = sources.next_if(|(at, _)| *at == index).map(|(_, source)| source);
            let same = source
                .and_then(|_| self.find(index, |old| old.source == source))
                .or_else(|| self.find(index, |old| old.encoded == encoded));
            let copy = || Bytes::copy_from_slice(encoded);
            Item { encoded: same.map_or_else(copy, |(_, old)| old.encoded.clone()), source }
        });
        (Self(items.collect()), result)
    }

    /// What a holder of `self` must be sent to hold `new`, or `None` if they are the same.
    pub fn difference(&self, new: &Self) -> Option<Bytes> {
        if self == new {
            return None;
        }
        let (mut out, mut run) = (Vec::with_capacity(64), None);
        for (index, Item { encoded, .. }) in new.0.iter().enumerate() {
            let same = self.find(index, |old| is_same(&old.encoded, encoded));
            match (&mut run, same) {
                (Some((first, count)), Some((at, _))) if at == *first + *count => *count += 1,
                (_, same) => {
                    write_run(std::mem::replace(&mut run, same.map(|(at, _)| (at, 1))), &mut out);
                    if same.is_none() {
                        self.write_changed(index, encoded, &mut out);
                    }
                }
            }
        }
        write_run(run, &mut out);
        Some(out.into())
    }

    /// Takes a [`difference`](Self::difference) or a whole view, up to the first malformed item.
    #[must_use]
    pub fn changed_by(&self, mut difference: &[u8]) -> Self {
        let mut items = Vec::with_capacity(self.0.len());
        while self.read_change(&mut difference, &mut items).is_some() {}
        Self(items.into())
    }

    /// Each item, and the bytes that it lies in.
    pub fn iter(&self) -> impl Iterator<Item = (ViewItem<'_>, &Bytes)> {
        self.0.iter().filter_map(|Item { encoded, .. }| Some((read(encoded)?, encoded)))
    }

    #[inline]
    fn find(&self, index: usize, wanted: impl Fn(&Item) -> bool) -> Option<(usize, &Item)> {
        let near = index.saturating_sub(MAX_SHIFT)..self.0.len().min(index + MAX_SHIFT + 1);
        let places = [index].into_iter().chain(near.filter(|at| *at != index));
        places.filter_map(|at| Some((at, self.0.get(at)?))).find(|(_, item)| wanted(item))
    }

    fn write_changed(&self, index: usize, encoded: &[u8], out: &mut Vec<u8>) {
        let start = out.len();
        if encoded.len() >= MIN_PATCHED_BYTES
            && let Some(ViewItem::Part { id, audience, .. }) = read(encoded)
            && let Some((at, old)) = self.find(index, |old| has_head(&old.encoded, (id, audience)))
        {
            let [low, high] = (at as u16).to_le_bytes();
            out.extend([PATCHED, low, high, 0, 0, 0, 0]);
            let body = out.len();
            gamegrid_patch::write(&old.encoded, encoded, out);
            let length = (out.len() - body) as u32;
            out[body - 4..body].copy_from_slice(&length.to_le_bytes());
            if out.len() - start < encoded.len() {
                return;
            }
        }
        out.truncate(start);
        out.extend_from_slice(encoded);
    }

    fn read_change(&self, rest: &mut &[u8], items: &mut Vec<Item>) -> Option<()> {
        let number = |rest: &mut &[u8]| Some(usize::from(u16::from_le_bytes(take(rest)?)));
        let encoded = match *rest.first()? {
            KEPT => {
                let (_, first, count) = (take::<1>(rest)?, number(rest)?, number(rest)?);
                items.extend_from_slice(self.0.get(first..first + count)?);
                return Some(());
            }
            PATCHED => {
                let (_, old) = (take::<1>(rest)?, &self.0.get(number(rest)?)?.encoded);
                let length = u32::from_le_bytes(take(rest)?) as usize;
                let mut new = Vec::with_capacity(old.len() + length);
                gamegrid_patch::apply(old, rest.split_off(..length)?, &mut new)?;
                new.into()
            }
            _ => Bytes::copy_from_slice(take_item(rest)?),
        };
        items.push(Item { encoded, source: None });
        Some(())
    }
}

impl PartialEq for Items {
    fn eq(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&*other.0);
        Arc::ptr_eq(&self.0, &other.0)
            || self.0.len() == other.0.len() && pairs.all(|(a, b)| is_same(&a.encoded, &b.encoded))
    }
}

impl Reuse {
    /// Notes the part at `index`, and returns its length if the last view has it.
    pub(super) fn find<T: Serialize + ?Sized>(
        &mut self,
        index: usize,
        id: u8,
        audience: Audience<'_>,
        encoder: &str,
        value: &T,
    ) -> Option<usize> {
        let hash = guarded(|| Ok(digest::measure(value))).ok()?.ok()?.hash;
        let audience = match audience {
            Audience::Everyone => 0,
            Audience::Owner => 1,
            Audience::Within(distance) => 2 + u64::from(distance),
            Audience::Topic(topic) => digest::bytes(topic.as_bytes()),
        };
        let source = digest::words(&[id.into(), audience, digest::bytes(encoder.as_bytes()), hash]);
        self.sources.push((index, source));
        let (_, old) = self.last.find(index, |old| old.source == Some(source))?;
        let ViewItem::Part { bytes, .. } = read(&old.encoded)? else { return None };
        self.is_used = true;
        Some(bytes.len())
    }
}

/// Shared bytes are not read.
#[inline]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    std::ptr::eq(a, b) || a == b
}

fn has_head(encoded: &[u8], head: (u8, Audience<'_>)) -> bool {
    matches!(read(encoded), Some(ViewItem::Part { id, audience, .. }) if (id, audience) == head)
}

fn write_run(run: Option<(usize, usize)>, out: &mut Vec<u8>) {
    if let Some((first, count)) = run {
        out.push(KEPT);
        out.extend([first, count].into_iter().flat_map(|number| (number as u16).to_le_bytes()));
    }
}

fn read(mut encoded: &[u8]) -> Option<ViewItem<'_>> {
    read_item(&mut encoded)
}

fn split(mut view: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || take_item(&mut view))
}

fn take_item<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let start = *rest;
    read_item(rest)?;
    Some(&start[..start.len() - rest.len()])
}

fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}
