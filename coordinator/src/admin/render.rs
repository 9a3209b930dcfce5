//! Answers as a person reads them in a terminal.

use std::time::{Duration, UNIX_EPOCH};

use gamegrid_proto::admin::v1::{Ban, KeySummary, Kind, Rewind, WorldValue};

use crate::{client::Failures, machine::Status};

/// The text of `admin status`, ending in a newline.
pub fn render_status(status: &Status) -> String {
    let Status { state, tick, gvt, resumed_from, players, entities, nodes_wanted, .. } = status;
    let totals = status.totals.unwrap_or_default();
    let mut lines = vec![
        format!("{} is {state}", status.game),
        format!("tick {tick}, committed through {gvt}, resumed from {resumed_from}"),
        format!("players {players}, entities {entities}, nodes wanted {nodes_wanted}"),
        format!("since the world began: splits {}, merges {}", totals.splits, totals.merges),
        format!(
            "since tick {resumed_from}: crossings {}, rollbacks {}, failovers {}, skipped ticks {}",
            totals.crossings, totals.rollbacks, totals.failovers, totals.skipped_ticks
        ),
    ];
    let Status { set_aside, undeliverable, .. } = status;
    let hint = if set_aside + undeliverable > 0 { ": see `admin failures`" } else { "" };
    lines.push(format!(
        "set-aside entities {set_aside}, undeliverable letters {undeliverable}{hint}"
    ));
    lines.push(format!("world {}, store {}", status.world_id, status.store_id));
    let since = status.updated_at.map(|tick| format!(" since tick {tick}")).unwrap_or_default();
    lines.push(format!("version {}, build {}{since}", status.version, status.build));
    let waiting = status.waiting_nodes;
    lines.extend((waiting > 0).then(|| format!("nodes of other builds {waiting}")));
    lines.extend(status.rewind.map(|Rewind { from_tick, to_tick, .. }| {
        format!("the store once went back in time, from tick {from_tick} to tick {to_tick}")
    }));
    let limit = |max| format!("at most {max} players, queued {}", status.queued);
    lines.extend(status.max_players.map(limit));
    lines.extend(status.logins_refused.iter().map(|why| format!("logins are refused: {why}")));
    if !status.holdups.is_empty() {
        lines.extend([String::new(), "Commit is held up:".into()]);
        lines.extend(status.holdups.iter().map(|holdup| format!("  {holdup}")));
    }

    let zones = status.zones.iter().map(|zone| {
        let rect = zone.rect.unwrap_or_default();
        [
            zone.id.to_string(),
            zone.node.clone(),
            format!("{}..{}", rect.x0, rect.x1),
            format!("{}..{}", rect.y0, rect.y1),
            zone.players.to_string(),
            zone.entities.to_string(),
            format!("{:.0}%", zone.load * 100.0),
        ]
    });
    lines.extend(table(["ZONE", "NODE", "X", "Y", "PLAYERS", "ENTITIES", "LOAD"], zones));
    let nodes = status.nodes.iter().map(|node| {
        let zones = status.zones.iter().filter(|zone| zone.node == node.name).count();
        let state = if node.drained {
            "drained"
        } else if node.draining {
            "draining"
        } else {
            "up"
        };
        [node.name.clone(), zones.to_string(), node.slots.to_string(), state.into()]
    });
    lines.extend(table(["NODE", "ZONES", "SLOTS", "STATE"], nodes));
    let gateways = status
        .gateways
        .iter()
        .map(|it| [it.name.clone(), it.clients.to_string(), it.regions.len().to_string()]);
    lines.extend(table(["GATEWAY", "CLIENTS", "REGIONS"], gateways));
    printable(&lines)
}

