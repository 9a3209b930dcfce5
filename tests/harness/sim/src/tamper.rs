//! Bugs that the simulation plants around the machines, to show that each of its checks can fail.

use gamegrid_contract::feed::Feed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tamper {
    /// Gateways are not told that an entity is hidden.
    LostLeave,
    /// Gateways are told of no change to a view.
    StaleView,
    LostPublication,
    DoubledPublication,
    /// The service keeps what it should send back.
    EmptyReply,
    /// No set-aside entity is retried.
    IdleOperator,
}

impl Tamper {
    pub(crate) fn feed(self, feed: &mut Feed) {
        let publications = &mut feed.published.publications;
        match self {
            Self::LostLeave => feed.hidden.clear(),
            Self::StaleView => {
                let players =
                    feed.shown.iter_mut().filter(|it| it.player.is_some_and(|it| it.input_seq > 0));
                players.filter(|_| feed.seq > 0).for_each(|shown| shown.view = None);
            }
            Self::LostPublication if feed.tick.is_multiple_of(10) => publications.clear(),
            Self::DoubledPublication => publications.extend(publications.last().cloned()),
            _ => {}
        }
    }
}
