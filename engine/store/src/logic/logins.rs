//! Logins, and the letters that tell an entity of them.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::{
    control::Build,
    incident::RESERVED_KEY,
    layout::MemberId,
    login::{Attempt, Ban, LoginAnswer, LoginEnd, LoginPolicy, LoginRequest, ResumeSecret},
};
use gamegrid_world::{Key, journal::Letter};
use subtle::ConstantTimeEq;

use super::{bans, lobby::Lobby, presence, writer::WorldWriter};
use crate::{
    KeyStatus, SetAside,
    error::{Error, Result},
    rows::{KeyRow, Login, NEVER, Presence, Queue, Stage, Waiter},
    table::Table,
    tx::{Lock, NO_LIMIT, Tx},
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
    // A gateway never repeats these once they are answered, so their loss must show in the marks.
    let is_last_word = |request: &&LoginRequest| {
        use LoginRequest::*;
        matches!(request, Logout { .. } | Withdraw { .. } | Presence { .. })
    };
    writer.world.logins += requests.iter().filter(is_last_word).count() as u64;
    let reserved = boot_keys(writer.tx, requests)?;
    let new = requests.iter().filter_map(|request| match request {
        LoginRequest::Login { key, attempt, .. } => Some((key, *attempt)),
        _ => None,
    });
    let new: Vec<_> = new.collect();
    let bans = bans::in_force(writer, &new.iter().map(|(key, _)| *key).collect::<Vec<_>>())?;
    Lobby::run(writer, |lobby| {
        lobby.fetch(&new)?;
        let answer = |request: &LoginRequest| match request {
            LoginRequest::Login { key, .. } if reserved.contains(key) => {
                Ok(LoginAnswer::Ended(LoginEnd::Refused(RESERVED_KEY.into())))
            }
            request => answer_one(lobby, gateway, request, bans.get(request.key())),
        };
        let answers = requests.iter().map(answer).collect::<Result<_>>()?;
        lobby.advance().map(|()| answers)
    })
}

fn answer_one(
    lobby: &mut Lobby<'_, '_>,
    gateway: MemberId,
    request: &LoginRequest,
    ban: Option<&Ban>,
) -> Result<LoginAnswer> {
    let (key, writer) = (request.key(), &mut *lobby.writer);
    match *request {
        LoginRequest::Login { ref claims, secret, attempt, .. } => {
            let (key, claims, stage) = (key.clone(), claims.clone(), Stage::New);
            let (replaced, others) = Default::default();
            let new = Waiter { key, claims, secret, attempt, gateway, replaced, others, stage };
            if let Some(ban) = ban {
                return lobby.refuse(new, LoginEnd::Banned(ban.clone()));
            }
            match prior_answer(writer, &new)? {
                Some(LoginAnswer::Ended(end @ LoginEnd::Refused(_))) => lobby.refuse(new, end),
                Some(answer) => Ok(answer),
                None => lobby.apply(new),
            }
        }
        LoginRequest::Resume { secret, connection, is_move, .. } => {
            resume(writer, gateway, key, (&secret, connection), is_move)
        }
        LoginRequest::Logout { connection, .. } => {
            if let LoginAnswer::Held { .. } = standing(writer.peek(key)?, connection) {
                writer.end_login(key, LoginEnd::Left)?;
            }
            Ok(standing(writer.peek(key)?, connection))
        }
        LoginRequest::Check { connection, .. } => Ok(standing(writer.peek(key)?, connection)),
        LoginRequest::Presence { connection, changes, .. } => {
            presence::report(writer, key, connection, changes)?;
            Ok(standing(writer.peek(key)?, connection))
        }
        LoginRequest::Withdraw { secret, .. } => {
            // If its turn has just come, nobody has its resume token.
            let login = writer.peek(key)?.and_then(|row| row.login.as_ref());
            if login.is_some_and(|login| login.secret == secret) {
                writer.end_login(key, LoginEnd::Left)?;
            }
            lobby.withdraw(key, &secret).map(|()| LoginAnswer::Ended(LoginEnd::Left))
        }
    }
}

