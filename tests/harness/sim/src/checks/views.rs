//! Compares what clients see with the world.

use std::f64::consts::TAU;

use gamegrid_client::{EntityId, Position, Session};
use gamegrid_world::{Offset, Reference, Rules};

use crate::{chaos::Chaos, cluster::Cluster};

/// Returns how many entities the clients see, and how many of them from afar.
pub fn compare(cluster: &Cluster<Chaos>, world: &Reference<Chaos>) -> Result<[u64; 2], String> {
    let (mut seen, mut far) = (0, 0);
    for (client, session) in cluster.sessions().enumerate().filter(|(_, it)| it.ended().is_none()) {
        far += compare_one(session, world, cluster.worlds_model().rules())
            .map_err(|what| format!("the view of client {client} is not the world: {what}"))?;
        seen += session.view().len() as u64;
    }
    Ok([seen, far])
}

fn compare_one(session: &Session, world: &Reference<Chaos>, rules: &Rules) -> Result<u64, String> {
    let (view, own_id) = (session.view(), session.entity_id());
    let entities =
        || world.entities().map(|entity| (EntityId::from_bytes(entity.id.to_bytes()), entity));
    let (_, me) = entities().find(|(id, _)| Some(*id) == own_id).ok_or("its player is not live")?;
    if view.layer() != me.pos.layer {
        return Err(format!("it shows layer {}", view.layer()));
    }
    let (mut found, mut far) = (0, 0);
    for (id, entity) in entities().filter(|(_, entity)| entity.pos.layer == me.pos.layer) {
        let distance = f64::from(entity.pos.x - me.pos.x).hypot(f64::from(entity.pos.y - me.pos.y));
        let (radius, is_own) = (f64::from(entity.visibility().range(rules)), Some(id) == own_id);
        let Some(seen) = view.entity(id) else {
            if distance <= radius {
                return Err(format!("it lacks {id}"));
            }
            continue;
        };
        found += 1;
        far += u64::from(distance > f64::from(rules.view_radius) * 1.1);
        let carries =
            || view.entities().any(|it| it.attachment().is_some_and(|it| it.carrier == id));
        if distance > (radius * 1.05).ceil() && !carries() {
            return Err(format!("it has {id}, which is {distance} away"));
        }
        let transform = entity.transform();
        let attachment = transform.attachment.map(|it| {
            let Offset { x, y, z } = it.offset;
            (EntityId::from_bytes(it.carrier.to_bytes()), Position { x, y, z })
        });
        if seen.attachment().map(|it| (it.carrier, it.offset)) != attachment
            || (seen.heading() / TAU * 65_536.0).round() != f64::from(transform.heading.0)
        {
            let role = if carries() { "a carrier" } else { "no carrier" };
            return Err(format!(
                "it has {seen:?}, and not {transform:?}, of {role} at {distance} of {radius}"
            ));
        }
        let (at, tolerance) = match attachment {
            // Its offset is exact, and that of a carrier that has slipped is rounded.
            Some(_) => (seen.position(), rules.position_tolerance + 2),
            None => (seen.position(), if is_own { 0 } else { rules.position_tolerance }),
        };
        if at.x.abs_diff(entity.pos.x).max(at.y.abs_diff(entity.pos.y)) > tolerance {
            return Err(format!("it has {id} at {at:?}, and not at {:?}", entity.pos));
        }
        let parts =
            [Some((0, vec![entity.state.mood])), is_own.then(|| (1, entity.state.secret()))];
        if !seen
            .parts()
            .map(|(number, bytes)| (number, bytes.to_vec()))
            .eq(parts.into_iter().flatten())
        {
            return Err(format!("it has other parts of {id}"));
        }
    }
    match view.len() - found {
        0 => Ok(far),
        count => Err(format!("it has {count} entities that are not on its layer of the world")),
    }
}
