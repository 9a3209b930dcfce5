//! Inputs that let a game check that it got all that it should have, once and in order.

use serde::{Deserialize, Serialize};

/// Kind 0, and two that supersede.
pub const KINDS: usize = 3;

/// The numbers of the latest inputs of one login, by kind.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Latest([u64; KINDS]);

#[derive(Serialize, Deserialize)]
struct Payload {
    number: u64,
    kind: usize,
    /// The latest before it that cannot be dropped for being late.
    after: Latest,
}

impl Latest {
    /// The payload of the next input. One that is `sure` cannot be dropped for being late.
    pub fn send(&mut self, number: u64, kind: usize, sure: bool) -> Vec<u8> {
        let payload = gamegrid_contract::encode(&Payload { number, kind, after: *self });
        if sure {
            self.0[kind] = number;
        }
        payload
    }

    /// Returns whether the input is in order, and nothing is missing before it.
    ///
    /// No input may pass one of kind 0, and none may be superseded across one.
    pub fn receive(&mut self, payload: &[u8]) -> bool {
        let Ok(Payload { number, kind, after }) = gamegrid_contract::decode(payload) else {
            return false;
        };
        let related = if kind == 0 { 0..KINDS } else { 0..1 };
        let whole = related.into_iter().all(|kind| self.0[kind] >= after.0[kind]);
        let in_order = self.0.iter().all(|&latest| latest < number);
        self.0[kind] = number;
        whole && in_order
    }
}
