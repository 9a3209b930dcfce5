//! Set-aside entities and undeliverable mail, as operators see and settle them.

use gamegrid_proto::admin::v1::{ListFailuresResponse, SetAsideEntity, UndeliverableLetter};
use gamegrid_store::{Command, Error, OperatorStore, SetAside, Undeliverable};
use gamegrid_world::{EntityId, Key, difference::stored_json, journal::Letter};
use serde_json::json;
use tonic::Status;

use super::access::parse_id;

/// An entity goes by its id, and a letter by its number. Lists have the entities first.
#[derive(Clone, Copy)]
pub(super) enum FailureId {
    Entity(EntityId),
    Letter(u64),
}

impl FailureId {
    pub fn parse(text: &str) -> Result<Self, Status> {
        let letter = || text.parse().ok().map(Self::Letter);
        parse_id(text).map(Self::Entity).or_else(letter).ok_or_else(|| {
            Status::invalid_argument(format!(
                "{text:?} is no entity's id and no letter's number\nhelp: `admin failures` lists them"
            ))
        })
    }

    pub fn retry(self, without_letter: bool) -> Command {
        match self {
            Self::Entity(id) if without_letter => Command::RetryWithoutLetter(id),
            Self::Entity(id) => Command::RetryEntity(id),
            Self::Letter(id) => Command::RetryLetter(id),
        }
    }

    pub fn discard(self) -> Command {
        match self {
            Self::Entity(id) => Command::DiscardEntity(id),
            Self::Letter(id) => Command::DiscardLetter(id),
        }
    }
}

pub(super) fn list(
    store: &dyn OperatorStore,
    after: Option<FailureId>,
) -> Result<ListFailuresResponse, Error> {
    let (entities, after_letter) = match after {
        None => (store.set_aside(None, PAGE)?, 0),
        Some(FailureId::Entity(id)) => (store.set_aside(Some(id), PAGE)?, 0),
        Some(FailureId::Letter(id)) => (Vec::new(), id),
    };
    let letters = match PAGE - entities.len() {
        0 => Vec::new(),
        room => store.undeliverable(after_letter, room)?,
    };
    let set_aside: Vec<_> = entities.into_iter().map(entity).collect();
    let undeliverable: Vec<_> = letters.into_iter().map(letter).collect();
    let mut ids = set_aside.iter().map(|it| &it.id).chain(undeliverable.iter().map(|it| &it.id));
    let next_page = ids.nth(PAGE - 1).cloned();
    Ok(ListFailuresResponse { set_aside, undeliverable, next_page })
}

const PAGE: usize = 100;
/// It keeps a page well under the 4 MiB that gRPC clients accept.
const MAX_SHOWN_CHARS: usize = 1_000;

fn entity(SetAside { id, key, tick, reason, letter, .. }: SetAside) -> SetAsideEntity {
    let incident = incident(key.as_ref(), &reason);
    let key = key.as_ref().map(Key::to_string);
    SetAsideEntity { id: id.to_string(), key, tick, reason: shorten(&reason), incident, letter }
}

fn letter(Undeliverable { id, key, mail, reason }: Undeliverable) -> UndeliverableLetter {
    let contents = match mail.as_ref().map(|mail| &mail.letter) {
        Some(Letter::Post { from, msg }) => json!({ "from": from, "msg": stored_json(msg) }),
        Some(Letter::Put(edit)) => {
            json!({ "put": edit.state.as_ref().map(stored_json), "pos": edit.pos })
        }
        other => json!(other),
    };
    UndeliverableLetter {
        id: id.to_string(),
        key: key.as_ref().map(Key::to_string).unwrap_or_default(),
        unix_ms: mail.map_or(0, |mail| mail.unix_ms),
        contents: shorten(&contents.to_string()),
        reason: shorten(&reason),
        incident: incident(key.as_ref(), &reason),
    }
}

fn incident(key: Option<&Key>, reason: &str) -> Option<String> {
    Some(gamegrid_contract::incident::Incident::of(key?, reason)?.to_string())
}

fn shorten(text: &str) -> String {
    text.chars().take(MAX_SHOWN_CHARS).collect()
}
