//! Directives as they travel: each as a patch to the one before.
//!
//! A directive lists every zone and member, and goes to every member. Sent whole, its bytes would
//! grow with the square of the cluster.

use bytes::Bytes;
use gamegrid_contract::{control::Directive, decode, encode};
use serde::{Deserialize, Serialize};

/// One directive of a leader, encoded once for all members.
#[derive(Debug)]
pub struct Edition {
    number: u64,
    whole: Bytes,
    /// From the edition before.
    patch: Option<Bytes>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Delivery {
    Whole(Bytes),
    Patch(Bytes),
}

/// A member's end of one stream.
#[derive(Debug, Default)]
pub struct EditionReader {
    last: Bytes,
}

impl Edition {
    pub fn after(last: Option<&Self>, directive: &Directive) -> Self {
        let whole = Bytes::from(encode(directive));
        let fits = |last: &&Self| last.whole.len().max(whole.len()) <= gamegrid_patch::MAX_BYTES;
        let patch = last.filter(fits).map(|last| {
            let mut patch = Vec::new();
            gamegrid_patch::write(&last.whole, &whole, &mut patch);
            patch.into()
        });
        Self { number: last.map_or(0, |last| last.number + 1), whole, patch }
    }

    /// For a stream whose last edition was `sent`, which this becomes.
    pub fn deliver(&self, sent: &mut Option<u64>) -> Delivery {
        let follows = sent.replace(self.number).is_some_and(|last| last + 1 == self.number);
        match &self.patch {
            Some(patch) if follows => Delivery::Patch(patch.clone()),
            _ => Delivery::Whole(self.whole.clone()),
        }
    }
}

impl EditionReader {
    pub fn read(&mut self, delivery: Delivery) -> Result<Directive, String> {
        self.last = match delivery {
            Delivery::Whole(bytes) => bytes,
            Delivery::Patch(patch) => {
                let mut next = Vec::with_capacity(self.last.len());
                gamegrid_patch::apply(&self.last, &patch, &mut next)
                    .ok_or("a patch does not fit the last directive")?;
                next.into()
            }
        };
        decode(&self.last).map_err(|error| error.to_string())
    }
}
