//! What the store must do about logins, and why gateways must refuse them.

use gamegrid_contract::{control::Order, login::LoginPolicy};

use super::{Coordinator, world::World};

impl Coordinator {
    pub(super) fn order_login_policy(&self, world: &World) -> Option<Order> {
        let (mut wanted, stored) = (self.login_policy(), &world.overview.login_policy);
        if wanted != LoginPolicy::default() {
            // One that a new leader has not heard from yet stays what it was.
            let earlier = stored.silent_gateways.iter().filter(|_| self.members.in_roll_call());
            let holders = world.overview.gateways.iter().filter(|&&id| self.members.is_dead(id));
            let silent = earlier.chain(holders).copied().chain(self.members.dead_gateways());
            wanted.silent_gateways = silent.filter(|&id| !self.members.is_alive(id)).collect();
            wanted.silent_gateways.sort_unstable();
            wanted.silent_gateways.dedup();
        }
        (wanted != *stored).then_some(Order::SetLoginPolicy(wanted))
    }

    /// No login may get past the game's `admit` or the limit before the store knows of them.
    pub(super) fn login_refusal(&self, world: &World) -> Option<String> {
        let stored = LoginPolicy { silent_gateways: Vec::new(), ..world.overview.login_policy };
        let starting = (stored != self.login_policy()).then(|| "the world is starting".into());
        self.balancer.login_refusal(self.now).or(starting)
    }

    fn login_policy(&self) -> LoginPolicy {
        LoginPolicy {
            max_players: self.settings.max_players,
            screens: self.build.rules.screens_logins,
            connection_events: self.build.rules.connection_events,
            silent_gateways: Vec::new(),
        }
    }
}
