use secrecy::ExposeSecret;

use crate::cli::{failure::Failure, flags, process::print, secrets::TOKEN_SECRET};

pub(crate) fn run(flags: &flags::Token) -> Result<(), Failure> {
    let secret = TOKEN_SECRET.require()?;
    let expires = gamegrid_link::unix_ms() / 1_000 + u64::from(flags.valid_seconds);
    let (audience, secret) = (flags.token_audience.as_deref(), secret.expose_secret().as_bytes());
    let token = gamegrid_gateway::sign_token_for(audience, secret, &flags.key, expires);
    print(token.map_err(Failure::of_setting)?)
}
