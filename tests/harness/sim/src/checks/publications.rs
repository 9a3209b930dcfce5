//! Compares what clients have heard with what `Reference` published.

use gamegrid_client::Event;
use gamegrid_contract::publication::Publication;
use gamegrid_world::{Tick, collections::Map};

use crate::{
    chaos::{Chaos, NEWS, operations::BOARD},
    cluster::Cluster,
};

/// What one login has heard, through all of its connections.
#[derive(Clone, Debug, Default)]
pub struct Inbox {
    pub client: usize,
    /// Of its first update.
    pub first_tick: Option<Tick>,
    pub payloads: Vec<Vec<u8>>,
    /// Those of the topic that retains them.
    board: Vec<Vec<u8>>,
    pub has_ended: bool,
    /// The cluster's count when its session began.
    pub login_purges: u64,
    /// How many it had heard at the time to which the store went back, if it did.
    pub before_loss: Option<usize>,
}

impl Inbox {
    pub fn new(client: usize, login_purges: u64) -> Self {
        Self { client, login_purges, ..Self::default() }
    }

    pub fn note(&mut self, event: &Event) {
        match event {
            Event::Tick(tick) => _ = self.first_tick.get_or_insert(*tick),
            Event::Published { topic, payload, .. } if topic == BOARD => {
                self.board.push(payload.clone());
            }
            Event::Published { payload, .. } => self.payloads.push(payload.clone()),
            Event::Closed(closed) => self.has_ended |= closed.retry_after.is_none(),
            Event::Expired { .. } => self.has_ended = true,
            _ => {}
        }
    }
}

/// Each login must have heard publications once and in the world's order. It must have all the
/// news from its first update on: through the last that it heard if it has ended, and otherwise to
/// the end. Returns how many were heard.
pub fn compare(cluster: &Cluster<Chaos>, published: &[Publication]) -> Result<u64, String> {
    let places: Map<&[u8], usize> =
        published.iter().enumerate().map(|(place, it)| (&it.payload[..], place)).collect();
    assert_eq!(places.len(), published.len(), "no two publications are alike");
    for inbox in &cluster.inboxes {
        let fail = |what| format!("client {} {what}", inbox.client);
        let mut next = None;
        let missed = |next: Option<usize>, end: usize| {
            let is_due = |it: &&Publication| {
                it.topic == NEWS
                    && (next.is_some() || inbox.first_tick.is_some_and(|first| it.tick >= first))
            };
            match published[next.unwrap_or(0)..end].iter().find(is_due) {
                Some(it) => Err(fail(format!("missed a publication of tick {}", it.tick))),
                None => Ok(()),
            }
        };
        // A login that an epoch has ended may have heard what the store has lost.
        let is_purged = inbox.login_purges < cluster.login_purges;
        let kept = if is_purged { inbox.before_loss.unwrap_or(0) } else { inbox.payloads.len() };
        for payload in &inbox.payloads[..kept] {
            let &place = places
                .get(&payload[..])
                .ok_or_else(|| fail("heard what was never published".into()))?;
            if next.is_some_and(|next| place < next) {
                let tick = published[place].tick;
                return Err(fail(format!("heard a publication of tick {tick} twice or late")));
            }
            missed(next, place)?;
            next = Some(place + 1);
        }
        if !inbox.has_ended && !is_purged {
            missed(next, published.len())?;
        }
    }
    Ok(cluster.inboxes.iter().map(|inbox| inbox.payloads.len() as u64).sum())
}

/// Each login must have heard the board's messages in order, and one that stands must have the last.
/// Returns how many began with one that is older than themselves.
pub fn compare_board(cluster: &Cluster<Chaos>, published: &[Publication]) -> Result<u64, String> {
    let board: Vec<_> = published.iter().filter(|it| it.topic == BOARD).collect();
    let mut retained = 0;
    for inbox in cluster.inboxes.iter().filter(|it| it.login_purges == cluster.login_purges) {
        let place = |payload: &Vec<u8>| board.iter().position(|it| it.payload == *payload);
        let places: Option<Vec<_>> = inbox.board.iter().map(place).collect();
        let places = places.filter(|places| places.is_sorted_by(|a, b| a < b));
        let places =
            places.ok_or(format!("client {} heard the board out of order", inbox.client))?;
        if !inbox.has_ended && places.last().copied() != board.len().checked_sub(1) {
            return Err(format!("client {} lacks the retained message", inbox.client));
        }
        let is_older = |&first: &usize| Some(board[first].tick + 20) < inbox.first_tick;
        retained += u64::from(places.first().is_some_and(is_older));
    }
    Ok(retained)
}
