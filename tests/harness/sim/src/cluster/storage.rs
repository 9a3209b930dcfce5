//! Calls to the store, which take time and can end without an answer.

use std::rc::Rc;

use gamegrid_contract::layout::MemberId;
use gamegrid_store::Error;
use gamegrid_world::Game;

use super::{Cluster, Task};
use crate::plan::MILLI;

type Call<G, T> = Rc<dyn Fn(&mut Cluster<G>) -> Result<T, Error>>;
type Then<G, T> = Box<dyn FnOnce(&mut Cluster<G>, Option<T>)>;

/// The store's place on the network. Processes count from 1.
const STORE: MemberId = MemberId(0);

impl<G: Game> Cluster<G> {
    pub fn unix_ms(&self) -> u64 {
        1_700_000_000_000 + self.now / MILLI
    }

    /// Makes `call` until it is answered, as the drivers do. `then` gets `None` if it is fenced.
    pub(super) fn call_store<T: 'static>(
        &mut self,
        host: MemberId,
        call: impl Fn(&mut Self) -> Result<T, Error> + 'static,
        then: impl FnOnce(&mut Self, Option<T>) + 'static,
    ) {
        self.attempt(host, Rc::new(call), Box::new(then));
    }

    fn attempt<T: 'static>(&mut self, host: MemberId, call: Call<G, T>, then: Then<G, T>) {
        let weather = self.network.weather;
        let there = self.network.departure(self.now, host, STORE)
            + self.random.range(1..weather.store_delay);
        if self.random.one_in(weather.store_timeout_one_in) {
            // The lost attempt never lands, lands at once, or lands about when its retry does.
            let retry = there + self.random.range(20 * MILLI..200 * MILLI);
            if let Some(lands) =
                self.random.pick(&[None, Some(there), Some(retry + weather.store_delay / 2)])
            {
                let call = call.clone();
                self.at_store(lands, Box::new(move |cluster| drop(call(cluster))));
            }
            self.tally.add("writes of unknown outcome", 1);
            return self.on(host, retry, move |cluster| cluster.attempt(host, call, then));
        }
        // A call that has left lands even if its sender dies.
        let land = move |cluster: &mut Self| {
            let answer = match call(cluster) {
                Ok(answer) => Some(answer),
                Err(Error::Fenced) => None,
                Err(Error::Unavailable(_)) => {
                    cluster.tally.add("writes that waited for an epoch", 1);
                    let retry = cluster.now + 100 * MILLI;
                    return cluster.on(host, retry, move |it| it.attempt(host, call, then));
                }
                Err(error) => return cluster.fail(format!("the store failed: {error}")),
            };
            let back = cluster.network.departure(cluster.now, STORE, host)
                + cluster.random.range(1..weather.store_delay);
            let connections = cluster.store_connections;
            cluster.on(host, back, move |cluster| match cluster.store_connections == connections {
                true => then(cluster, answer),
                false => cluster.attempt(host, call, then),
            });
        };
        self.at_store(there, Box::new(land));
    }

    fn at_store(&mut self, time: u64, task: Task<G>) {
        self.at(time, move |cluster| match cluster.store_stalled_until {
            until if until > cluster.now => cluster.at_store(until, task),
            _ => task(cluster),
        });
    }
}
