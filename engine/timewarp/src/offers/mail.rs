//! The letters of the store's last answer, which are offered a tick's worth at a time.

use gamegrid_contract::append::LETTERS_PER_TICK;
use gamegrid_world::{
    EntityId, Game,
    journal::{Item, Mail, Offer},
};

use super::owned_keyed;
use crate::timeline::Timeline;

#[derive(Default)]
pub struct Mailboxes {
    pub fetched: Vec<(EntityId, Vec<Mail>)>,
}

impl Mailboxes {
    pub fn place<G: Game>(&self, timeline: &mut Timeline<G>) {
        let head = timeline.head();
        for &(to, ref mail) in &self.fetched {
            let Some(keyed) = owned_keyed(timeline, to, head) else { continue };
            let unread = &mail[mail.partition_point(|mail| mail.seq <= keyed.mail_seq)..];
            // After a rollback, the entity may need earlier letters than the answer has.
            let in_turn = unread.iter().zip(keyed.mail_seq + 1..).take(LETTERS_PER_TICK);
            let (next, later) =
                unread.split_at(in_turn.take_while(|(mail, seq)| mail.seq == *seq).count());
            let early = later.iter().filter(|mail| mail.letter.is_news_to(keyed));
            for mail in next.iter().chain(early).cloned().collect::<Vec<_>>() {
                timeline.offer(head, Offer { to, item: Item::Mail(mail) });
            }
        }
    }

    /// For the next append, so that its answer goes on from there.
    pub fn read_marks<G: Game>(&self, timeline: &Timeline<G>) -> Vec<(EntityId, u64)> {
        let mark = |id| Some((id, owned_keyed(timeline, id, timeline.head())?.mail_seq));
        self.fetched.iter().filter_map(|(id, _)| mark(*id)).collect()
    }
}
