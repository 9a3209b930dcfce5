//! The courier's decisions: when to take calls, when to try one again, and what to answer.
//!
//! A call is leased from the store. If its courier dies, the lease ends and another takes it, so
//! it is sent at least once. The store keeps the first reply, so the game hears exactly one.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::Micros;
use gamegrid_store::Call;

/// The most calls that one courier holds. The rest wait in the store.
pub const MAX_CALLS: usize = 64;
pub const ATTEMPT_MICROS: Micros = 5_000_000;
pub const LEASE_MICROS: Micros = 20_000_000;
/// The pauses between attempts. No attempt starts that could outlast the lease.
const PAUSES_MICROS: [Micros; 5] = [250_000, 500_000, 1_000_000, 2_000_000, 4_000_000];
/// A call that has lost this many couriers is answered with an error.
const MAX_LEASES: u32 = 5;
const TAKE_MICROS: Micros = 100_000;
/// A node with no services takes calls only to refuse them.
const REFUSE_MICROS: Micros = 500_000;

pub struct Courier {
    services: BTreeSet<String>,
    held: BTreeMap<u64, Held>,
    /// `None` while a take is in flight.
    take_at: Option<Micros>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Lease up to this many calls, and hand them to [`Courier::handle_calls`].
    Take(usize),
    /// Make one attempt, and hand its end to [`Courier::handle_outcome`].
    Post(Call),
    /// Store the reply, and then call [`Courier::handle_replied`], even if that failed.
    Reply(Call, Result<Vec<u8>, String>),
}

/// How an attempt ended. The texts go on from "the service NAME".
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Answered(Vec<u8>),
    /// Another attempt would end the same way.
    Refused(String),
    Failed(String),
}

struct Held {
    call: Call,
    lease_end: Micros,
    attempts: usize,
    /// `None` while an attempt or the reply is in flight.
    due: Option<(Micros, Action)>,
}

impl Courier {
    pub fn new(services: BTreeSet<String>) -> Self {
        Self { services, held: BTreeMap::new(), take_at: Some(0) }
    }

    /// Ends the take that is in flight. One that failed brings no calls.
    pub fn handle_calls(&mut self, now: Micros, calls: Vec<Call>) {
        let pause = if self.services.is_empty() { REFUSE_MICROS } else { TAKE_MICROS };
        self.take_at = Some(if calls.is_empty() { now + pause } else { now });
        for call in calls {
            let action = if !self.services.contains(&call.service) {
                failure(&call, "is not configured: start the server with --service NAME=URL")
            } else if call.attempts > MAX_LEASES {
                failure(&call, "was not heard: each node that called it stopped too early")
            } else {
                Action::Post(call.clone())
            };
            let (lease_end, due) = (now + LEASE_MICROS, Some((now, action)));
            self.held.entry(call.ticket).or_insert(Held { call, lease_end, attempts: 0, due });
        }
    }

    pub fn handle_outcome(&mut self, now: Micros, ticket: u64, outcome: Outcome) {
        let Some(Held { call, lease_end, attempts, due }) = self.held.get_mut(&ticket) else {
            return;
        };
        let next = PAUSES_MICROS.get(*attempts).map(|pause| now + pause);
        *attempts += 1;
        *due = Some(match (outcome, next.filter(|at| at + ATTEMPT_MICROS < *lease_end)) {
            (Outcome::Answered(body), _) => (now, Action::Reply(call.clone(), Ok(body))),
            (Outcome::Refused(cause), _) => (now, failure(call, &cause)),
            (Outcome::Failed(_), Some(at)) => (at, Action::Post(call.clone())),
            (Outcome::Failed(cause), None) => {
                (now, failure(call, &format!("{cause}, in the last of {attempts} attempts")))
            }
        });
    }

    pub fn handle_replied(&mut self, ticket: u64) {
        self.held.remove(&ticket);
    }

    /// Returns when to call again. Unless `is_open`, it only finishes what it holds.
    pub fn poll(&mut self, now: Micros, is_open: bool, out: &mut Vec<Action>) -> Micros {
        let room = MAX_CALLS.saturating_sub(self.held.len());
        if is_open && room > 0 && self.take_at.take_if(|at| *at <= now).is_some() {
            out.push(Action::Take(room));
        }
        for held in self.held.values_mut() {
            out.extend(held.due.take_if(|(at, _)| *at <= now).map(|(_, action)| action));
        }
        let retries = self.held.values().filter_map(|held| Some(held.due.as_ref()?.0));
        retries.chain(self.take_at.filter(|at| *at > now)).fold(now + TAKE_MICROS, Micros::min)
    }