/// The text of `admin failures`, ending in a newline.
pub fn render_failures(Failures { set_aside, undeliverable, next_page }: &Failures) -> String {
    let (entities, letters) = (set_aside.len(), undeliverable.len());
    let mut lines = vec![format!("set-aside entities {entities}, undeliverable letters {letters}")];
    let entities = set_aside.iter().cloned();
    let entities = entities.map(|it| {
        [
            it.id,
            it.key.unwrap_or_default(),
            it.tick.to_string(),
            it.letter.map(|seq| seq.to_string()).unwrap_or_default(),
            it.incident.unwrap_or_default(),
            it.reason,
        ]
    });
    lines.extend(table(["ENTITY", "KEY", "TICK", "LETTER", "INCIDENT", "REASON"], entities));
    let letters = undeliverable
        .iter()
        .cloned()
        .map(|it| [it.id, it.key, it.incident.unwrap_or_default(), it.reason, it.contents]);
    lines.extend(table(["LETTER", "TO", "INCIDENT", "REASON", "CONTENTS"], letters));
    if let Some(page) = next_page {
        lines.extend([String::new(), format!("for more, add --after {page}")]);
    }
    printable(&lines)
}

/// The text of `admin top`, ending in a newline.
pub fn render_top(kinds: &[Kind]) -> String {
    let row = |it: &Kind| {
        let micros = it.step_seconds_per_second * 1e6 / it.steps_per_second;
        [
            it.kind.clone(),
            it.entities.to_string(),
            format!("{:.0}", it.steps_per_second),
            if micros.is_finite() { format!("{micros:.2}") } else { "-".into() },
            format!("{:.2}%", it.step_seconds_per_second * 100.0),
            it.state_bytes.checked_div(it.entities).map_or("-".into(), |each| each.to_string()),
            it.state_bytes.to_string(),
            format!("{:.0}", it.client_bytes_per_second),
        ]
    };
    let header =
        ["KIND", "ENTITIES", "STEPS/S", "µS/STEP", "CORE", "B/STATE", "STATE B", "CLIENT B/S"];
    let title = format!("kinds {}, sampled over about the last ten seconds", kinds.len());
    printable(&[vec![title], table(header, kinds.iter().map(row))].concat())
}

/// The text of `admin list`, ending in a newline.
pub fn render_keys(keys: &[KeySummary], next_page: Option<&str>) -> String {
    let row = |it: &KeySummary| {
        let seen = if it.online { Some("online".into()) } else { it.seen_unix_ms.map(render_time) };
        [
            it.key.clone(),
            it.status.clone(),
            it.pos.map(|pos| format!("{},{},{}", pos.x, pos.y, pos.layer)).unwrap_or_default(),
            it.unread.to_string(),
            seen.unwrap_or_default(),
            it.name.clone().unwrap_or_default(),
        ]
    };
    let mut lines = vec![format!("keys {}", keys.len())];
    lines.extend(table(["KEY", "STATUS", "POS", "UNREAD", "SEEN", "NAME"], keys.iter().map(row)));
    if let Some(key) = next_page {
        lines.extend([String::new(), format!("for more, add --after {key:?}")]);
    }
    printable(&lines)
}

/// The text of `admin bans`, ending in a newline.
pub fn render_bans(bans: &[Ban]) -> String {
    let row = |ban: &Ban| {
        let until = ban.until_unix_ms.map_or("for good".into(), render_time);
        [ban.key.clone(), until, ban.reason.clone()]
    };
    let rows = table(["KEY", "UNTIL", "REASON"], bans.iter().map(row));
    printable(&[vec![format!("bans {}", bans.len())], rows].concat())
}

/// The text of `admin values`, ending in a newline.
pub fn render_values(values: &[WorldValue]) -> String {
    let rows = table(["NAME", "VALUE"], values.iter().map(|it| [it.name.clone(), it.json.clone()]));
    printable(&[vec![format!("values {}", values.len())], rows].concat())
}

/// In RFC 3339.
pub fn render_time(unix_ms: u64) -> String {
    let time = UNIX_EPOCH + Duration::from_millis(unix_ms.min(super::bans::LATEST_UNIX_MS));
    humantime::format_rfc3339_seconds(time).to_string()
}

/// Texts come from members and players, and must not steer the terminal.
pub fn printable(lines: &[String]) -> String {
    lines.iter().map(|line| line.replace(char::is_control, "\u{fffd}") + "\n").collect()
}

/// A blank line and aligned columns, or nothing if there are no rows.
fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<_> = std::iter::once(header.map(String::from)).chain(rows).collect();
    if rows.len() == 1 {
        return Vec::new();
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
    });
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    });
    std::iter::once(String::new()).chain(lines).collect()
}
