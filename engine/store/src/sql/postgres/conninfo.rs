//! The options of a connection, found as libpq finds them: in the URL, else in the environment.
//!
//! No error here repeats a value, as a password with a bare `@`, `/` or `&` spills into others.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};

pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// By keyword: what to call the option in a message, and its value, which is never empty.
pub(crate) struct Conninfo(BTreeMap<&'static str, (&'static str, SecretString)>);

impl Conninfo {
    /// Reads `postgres://[USER[:PASSWORD]@][HOST][:PORT][,…][/DATABASE][?OPTION=VALUE&…]`. The error
    /// is the cause.
    pub fn parse(url: &str) -> Result<Self, String> {
        let (_, rest) = url.split_once("://").ok_or("it has no ://")?;
        let (login, rest) = match rest.find(['@', '/']).map(|at| rest.split_at(at)) {
            Some((login, rest)) if rest.starts_with('@') => (login, &rest[1..]),
            _ => ("", rest),
        };
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        if place.contains('@') || user.contains('?') {
            return Err("it has an @ or a ? out of place".into());
        } else if place.contains(['=', ' ']) || url.contains(char::is_control) {
            return Err("options must follow a ?, with & between them and no line break".into());
        }
        let (addresses, database) = place.split_once('/').unwrap_or((place, ""));
        let addresses: Option<(Vec<_>, Vec<_>)> = addresses.split(',').map(split_port).collect();
        let (hosts, ports) =
            addresses.ok_or("a host in [ ] must be followed by :PORT or nothing")?;

        let mut options = Self(BTreeMap::new());
        options.set("user", user)?;
        options.set("password", password)?;
        options.set("host", &hosts.join(","))?;
        options.set("port", &ports.join(","))?;
        options.set("dbname", database)?;
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = match pair.split_once('=').ok_or("an option has no =")? {
                ("ssl", "true") => ("sslmode", "require"),
                pair => pair,
            };
            let keyword = KEYWORDS.iter().find(|(keyword, _)| *keyword == key).ok_or_else(|| {
                let is_word = key.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
                match is_word && !query.contains('@') && !query.contains("password") {
                    true => format!("it has the unknown option `{key}`"),
                    false => "it has an unknown option".to_owned(),
                }
            });
            options.set(keyword?.0, value)?;
        }
        Ok(options)
    }

    /// Takes each option that the URL lacks from its variable.
    pub(super) fn or_variables(mut self, variables: Variables) -> Self {
        for (keyword, variable) in KEYWORDS.into_iter().filter(|(_, it)| !it.is_empty()) {
            // One that was read from a file often ends in a line break.
            let value = variables(variable).unwrap_or_default();
            let value = value.trim_end_matches(['\r', '\n']);
            if !value.is_empty() {
                self.0.entry(keyword).or_insert((variable, value.into()));
            }
        }
        self
    }

    pub(super) fn get(&self, keyword: &str) -> Option<&str> {
        debug_assert!(KEYWORDS.iter().any(|(known, _)| *known == keyword), "{keyword}");
        self.0.get(keyword).map(|(_, value)| value.expose_secret())
    }

    /// The keyword, or the variable if the value came from there.
    pub(super) fn name(&self, keyword: &'static str) -> &'static str {
        self.0.get(keyword).map_or(keyword, |(name, _)| name)
    }

    /// What the option's value stands for, if it is given.
    pub(super) fn choice<T: Copy>(
        &self,
        keyword: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, String> {
        let Some(value) = self.get(keyword) else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| *word == value);
        chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            format!("{} is not one of {}", self.name(keyword), words.join(", "))
        })
    }

    /// The option's number, if it is given and above 0, which is how libpq asks for the default.
    pub(super) fn positive(&self, keyword: &'static str) -> Result<Option<u32>, String> {
        let Some(value) = self.get(keyword) else { return Ok(None) };
        let number = value.trim().parse::<i32>();
        let number = number.map_err(|_| format!("{} is not a whole number", self.name(keyword)))?;
        Ok(u32::try_from(number).ok().filter(|number| *number > 0))
    }

    fn set(&mut self, keyword: &'static str, encoded: &str) -> Result<(), String> {
        let is_escape = |rest: &str| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= 2;
        let value = percent_decode_str(encoded).decode_utf8().ok();
        let value =
            value.filter(|it| !it.contains('\0') && encoded.split('%').skip(1).all(is_escape));
        let value = value.ok_or_else(|| format!("its {keyword} has a % that encodes no text"))?;
        if !value.is_empty() {
            self.0.insert(keyword, (keyword, value.as_ref().into()));
        }
        Ok(())
    }
}

