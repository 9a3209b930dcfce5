//! A disk that damages rows of the running world, and an operator who sees to them.

use gamegrid_store::{Error, KeyStatus, OperatorStore};
use gamegrid_world::Key;

use crate::{
    chaos::{Chaos, NESTS, VAULTS, key},
    cluster::Cluster,
};

/// Damages a row that a zone is about to need. No coin is lost, as the operator has a backup.
pub fn damage_a_row(cluster: &mut Cluster<Chaos>) -> Result<(), String> {
    let store = cluster.store.clone();
    let failed = |error: Error| format!("a damaged row could not be dealt with: {error}");
    let keys = (0..VAULTS).map(|n| key("vault", n)).chain((0..NESTS).map(|n| key("nest", n)));
    let status = |key: &Key| store.key(key).ok().flatten().map(|info| info.status);
    let keys: Vec<_> = keys.filter(|key| status(key) != Some(KeyStatus::SetAside)).collect();
    let parked = keys.iter().find(|key| status(key) == Some(KeyStatus::Parked));
    let choice = cluster.random.range(0..3);
    let any = &keys[cluster.random.range(0..keys.len() as u64) as usize];
    let victim = parked.filter(|_| choice == 0).unwrap_or(any);

    store.send(victim, "wake up", cluster.unix_ms()).map_err(failed)?;
    let mut backup = None;
    let counted = if choice == 0 && parked.is_some() {
        backup = Some(store.damage_state(victim).map_err(failed)?);
        "damaged states set aside"
    } else if choice == 1 {
        store.damage_letter(victim).map_err(failed)?;
        "damaged letters set aside"
    } else {
        store.damage_key(victim);
        "damaged keys set aside"
    };
    let note = || {
        let letters = store.undeliverable(0, usize::MAX).unwrap_or_default();
        letters.into_iter().find(|it| it.mail.is_none() && it.key.as_ref() == Some(victim))
    };
    let is_set_aside = || {
        let entities = store.set_aside(None, usize::MAX).unwrap_or_default();
        entities.iter().any(|it| it.key.as_ref() == Some(victim))
    };
    cluster.run_until("a damaged row to be set aside", |_| note().is_some() || is_set_aside())?;
    cluster.tally.add(counted, 1);
    cluster.run_ticks(5)?;

    backup.map(|backup| store.put_back(backup)).transpose().map_err(failed)?;
    let settled = match note() {
        Some(note) => store.discard_undeliverable(note.id),
        None => store.retry_set_aside(victim.id()),
    };
    settled.map(drop).map_err(failed)
}
