//! `admin list` and `admin export`.

use gamegrid_link::unix_ms;
use gamegrid_proto::admin::v1::{
    ExportRequest, ExportResponse, KeySummary, ListKeysRequest, ListKeysResponse,
};
use gamegrid_store::{KeyInfo, KeyPage, KeyQuery, KeyStatus, MAX_PAGE};
use gamegrid_world::{Key, collections::Map};
use serde_json::Value;
use tonic::Status;

use super::{
    access::{Access, parse_key},
    entities::{STATUSES, position, status_name},
};

const DEFAULT_PAGE: usize = 100;
/// With the largest states that is 32 MiB in the coordinator.
const EXPORT_PAGE: usize = 500;
/// A page ends with the entity that passes this, well under the 4 MiB that gRPC clients accept.
const MAX_PAGE_BYTES: usize = 2 << 20;
/// How deep in a state a name is looked for. An enum of kinds takes one level.
pub(super) const NAME_DEPTH: usize = 3;

pub(super) async fn list(
    access: &Access,
    request: ListKeysRequest,
) -> Result<ListKeysResponse, Status> {
    let ListKeysRequest { prefix, status, page, limit, name, away_millis } = request;
    let limit = if limit == 0 { DEFAULT_PAGE } else { MAX_PAGE.min(limit as usize) };
    let query = KeyQuery {
        prefix,
        after: page.as_deref().map(parse_key).transpose()?,
        status: status.as_deref().map(parse_status).transpose()?,
        away_since_unix_ms: away_millis.map(|millis| unix_ms().saturating_sub(millis)),
        limit: if name.is_some() { EXPORT_PAGE } else { limit },
        with_states: name.is_some(),
    };
    let KeyPage { tick, keys, mut next } = access.store(move |it| it.list_keys(&query)).await?;
    let mut found: Vec<_> = keys.iter().map(summary).collect();
    if let Some(wanted) = name.map(|name| name.to_lowercase()) {
        let players = keys.into_iter().filter(|(_, info)| info.state.is_some() || is_player(info));
        let entities = access.entities(tick, &players.collect::<Vec<_>>()).await?;
        let named = entities.into_iter().filter_map(|entity| {
            let state = serde_json::from_str(&entity.state_json).ok()?;
            Some((entity.key?, name_in(&state, NAME_DEPTH)?.to_owned()))
        });
        let mut named: Map<_, _> = named.collect();
        found.retain_mut(|it| {
            let in_state = named.remove(&it.key);
            let names = [Some(&it.key), in_state.as_ref(), it.name.as_ref()];
            let is_wanted =
                names.iter().flatten().any(|name| name.to_lowercase().contains(&wanted));
            it.name = in_state.or(it.name.take());
            is_wanted
        });
    }
    if found.len() > limit {
        found.truncate(limit);
        next = found.last().map(|last| parse_key(&last.key)).transpose()?;
    }
    Ok(ListKeysResponse { keys: found, next_page: next.map(|key| key.to_string()), tick })
}

pub(super) async fn export(
    access: &Access,
    ExportRequest { prefix, page }: ExportRequest,
) -> Result<ExportResponse, Status> {
    let after = page.as_deref().map(parse_key).transpose()?;
    let query =
        KeyQuery { prefix, after, limit: EXPORT_PAGE, with_states: true, ..KeyQuery::default() };
    let KeyPage { tick, keys, next } = access.store(move |store| store.list_keys(&query)).await?;
    let (mut entities, mut bytes) = (Vec::new(), 0);
    for entity in access.entities(tick, &keys).await? {
        bytes += entity.state_json.len();
        entities.push(entity);
        if bytes > MAX_PAGE_BYTES {
            let next_page = entities.last().and_then(|last| last.key.clone());
            return Ok(ExportResponse { entities, next_page });
        }
    }
    Ok(ExportResponse { entities, next_page: next.map(|key| key.to_string()) })
}

/// The shallowest text in a field called `name`, `nickname`, `display_name` or the like.
pub(super) fn name_in(state: &Value, depth: usize) -> Option<&str> {
    let fields = state.as_object().filter(|_| depth > 0)?;
    let mut names = fields.iter().filter(|(field, _)| {
        let field = field.to_lowercase();
        field.ends_with("name") || field == "nick"
    });
    let own = fields.get("name").and_then(Value::as_str);
    let own = own.or_else(|| names.find_map(|(_, value)| value.as_str()));
    let deeper = || fields.values().find_map(|value| name_in(value, depth - 1));
    own.filter(|name| !name.is_empty()).or_else(deeper)
}

fn is_player(info: &KeyInfo) -> bool {
    info.gateway.is_some() || info.seen_unix_ms.is_some()
}

pub(super) fn summary((key, info): &(Key, KeyInfo)) -> KeySummary {
    KeySummary {
        key: key.to_string(),
        status: status_name(info.status),
        id: key.id().to_string(),
        name: info.name.clone(),
        online: info.gateway.is_some(),
        seen_unix_ms: info.seen_unix_ms,
        unread: info.unread,
        pos: (info.status != KeyStatus::Stateless).then(|| position(info.pos)),
    }
}

fn parse_status(text: &str) -> Result<KeyStatus, Status> {
    STATUSES.iter().find(|it| it.1 == text).map(|it| it.0).ok_or_else(|| {
        let known = STATUSES.map(|it| it.1).join(", ");
        Status::invalid_argument(format!("{text:?} is no status\nhelp: give one of {known}"))
    })
}