pub(super) fn set_policy(writer: &mut WorldWriter<'_>, policy: &LoginPolicy) -> Result<()> {
    let before = std::mem::replace(&mut writer.world.policy, policy.clone()).silent_gateways;
    let now = &policy.silent_gateways;
    for &gateway in before.iter().filter(|it| !now.contains(it)) {
        presence::of_gateway(writer, gateway, false)?;
    }
    for &gateway in now.iter().filter(|it| !before.contains(it)) {
        presence::of_gateway(writer, gateway, true)?;
        Lobby::run(writer, |lobby| lobby.lose_gateway(gateway))?;
    }
    recount(writer)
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
    writer.tx.delete(Table::Logins.majors(gateway.0..=gateway.0))?;
    Lobby::run(writer, |lobby| lobby.lose_gateway(gateway))?;
    recount(writer)
}

/// Mends the count of players, which a damaged row can have put wrong. Only a limit needs it.
fn recount(writer: &mut WorldWriter<'_>) -> Result<()> {
    if writer.world.policy.max_players.is_some() {
        writer.world.players = writer.tx.count(Table::Logins, NO_LIMIT)?;
    }
    Ok(())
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
pub(super) const MAX_REPLACED_SECRETS: usize = 8;
/// So does an abandoned attempt, once this many other clients have logged in as the key.
const MAX_CLIENTS: usize = 8;
/// A longer name is cut short in the key's row.
const MAX_NAME_BYTES: usize = 128;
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

/// What the key's row says to a login that is not new, or that cannot be had.
pub(super) fn prior_answer(
    writer: &mut WorldWriter<'_>,
    Waiter { key, secret, attempt, .. }: &Waiter,
) -> Result<Option<LoginAnswer>> {
    let Some(row) = writer.peek(key)? else { return Ok(None) };
    if row.is_erasing {
        return Ok(Some(LoginAnswer::Ended(LoginEnd::Denied(super::erasure::ERASED.into()))));
    }
    if row.status == KeyStatus::SetAside {
        let place = Table::SetAside.of(row.id);
        let SetAside { reason, .. } = writer.tx.require(place).map_err(|error| error.of(key))?;
        return Ok(Some(LoginAnswer::Ended(LoginEnd::Refused(reason))));
    }
    let Some(last) = &row.login else { return Ok(None) };
    if last.secret == *secret {
        return Ok(Some(standing(Some(row), last.login)));
    }
    Ok((last.replaced.contains(secret) || is_abandoned(*attempt, &last.attempts))
        .then_some(REPLACED))
}

/// Whether its client is known to have made a later one.
pub(super) fn is_abandoned<'a>(
    attempt: Option<Attempt>,
    known: impl IntoIterator<Item = &'a Attempt>,
) -> bool {
    attempt.is_some_and(|new| {
        known.into_iter().any(|it| it.client == new.client && it.number > new.number)
    })
}

/// Adds what is known of further clients, as far as there is room.
pub(super) fn remember(attempts: &mut Vec<Attempt>, earlier: impl IntoIterator<Item = Attempt>) {
    for attempt in earlier {
        match attempts.iter_mut().find(|known| known.client == attempt.client) {
            Some(known) => known.number = known.number.max(attempt.number),
            None => attempts.push(attempt),
        }
    }
    attempts.truncate(MAX_CLIENTS);
}

