//! Keeps malformed inputs from the game.

use crate::{Channel, Declarations, Error, declare::Check};

/// The inputs that a game takes.
#[derive(Clone, Debug)]
pub struct InputFilter {
    typed: Vec<(u8, &'static str, Check)>,
    pub(crate) takes_raw: bool,
}

impl InputFilter {
    pub fn new(declarations: Declarations) -> Self {
        let all = || declarations.iter().map(|each| each.declared());
        let inputs = all().flatten().filter(|it| it.channel == Channel::Input);
        let typed: Vec<_> = inputs.map(|it| (it.number, it.name, it.check)).collect();
        Self { takes_raw: typed.is_empty() || all().any(|it| it.is_none()), typed }
    }

    /// Whether it takes every input.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.typed.is_empty()
    }

    /// Says why the game must not get `payload`. It runs the game's `Deserialize`, which may panic.
    pub fn check(&self, payload: &[u8]) -> Result<(), Error> {
        match self.typed.iter().find(|(number, ..)| Some(number) == payload.first()) {
            Some((_, name, check)) => check(&payload[1..])
                .map_err(|error| Error::new(format_args!("it is no valid `{name}`: {error}"))),
            None if self.takes_raw => Ok(()),
            None => Err(Error::new("it does not start with the number of an input in `SCHEMA`")),
        }
    }
}