    pub fn is_idle(&self) -> bool {
        self.held.is_empty() && self.take_at.is_some()
    }
}

fn failure(call: &Call, cause: &str) -> Action {
    Action::Reply(call.clone(), Err(format!("the service {:?} {cause}", call.service)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::courier::tests::call;

    fn holding(calls: Vec<Call>) -> Courier {
        let mut courier = Courier::new(["shop".into()].into());
        assert_eq!(poll(&mut courier, 0), [Action::Take(MAX_CALLS)]);
        courier.handle_calls(0, calls);
        courier
    }

    fn poll(courier: &mut Courier, now: Micros) -> Vec<Action> {
        let mut actions = Vec::new();
        courier.poll(now, true, &mut actions);
        actions
    }

    /// Ends each attempt after `micros`. Returns when each began, and the reply.
    fn play(
        call: Call,
        micros: Micros,
        outcomes: &[Outcome],
    ) -> (Vec<u64>, Result<Vec<u8>, String>) {
        let (mut courier, mut now, mut starts) = (holding(vec![call]), 0, Vec::new());
        loop {
            let mut actions = Vec::new();
            let wake = courier.poll(now, false, &mut actions);
            match actions.pop() {
                Some(Action::Reply(_, result)) => return (starts, result),
                Some(Action::Post(call)) => {
                    let outcome = outcomes[starts.len().min(outcomes.len() - 1)].clone();
                    starts.push(now / 1_000);
                    now += micros;
                    courier.handle_outcome(now, call.ticket, outcome);
                }
                Some(Action::Take(_)) => panic!("a closed courier takes nothing"),
                None => now = wake,
            }
        }
    }

    #[test]
    fn a_failure_is_tried_again_and_a_refusal_is_not() {
        let outcomes = [Outcome::Failed("is down".into()), Outcome::Answered(vec![7])];
        assert_eq!(play(call(1, "shop"), 0, &outcomes), (vec![0, 250], Ok(vec![7])));
        let refused = play(call(1, "shop"), 0, &[Outcome::Refused("said no".into())]);
        assert_eq!(refused, (vec![0], Err("the service \"shop\" said no".into())));
    }

    #[test]
    fn attempts_are_bounded_by_their_number_and_by_the_lease() {
        let down = [Outcome::Failed("is down".into())];
        let (starts, reply) = play(call(1, "shop"), 0, &down);
        assert_eq!(starts, [0, 250, 750, 1_750, 3_750, 7_750]);
        assert!(reply.unwrap_err().ends_with("is down, in the last of 6 attempts"));
        assert_eq!(play(call(1, "shop"), ATTEMPT_MICROS, &down).0, [0, 5_250, 10_750]);
    }

    #[test]
    fn an_unknown_service_and_a_call_that_outlives_its_couriers_get_errors_unsent() {
        let tired = Call { attempts: MAX_LEASES + 1, ..call(1, "shop") };
        for (call, words) in [(call(1, "bank"), "--service"), (tired, "stopped too early")] {
            let (starts, reply) = play(call, 0, &[]);
            assert!(starts.is_empty() && reply.unwrap_err().contains(words));
        }
    }

    #[test]
    fn a_full_courier_takes_only_as_many_as_it_has_finished() {
        let mut courier = holding((0..MAX_CALLS as u64).map(|n| call(n, "shop")).collect());
        let actions = poll(&mut courier, 0);
        assert_eq!(actions.len(), MAX_CALLS);
        assert!(actions.iter().all(|action| matches!(action, Action::Post(_))));
        courier.handle_replied(3);
        assert_eq!(poll(&mut courier, 1), [Action::Take(1)]);
        assert_eq!(poll(&mut courier, LEASE_MICROS), []);
        // A lease that ended while the call was held does not double it.
        courier.handle_calls(LEASE_MICROS, vec![call(4, "shop")]);
        assert_eq!(poll(&mut courier, LEASE_MICROS), [Action::Take(1)]);
    }
}
