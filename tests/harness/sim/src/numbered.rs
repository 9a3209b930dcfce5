//! Inputs that let a game check that it got all that it should have, once and in order.

use gamegrid_contract::control::Directive;
use gamegrid_world::{Declarations, InputType, RawInputs};
use serde::{Deserialize, Serialize};

/// Kind 0, and two that supersede.
pub const KINDS: usize = 3;

/// The numbers of the latest inputs of one login, by kind.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Latest([u64; KINDS]);

pub const SCHEMA: Declarations = &[&NUMBERED, &RawInputs];
/// That of a client whose inputs lack a field, which gateways must fill in.
pub const EARLIER_SCHEMA: Declarations = &[&EARLIER, &RawInputs];
/// It has the number of the typed input, and no value. The game must never get it.
pub const MALFORMED: &[u8] = &[0, 1];

const NUMBERED: InputType<Payload> = InputType::new(0, "numbered");
const EARLIER: InputType<EarlierPayload> = InputType::new(0, "numbered");

#[derive(Serialize, Deserialize)]
struct EarlierPayload {
    number: u64,
    kind: usize,
    after: Latest,
}

#[derive(Serialize, Deserialize)]
struct Payload {
    number: u64,
    #[serde(default = "seal")]
    seal: u32,
    kind: usize,
    /// The latest before it that cannot be dropped for being late.
    after: Latest,
}

/// What gateways would be told if each even version of the game had another name for its input's
/// type. A game has one schema in one program, and this makes them take those versions for other types.
pub fn with_renamed_types(directive: &Directive) -> Option<Directive> {
    let name = b"Payload";
    let at = directive.rules.schema.windows(name.len()).position(|it| it == name)?;
    let mut renamed = directive.clone();
    let next = renamed.next_rules.iter_mut().map(|next| &mut next.rules);
    for rules in next.chain([&mut renamed.rules]).filter(|it| it.version.is_multiple_of(2)) {
        let mut schema = rules.schema.to_vec();
        schema[at..][..name.len()].make_ascii_uppercase();
        rules.schema = schema.into();
    }
    Some(renamed)
}

fn seal() -> u32 {
    0x5ea1
}

impl Latest {
    /// The payload of the next input. One that is `sure` cannot be dropped for being late.
    pub fn send(&mut self, number: u64, kind: usize, sure: bool, is_earlier: bool) -> Vec<u8> {
        let payload = match is_earlier {
            true => EARLIER.encode(&EarlierPayload { number, kind, after: *self }),
            false => NUMBERED.encode(&Payload { number, seal: seal(), kind, after: *self }),
        };
        if sure {
            self.0[kind] = number;
        }
        payload
    }

    /// Returns whether the input is in order, and nothing is missing before it.
    ///
    /// No input may pass one of kind 0, and none may be superseded across one.
    pub fn receive(&mut self, payload: &[u8]) -> bool {
        let Some(Payload { number, seal: got, kind, after }) = NUMBERED.decode(payload) else {
            return false;
        };
        let related = if kind == 0 { 0..KINDS } else { 0..1 };
        let whole = related.into_iter().all(|kind| self.0[kind] >= after.0[kind]);
        let in_order = self.0.iter().all(|&latest| latest < number);
        self.0[kind] = number;
        whole && in_order && got == seal()
    }
}