/// Each of libpq's options with its variable, and last the one that is gamegrid's own.
const KEYWORDS: [(&str, &str); 43] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("client_encoding", ""),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("fallback_application_name", ""),
    ("gssdelegation", ""),
    ("gssencmode", "PGGSSENCMODE"),
    ("gsslib", ""),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("keepalives", ""),
    ("keepalives_count", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("krbsrvname", ""),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("replication", ""),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("requiressl", "PGREQUIRESSL"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcompression", ""),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslpassword", ""),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("tcp_user_timeout", ""),
    ("user", "PGUSER"),
    ("statement_timeout", ""),
];

fn split_port(address: &str) -> Option<(&str, &str)> {
    let Some(rest) = address.strip_prefix('[') else {
        return Some(address.split_once(':').unwrap_or((address, "")));
    };
    let (host, rest) = rest.split_once(']')?;
    Some((host, if rest.is_empty() { rest } else { rest.strip_prefix(':')? }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(url: &str, variables: &[(&str, &str)]) -> String {
        let find = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
        let options = Conninfo::parse(url).unwrap().or_variables(&find);
        let pairs = options.0.keys().map(|key| format!("{key}={}", options.get(key).unwrap()));
        pairs.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_url_is_read_as_libpq_reads_it() {
        for (url, options) in [
            ("postgresql://", ""),
            (
                "postgres://me:a%40b?c@[::1]:5,b/w",
                "dbname=w host=::1,b password=a@b?c port=5, user=me",
            ),
            ("postgres://%2Frun%2Fpg/w?user=me@corp", "dbname=w host=/run/pg user=me@corp"),
            ("postgres://a/w?host=b&dbname=x&ssl=true", "dbname=x host=b sslmode=require"),
            ("postgres://:6?options=-c%20a=b+c", "options=-c a=b+c port=6"),
        ] {
            assert_eq!(read(url, &[]), options);
        }
    }

    #[test]
    fn a_variable_gives_only_what_the_url_lacks() {
        let variables =
            [("PGHOST", "b"), ("PGPORT", "6\n"), ("PGSSLMODE", "require"), ("PGUSER", "")];
        assert_eq!(read("postgres://a?sslmode=", &variables), "host=a port=6 sslmode=require");
    }

    #[test]
    fn no_part_of_a_password_reaches_a_message() {
        let marks = ["", "@", "/", "?", "&", "=", ":", ",", "%", "[", "]", " ", "#"];
        for password in
            marks.iter().flat_map(|a| marks.map(|b| format!("hunter{a}hunter{b}hunter")))
        {
            for url in [
                format!("postgres://me:{password}@db/world"),
                format!("postgres://me@db/world?password={password}"),
            ] {
                let shown = match Conninfo::parse(&url) {
                    // A port that is no number is refused, and not shown.
                    Ok(options) if options.get("port").is_some() => continue,
                    Ok(options) => {
                        ["host", "user", "dbname"].map(|it| options.get(it).unwrap()).concat()
                    }
                    Err(cause) => cause,
                };
                assert!(!shown.contains("hunter"), "{url}: {shown}");
            }
        }
    }
}
