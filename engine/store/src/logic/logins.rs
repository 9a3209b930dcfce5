//! Logins, and the letters that tell an entity of them.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::{
    control::Build,
    incident::RESERVED_KEY,
    layout::MemberId,
    login::{Attempt, LoginAnswer, LoginEnd, LoginRequest, ResumeSecret},
};
use gamegrid_world::{Key, journal::Letter};
use subtle::ConstantTimeEq;

use super::writer::WorldWriter;
use crate::{
    KeyStatus, SetAside,
    error::{Error, Result},
    rows::{KeyRow, Login, NEVER},
    table::Table,
    tx::{Lock, Tx},
};

pub(super) fn answer(
    writer: &mut WorldWriter<'_>,
    gateway: MemberId,
    requests: &[LoginRequest],
) -> Result<Vec<LoginAnswer>> {
    if gateway.0 > NEVER {
        return Err(Error::Invalid(format!("the gateway's id {} is not below 2^63", gateway.0)));
    }
    writer.load(requests.iter().map(LoginRequest::key))?;
    let reserved = boot_keys(writer.tx, requests)?;
    let answer = |request: &LoginRequest| match request {
        LoginRequest::Login { key, .. } if reserved.contains(key) => {
            Ok(LoginAnswer::Ended(LoginEnd::Refused(RESERVED_KEY.into())))
        }
        LoginRequest::Login { key, claims, secret, attempt } => {
            log_in(writer, gateway, key, claims, secret, *attempt)
        }
        LoginRequest::Resume { key, secret } => resume(writer, gateway, key, secret),
        LoginRequest::Logout { key, connection } => {
            if let LoginAnswer::Held { .. } = standing(writer.peek(key)?, *connection) {
                writer.end_login(key, LoginEnd::Left)?;
            }
            Ok(standing(writer.peek(key)?, *connection))
        }
        LoginRequest::Check { key, connection } => Ok(standing(writer.peek(key)?, *connection)),
    };
    requests.iter().map(answer).collect()
}

/// Answers requests that are all checks, without a lock.
pub(super) fn check(tx: &mut dyn Tx, requests: &[LoginRequest]) -> Result<Vec<LoginAnswer>> {
    let rows = tx.keys(&requests.iter().map(LoginRequest::key).collect::<Vec<_>>(), Lock::None)?;
    let rows: BTreeMap<_, _> = rows.iter().map(|row| (row.key(), row)).collect();
    let answer = |request: &LoginRequest| match request {
        LoginRequest::Check { key, connection } => {
            Some(standing(rows.get(key).copied(), *connection))
        }
        _ => None,
    };
    Ok(requests.iter().filter_map(answer).collect())
}

pub(super) fn reap(writer: &mut WorldWriter<'_>, gateway: MemberId) -> Result<()> {
    let keys: Vec<Key> = writer.tx.read_all(Table::Logins.majors(gateway.0..=gateway.0))?;
    writer.load(&keys)?;
    keys.iter().try_for_each(|key| writer.end_login(key, LoginEnd::Left).map(drop))?;
    // A key that lost its row has forgotten its login.
    writer.tx.delete(Table::Logins.majors(gateway.0..=gateway.0))
}

/// Has a boot key created, unless it was before, and ends a login that came before it was reserved.
pub(super) fn boot(writer: &mut WorldWriter<'_>, key: &Key) -> Result<()> {
    match writer.peek(key)? {
        None => {}
        // The login's letters are unread, and the game must never see them.
        Some(row)
            if row.login.is_some() && row.status == KeyStatus::Stateless && row.generation == 0 =>
        {
            writer.refuse(key, RESERVED_KEY)?;
        }
        Some(_) => return writer.end_login(key, LoginEnd::Refused(RESERVED_KEY.into())).map(drop),
    }
    writer.post(key, Letter::Boot, None)
}

/// The gateways that hold a login, in order.
pub(super) fn gateways(tx: &mut dyn Tx) -> Result<Vec<MemberId>> {
    let (mut gateways, mut next) = (Vec::new(), 0);
    while let Some(record) = tx.scan(Table::Logins.majors(next..=NEVER), 1)?.pop() {
        gateways.push(MemberId(record.place.major));
        next = record.place.major + 1;
    }
    Ok(gateways)
}

