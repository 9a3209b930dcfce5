//! What must hold for any bytes that a client sends. `tests/fuzz` runs it too.

use std::sync::LazyLock;

use gamegrid_schema::{Agreement, InputFilter, Schema};

use crate::zoo::{earlier, later};

static GAME: LazyLock<Schema> = LazyLock::new(|| Schema::trace(later::SCHEMA).unwrap());
static EARLIER: LazyLock<Vec<u8>> =
    LazyLock::new(|| Schema::trace(earlier::SCHEMA).unwrap().to_bytes());
static AGREEMENT: LazyLock<Agreement> = LazyLock::new(|| GAME.agree(&EARLIER).unwrap());

const MAX_TRANSLATED_BYTES: usize = 1 << 16;

/// Returns whether a client of the earlier release could have sent it.
pub fn send_input(payload: &[u8]) -> bool {
    let passes = |schema, payload: &[u8]| InputFilter::new(schema).check(payload).is_ok();
    let (is_valid, value) = (passes(earlier::SCHEMA, payload), earlier::ECHO.decode(payload));
    assert_eq!(is_valid, value.is_some() || payload == [0], "the game reads what is let through");
    if let Some(value) = value {
        assert_eq!(earlier::ECHO.decode(&earlier::ECHO.encode(&value)), Some(value));
    }
    let translated = AGREEMENT.inputs.input(payload, MAX_TRANSLATED_BYTES);
    assert_eq!(passes(later::SCHEMA, &translated), is_valid, "a translation keeps it as valid");
    is_valid
}

/// Logs in with the earlier schema, changed by `changes`: each three bytes are a place and a mask.
/// Returns whether the game has agreed, after which `changes` is sent as an input too.
pub fn send_schema(changes: &[u8]) -> bool {
    let mut schema = EARLIER.clone();
    for [low, high, mask] in changes.as_chunks().0 {
        schema[usize::from(u16::from_le_bytes([*low, *high])) % EARLIER.len()] ^= mask;
    }
    let _ = GAME.agree(changes);
    GAME.agree(&schema).map(|it| it.inputs.input(changes, MAX_TRANSLATED_BYTES)).is_ok()
}