pub(super) fn log_in(writer: &mut WorldWriter<'_>, new: Waiter) -> Result<LoginAnswer> {
    let Waiter { key, claims, secret, attempt, gateway, mut replaced, others, .. } = new;
    let (mut last_connection, mut attempts) =
        (writer.world.erased.connection, Vec::from_iter(attempt));
    remember(&mut attempts, others);
    if let Some(last) = writer.peek(&key)?.and_then(|row| row.login.as_ref()) {
        remember(&mut attempts, last.attempts.iter().copied());
        last_connection = last.connection;
        replaced.insert(0, last.secret);
        replaced.extend(&last.replaced);
        replaced.truncate(MAX_REPLACED_SECRETS);
    }
    // A row that was made anew has forgotten its logins, and its entity takes none but a later one.
    let known = writer.peek(&key)?.map_or(0, |row| row.keyed.connection);
    let login = writer.world.fence_after(last_connection.max(known));
    let held = Login {
        login,
        connection: login,
        gateway,
        secret,
        replaced,
        attempts,
        end: None,
        letter_seq: 0,
        joined_seq: 0,
        presence: Presence::default(),
        name: name_in(&claims),
        seen_unix_ms: Some(writer.unix_ms),
    };
    hold(writer, &key, held, Letter::Joined { login, claims })
}

fn name_in(claims: &str) -> Option<String> {
    let claims: serde_json::Value = serde_json::from_str(claims).ok()?;
    let name = claims.get("name")?.as_str().filter(|name| !name.is_empty())?;
    Some(name[..name.floor_char_boundary(MAX_NAME_BYTES)].into())
}

fn resume(
    writer: &mut WorldWriter<'_>,
    gateway: MemberId,
    key: &Key,
    (secret, had): (&ResumeSecret, u64),
    is_move: bool,
) -> Result<LoginAnswer> {
    const LOST: LoginAnswer = LoginAnswer::Ended(LoginEnd::Left);
    let is_it = |known: &ResumeSecret| bool::from(known[..].ct_eq(secret));
    let last = writer.peek(key)?.and_then(|row| row.login.clone());
    let was_replaced = last.as_ref().is_some_and(|last| last.replaced.iter().any(is_it));
    let Some(last) = last.filter(|last| is_it(&last.secret)) else {
        // A login of an earlier epoch may have been lost with the store's last writes. Whoever has
        // none of the key's secrets must learn nothing of it here.
        return Ok(if had < writer.world.epoch.number && !was_replaced { LOST } else { REPLACED });
    };
    // A store that has gone back can let the same request in again, as a login that has no inputs yet.
    if last.login > had {
        return Ok(LOST);
    }
    if let Some(end) = last.end {
        return Ok(LoginAnswer::Ended(end));
    }
    let (login, connection) = (last.login, writer.world.fence_after(last.connection));
    let letter = if is_move && !last.presence.is_away() {
        Letter::Moved { login, connection }
    } else {
        presence::before_resume(writer, key)?;
        Letter::Resumed { login, connection }
    };
    let held = Login { connection, gateway, presence: Presence::default(), ..last };
    hold(writer, key, held, letter)
}

fn hold(
    writer: &mut WorldWriter<'_>,
    key: &Key,
    held: Login,
    letter: Letter,
) -> Result<LoginAnswer> {
    writer.world.logins += 1;
    let row = writer.row(key)?;
    let (number, before, gateway) = (row.number, row.gateway(), held.gateway);
    let connection = held.connection;
    row.login = Some(held);
    let answer = standing(Some(row), connection);
    match before {
        Some(before) => writer.tx.delete(Table::Logins.at(before.0, number).region())?,
        None => writer.world.players += 1,
    }
    writer.tx.put(Table::Logins.at(gateway.0, number), key)?;
    writer.post(key, letter, None)?;
    Ok(answer)
}

fn standing(row: Option<&KeyRow>, connection: u64) -> LoginAnswer {
    match row.and_then(|row| Some((row, row.login.as_ref()?))) {
        Some((row, last)) if last.connection == connection => match &last.end {
            Some(end) => LoginAnswer::Ended(end.clone()),
            None => {
                let is_known = !matches!(row.queue(), Some(Queue::Unborn | Queue::DueAboard));
                let address = is_known.then_some(row.pos);
                LoginAnswer::Held { login: last.login, connection, address }
            }
        },
        _ => REPLACED,
    }
}