/// A repeat of a login that is older than this many takes the key over again.
const MAX_REPLACED_SECRETS: usize = 8;
/// So does an abandoned attempt, once this many other clients have logged in as the key.
const MAX_CLIENTS: usize = 8;
const REPLACED: LoginAnswer = LoginAnswer::Ended(LoginEnd::Replaced);

/// Gateways do not know them, as a world can have too many for a directive. A resume needs no such
/// check: a start ends the logins of its boot keys.
fn boot_keys(tx: &mut dyn Tx, requests: &[LoginRequest]) -> Result<BTreeSet<Key>> {
    if !requests.iter().any(|request| matches!(request, LoginRequest::Login { .. })) {
        return Ok(BTreeSet::new());
    }
    let build: Option<Build> = tx.find(Table::Build.at(0, 0))?;
    Ok(build.into_iter().flat_map(|build| build.rules.boot_keys).collect())
}

fn log_in(
    writer: &mut WorldWriter<'_>,
    gateway: MemberId,
    key: &Key,
    claims: &str,
    secret: &ResumeSecret,
    attempt: Option<Attempt>,
) -> Result<LoginAnswer> {
    let (mut last_connection, mut replaced, mut attempts) =
        (0, Vec::new(), Vec::from_iter(attempt));
    if let Some(row) = writer.peek(key)? {
        if row.status == KeyStatus::SetAside {
            let place = Table::SetAside.of(row.id);
            let SetAside { reason, .. } =
                writer.tx.require(place).map_err(|error| error.of(key))?;
            return Ok(LoginAnswer::Ended(LoginEnd::Refused(reason)));
        }
        if let Some(last) = &row.login {
            if last.secret == *secret {
                return Ok(standing(Some(row), last.login));
            } else if last.replaced.contains(secret) {
                return Ok(REPLACED);
            }
            for known in &last.attempts {
                match attempt.filter(|attempt| attempt.client == known.client) {
                    Some(attempt) if attempt.number < known.number => return Ok(REPLACED),
                    Some(_) => {}
                    None => attempts.push(*known),
                }
            }
            attempts.truncate(MAX_CLIENTS);
            last_connection = last.connection;
            replaced.push(last.secret);
            replaced.extend(last.replaced.iter().take(MAX_REPLACED_SECRETS - 1));
        }
    }
    let login = writer.world.fence_after(last_connection);
    let held = Login {
        login,
        connection: login,
        gateway,
        secret: *secret,
        replaced,
        attempts,
        end: None,
        letter_seq: 0,
    };
    hold(writer, key, held, Letter::Joined { login, claims: claims.into() })
}

fn resume(
    writer: &mut WorldWriter<'_>,
    gateway: MemberId,
    key: &Key,
    secret: &ResumeSecret,
) -> Result<LoginAnswer> {
    let last = writer.peek(key)?.and_then(|row| row.login.clone());
    let Some(last) = last.filter(|last| last.secret[..].ct_eq(secret).into()) else {
        return Ok(REPLACED);
    };
    if let Some(end) = last.end {
        return Ok(LoginAnswer::Ended(end));
    }
    let (login, connection) = (last.login, writer.world.fence_after(last.connection));
    hold(writer, key, Login { connection, gateway, ..last }, Letter::Resumed { login, connection })
}

fn hold(
    writer: &mut WorldWriter<'_>,
    key: &Key,
    held: Login,
    letter: Letter,
) -> Result<LoginAnswer> {
    writer.world.logins += 1;
    let answer = LoginAnswer::Held { login: held.login, connection: held.connection };
    let row = writer.row(key)?;
    let (number, before, gateway) = (row.number, row.gateway(), held.gateway);
    row.login = Some(held);
    if let Some(before) = before {
        writer.tx.delete(Table::Logins.at(before.0, number).region())?;
    }
    writer.tx.put(Table::Logins.at(gateway.0, number), key)?;
    writer.post(key, letter, None)?;
    Ok(answer)
}

fn standing(row: Option<&KeyRow>, connection: u64) -> LoginAnswer {
    match row.and_then(|row| row.login.as_ref()) {
        Some(last) if last.connection == connection => match &last.end {
            Some(end) => LoginAnswer::Ended(end.clone()),
            None => LoginAnswer::Held { login: last.login, connection },
        },
        _ => REPLACED,
    }
}
