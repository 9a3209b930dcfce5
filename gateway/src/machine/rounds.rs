//! The two passes over all clients: updates when a zone has a tick ready, and timers by the clock.

use std::hint::black_box;

use gamegrid_contract::Micros;
use gamegrid_world::RulesExt;

use super::{CloseReason, Gateway, clients::Slot, close::Close};

/// So many clients are fetched at once.
const GROUP: usize = 16;

impl Gateway {
    pub(super) fn update_clients(&mut self, now: Micros) {
        let slots = self.clients.slots();
        for first in slots.clone().step_by(GROUP) {
            let group = first..slots.end.min(first + GROUP);
            // What updates start from has left the cache since the last tick, and a loop with no
            // other work waits for all of it at once.
            if let Some(mirror) = &self.mirror {
                let players = self.clients.by_place()[group.clone()]
                    .iter()
                    .filter_map(|slot| self.clients.get(*slot)?.player.as_ref());
                black_box(players.fold(0, |sum, player| sum ^ player.touch(mirror)));
            }
            for index in group {
                let slot = self.clients.by_place()[index];
                if let Some(applied) = self.follow(now, slot) {
                    self.send_update(now, slot, applied);
                }
            }
        }
    }

    pub(super) fn send_echoes(&mut self, now: Micros) {
        while let Some((_, id)) = self.out.echoes.pop_front_if(|(due, _)| *due <= now) {
            let channel =
                self.clients.slot_of(id).and_then(|slot| self.clients[slot].channel.as_mut());
            channel.into_iter().for_each(|channel| channel.send_echo(now, &mut self.out));
        }
    }

    /// Timeouts, pauses, resends and heartbeats.
    pub(super) fn run_timers(&mut self, now: Micros) {
        if self.evacuation_ends_at.take_if(|end| *end <= now).is_some() {
            self.clients
                .slots()
                .for_each(|slot| self.close(now, slot, Close::redirect(&self.settings)));
        }
        for slot in self.clients.slots() {
            // While no zone ticks, nothing else notices that an entity is lost.
            self.follow(now, slot);
            if self.clients.get(slot).is_some() {
                self.run_player_timers(now, slot);
                self.run_channel_timers(now, slot);
            }
        }
        if let Some(mirror) = &mut self.mirror
            && self.interest.trim(now, mirror)
        {
            self.clients.sort_by_place(mirror.rules.view_radius);
        }
    }

    /// If the player's zone has a new tick ready, returns the last input that it has applied.
    fn follow(&mut self, now: Micros, slot: Slot) -> Option<u64> {
        let (player, mirror) = (self.clients.player_mut(slot)?, self.mirror.as_mut()?);
        let was_lost = player.lost.is_some();
        match player.follow(now, mirror, &mut self.interest, &mut self.out) {
            Ok(applied) => {
                if was_lost && player.lost.is_none() {
                    self.offers.schedule(slot, player, &mut self.out);
                }
                applied
            }
            Err(close) => {
                self.end(now, slot, close);
                None
            }
        }
    }

    fn send_update(&mut self, now: Micros, slot: Slot, applied: u64) {
        let (players, client) = (self.clients.slots().len(), &mut self.clients[slot]);
        let (Some(player), Some(mirror)) = (&mut client.player, &self.mirror) else { return };
        player.follow_topics(mirror, &self.topics.log);
        if let Some(channel) = &mut client.channel {
            channel.held_until.take_if(|_| player.try_to_arrive(mirror, &self.topics.log));
        }
        if let Some(channel) = client.channel.as_mut().filter(|it| it.can_send(&mirror.rules)) {
            player.read_topics(channel, &self.topics.log, &self.settings, &mut self.out);
            let update = player.update(
                applied,
                channel.additions,
                mirror,
                &self.settings,
                &mut self.scratch,
            );
            self.out.counters.updates += 1;
            self.out.counters.deferred_records += self.scratch.deferred as u64;
            player.send(now, channel, (&update, &self.scratch.changes), &mut self.out);
            if self.traffic.is_due() {
                self.traffic.sample(player, players, mirror, &self.scratch.changes);
            }
        }
    }

    fn run_player_timers(&mut self, now: Micros, slot: Slot) {
        let (client, stopped) = (&mut self.clients[slot], self.directives.stopped);
        let (Some(player), Some(mirror)) = (&mut client.player, &self.mirror) else { return };
        let is_paused = player.is_paused(now, mirror, stopped);
        if !is_paused {
            player.inputs.resend_if_overdue(now, mirror.rules.tick_micros());
        } else if let Some(channel) = &mut client.channel {
            player.tell_pause(channel, stopped);
            // Ticks can still commit, and there is no update for their publications to ride on.
            if channel.can_send(&mirror.rules) {
                player.read_topics(channel, &self.topics.log, &self.settings, &mut self.out);
            }
        }
        self.offers.schedule(slot, player, &mut self.out);
        self.logins.check_if_lost(now, client, &mut self.out);
        if mirror.rules.connection_events {
            self.logins.report_presence(now, client, &mut self.out);
        }
        self.logins.log_out_if_ready(now, client, &mut self.out);
        self.run_move_timers(now, slot, is_paused);
    }

    fn run_channel_timers(&mut self, now: Micros, slot: Slot) {
        let client = &mut self.clients[slot];
        let Some(channel) = &mut client.channel else { return };
        channel.held_until.take_if(|until| *until <= now);
        let patience = self.settings.stall_timeout_micros;
        if client.player.is_none() && (client.login.wait.is_some() || channel.datagrams.is_some()) {
            channel.excuse(now);
        }
        if client.player.is_none()
            && let Some(close) = client.login.timeout(now)
        {
            self.close(now, slot, close);
        } else if channel.stalled_since().is_some_and(|since| since + patience <= now) {
            let why = "the client does not read or acknowledge";
            self.close(now, slot, Close::retry(CloseReason::Timeout, why));
        } else if let Some(mirror) = self.mirror.as_ref().filter(|_| client.login.is_greeted()) {
            channel.keep_alive(now, &mirror.rules, &mut self.out);
        }
    }
}
