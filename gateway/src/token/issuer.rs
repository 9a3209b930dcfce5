use std::{path::PathBuf, str::FromStr};

use gamegrid_link::web::parse_url;
use hyper::Uri;

/// A login provider. It is written `ISS prefix=TEXT [keys=URL|FILE|secret] [aud=NAME]`.
#[derive(Clone, Debug)]
pub struct Issuer {
    /// The `iss` of its tokens.
    pub name: String,
    /// Put before a token's `sub` to make the player's key.
    pub prefix: String,
    /// In place of the gateway's own.
    pub audience: Option<String>,
    /// `None` if it signs with the token secret.
    pub keys: Option<KeySource>,
}

/// Where a signer's keys are read, and read again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeySource {
    File(PathBuf),
    Url(Uri),
    /// The OpenID configuration that names their URL.
    Discovery(Uri),
}

impl FromStr for Issuer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORM: &str = "it must be 'ISS prefix=TEXT', and may go on with keys=URL, keys=FILE or \
                            keys=secret, and with aud=NAME";
        let mut words = text.split_whitespace();
        let name = words.next().ok_or(FORM)?.to_owned();
        let (mut prefix, mut keys, mut audience) = (None, None, None);
        for word in words {
            let (field, value) = match word.split_once('=').ok_or(FORM)? {
                ("prefix", value) => (&mut prefix, value),
                ("keys", value) if !value.is_empty() => (&mut keys, value),
                ("aud", value) if !value.is_empty() => (&mut audience, value),
                _ => return Err(FORM.into()),
            };
            if field.replace(value).is_some() {
                return Err(FORM.into());
            }
        }
        // With a default, a world's players could get new characters by an oversight.
        let prefix = prefix.ok_or(
            "it needs a prefix for its players' keys, such as 'ISS prefix=google:', or an empty \
             one if they already play under their bare `sub`",
        )?;
        let keys = match keys {
            Some("secret") => None,
            Some(url) if url.contains("://") => Some(KeySource::Url(parse_url(url)?)),
            Some(path) => Some(KeySource::File(path.into())),
            None => {
                let url =
                    format!("{}/.well-known/openid-configuration", name.trim_end_matches('/'));
                let url = parse_url(&url).map_err(|_| "an issuer that is no URL needs keys=")?;
                Some(KeySource::Discovery(url))
            }
        };
        Ok(Self { name, prefix: prefix.into(), audience: audience.map(Into::into), keys })
    }
}
