//! Holds a new past to what the old one has released: its posts and calls, the mail that it read,
//! and the entities that it gave to the store.

use std::{collections::BTreeMap, sync::Arc};

use gamegrid_world::{
    EntityId, Game, Key, Reference, digest,
    entity::{Entity, EntityRecord},
    journal::{Item, Mail, Offer},
    output::{Output, OutputKind},
    reference::ReferenceError,
    step::Model,
};

use crate::TickRecord;

#[derive(Default)]
pub(super) struct Released {
    mailboxes: BTreeMap<EntityId, Mailbox>,
    /// For each post or call: how often it was released, less how often the new past made it.
    balance: BTreeMap<u64, i64>,
}

#[derive(Default)]
struct Mailbox {
    /// All that the journal has offered.
    letters: BTreeMap<u64, Mail>,
    read_through: u64,
}

impl Released {
    /// Takes in the mail that a released tick offered and read.
    pub fn note_mail(&mut self, record: &TickRecord) {
        for journal in record.zones.iter().map(|zone| &zone.journal) {
            let offered = journal.offers.iter().filter_map(|offer| match &offer.item {
                Item::Mail(mail) => Some((offer.to, mail)),
                _ => None,
            });
            let arrivals = journal.arrivals.iter();
            let brought = arrivals.flat_map(|each| each.mail.iter().map(|mail| (each.id, mail)));
            for (to, mail) in offered.chain(brought) {
                self.mailboxes.entry(to).or_default().letters.insert(mail.seq, mail.clone());
            }
        }
        for output in stored_outputs(record) {
            if let OutputKind::Read { through, .. } = output.kind {
                self.mailboxes.entry(output.from).or_default().read_through = through;
            }
        }
    }

    /// Offers each entity just the letters that the old past has read by the end of this tick.
    pub fn offer_read_mail<G: Game>(&self, record: &mut TickRecord, world: &Reference<G>) {
        for zone in &mut record.zones {
            zone.journal.offers.retain(|offer| !matches!(offer.item, Item::Mail(_)));
        }
        let owed = self.owed(world).flat_map(|(to, _, letters)| {
            letters.into_iter().map(move |mail| Offer { to, item: Item::Mail(mail) })
        });
        if let Some(zone) = record.zones.first_mut() {
            zone.journal.offers.extend(owed);
        }
    }

    /// The letters that the old past has read, and the new one has not.
    pub fn unread<G: Game>(&self, world: &Reference<G>) -> Vec<(Key, Vec<Mail>)> {
        self.owed(world).map(|(_, key, letters)| (key.clone(), letters)).collect()
    }

    pub fn compare_effects(&mut self, record: &TickRecord, replayed: &[Output]) {
        let stored = stored_outputs(record).map(|output| (output, 1));
        for (output, change) in stored.chain(replayed.iter().map(|output| (output, -1))) {
            if let Some(effect) = effect(output) {
                *self.balance.entry(effect).or_default() += change;
            }
        }
    }

    /// Whether an output after the released tick is one that the old past made sooner.
    pub fn repeats(&mut self, output: &Output) -> bool {
        let balance = effect(output).and_then(|effect| self.balance.get_mut(&effect));
        balance.filter(|balance| **balance > 0).map(|balance| *balance -= 1).is_some()
    }

    /// How many posts and calls only the old past made, and how many only the new.
    pub fn unmatched(&self) -> (u64, u64) {
        let sum = |sign: i64| self.balance.values().map(|each| (each * sign).max(0) as u64).sum();
        (sum(1), sum(-1))
    }

    fn owed<'a, G: Game>(
        &'a self,
        world: &'a Reference<G>,
    ) -> impl Iterator<Item = (EntityId, &'a Key, Vec<Mail>)> {
        self.mailboxes.iter().filter_map(|(&id, mailbox)| {
            let keyed = world.entity(id)?.keyed.as_deref()?;
            let letters = mailbox.letters.range(keyed.mail_seq + 1..).map(|(_, mail)| mail);
            let letters = letters.take_while(|mail| mail.seq <= mailbox.read_through);
            let letters: Vec<_> = letters.cloned().collect();
            (!letters.is_empty()).then_some((id, &keyed.key, letters))
        })
    }
}

/// Makes just those entities leave the world in a released tick that did so in the old past.
/// `before` has the keyed entities at the start of that tick, in the order of their ids.
pub(super) fn keep_departures<G: Game>(
    model: &Arc<Model<G>>,
    world: &mut Reference<G>,
    before: &[Entity<G>],
    record: &TickRecord,
    replayed: &[Output],
) -> Result<(), ReferenceError> {
    let departs = |output: &&Output| {
        use OutputKind::{Despawned, Parked, SetAside};
        matches!(output.kind, Parked { .. } | Despawned { .. } | SetAside { .. })
    };
    let gone: Vec<_> = stored_outputs(record).filter(departs).map(|output| output.from).collect();
    let stays = |output: &Output| {
        let (pos, state, keyed) = match output.kind.clone() {
            OutputKind::Parked { keyed, pos, state, .. } => (pos, state, Some(keyed)),
            OutputKind::SetAside { keyed, pos, state, .. } => (pos, state, keyed),
            OutputKind::Despawned { keyed } => {
                let last = &before[before.binary_search_by_key(&output.from, |it| it.id).ok()?];
                (last.pos, model.stored(&last.state), Some(keyed))
            }
            _ => return None,
        };
        Some(EntityRecord::arriving(output.from, pos, state, keyed))
    };
    let kept: Vec<_> =
        replayed.iter().filter(|it| !gone.contains(&it.from)).filter_map(stays).collect();
    if !kept.is_empty() || gone.iter().any(|&id| world.entity(id).is_some()) {
        let mut snapshot = world.snapshot();
        snapshot.entities.retain(|entity| !gone.contains(&entity.id));
        snapshot.entities.extend(kept);
        *world = Reference::new(model.clone(), world.tick(), &snapshot)?;
    }
    Ok(())
}

fn stored_outputs(record: &TickRecord) -> impl Iterator<Item = &Output> {
    record.zones.iter().filter_map(|zone| zone.committed.as_ref()).flat_map(|each| &each.outputs)
}

/// Stands for a post or a call, whatever its tick.
fn effect(output: &Output) -> Option<u64> {
    match &output.kind {
        OutputKind::Post { .. } => Some(digest::of(&(output.from, &output.kind))),
        OutputKind::Call { key, service, payload, .. } => {
            Some(digest::of(&(key, service, payload)))
        }
        _ => None,
    }
}
