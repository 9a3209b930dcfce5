//! Writes a schema as source code for a client library.

mod csharp;
pub(crate) mod names;
mod typescript;

use base64::{Engine, prelude::BASE64_STANDARD};
pub use csharp::csharp;
pub use typescript::typescript;

use crate::{
    Channel, Schema,
    schema::{Entry, Field, is_positional},
};

/// Each channel, and what the generated client calls its group.
const GROUPS: [(Channel, &str); 4] = [
    (Channel::Part, "parts"),
    (Channel::Input, "inputs"),
    (Channel::Emit, "emits"),
    (Channel::Topic, "topics"),
];

/// The entries of a channel, each with the arguments that come before its codec: its index in the
/// schema, which an input does not need, and its number or topic.
fn entries(schema: &Schema, channel: Channel) -> impl Iterator<Item = (&Entry, String)> {
    let all = schema.entries.iter().enumerate().filter(move |(_, it)| it.channel == channel);
    all.map(|(index, entry)| match entry.channel {
        Channel::Input => (entry, entry.number.to_string()),
        Channel::Topic => (entry, format!("{index}, {}", quoted(&entry.name))),
        Channel::Part | Channel::Emit => (entry, format!("{index}, {}", entry.number)),
    })
}

/// What a field is called before a language's case is applied.
fn field_names(fields: &[Field]) -> impl Iterator<Item = String> {
    fields.iter().zip(1..).map(|(field, number)| match (is_positional(fields), fields.len()) {
        (false, _) => field.name.clone(),
        (true, 1) => "value".into(),
        (true, _) => format!("item{number}"),
    })
}

/// A literal that both languages read.
fn quoted(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.encode_utf16().map(escape).collect::<String>())
}

/// The encoded schema, as a sum of literals in base 64 that start with `indent`.
fn literal(schema: &Schema, indent: &str) -> String {
    let bytes = schema.to_bytes();
    let line = |bytes| format!("{indent}\"{}\"", BASE64_STANDARD.encode(bytes));
    let lines: Vec<_> = bytes.chunks(60).map(line).collect();
    if lines.is_empty() { line(&[]) } else { lines.join(" +\n") }
}
