//! What is done by the clock and not by a tick: timeouts, pauses, resends and heartbeats.

use gamegrid_contract::{Micros, login::LoginRequest};
use gamegrid_proto::client::v1::{self, PauseReason, notice};
use gamegrid_world::RulesExt;

use super::{
    CloseReason, Gateway,
    player::{Leaving, Whereabouts},
    socket::Farewell,
};

pub const CHORES_MICROS: Micros = 100_000;
/// A client gets a message at least this often, so that it can tell a pause from a dead socket.
const HEARTBEAT_MICROS: Micros = 900_000;
const CHECK_MICROS: Micros = 3_000_000;
const TRIM_MICROS: Micros = 1_000_000;
/// So many missed ticks are a pause if the cause is known.
const PAUSE_TICKS: u64 = 3;
/// So much longer a silence is a pause without one.
const SILENCE_MICROS: Micros = 350_000;

impl Gateway {
    pub(super) fn do_chores(&mut self, now: Micros) {
        for slot in self.clients.slots() {
            // While no zone ticks, nothing else notices that an entity is lost.
            self.follow(now, slot);
            if self.clients.get(slot).is_some() {
                self.tend_player(now, slot);
                self.tend_socket(now, slot);
            }
        }
        if let Some(mirror) = self.mirror.as_mut().filter(|_| self.next_trim_at <= now) {
            mirror.grid.trim();
            self.next_trim_at = now + TRIM_MICROS;
        }
    }

    fn tend_player(&mut self, now: Micros, slot: u32) {
        let client = &mut self.clients[slot];
        let (Some(player), Some(mirror)) = (&mut client.player, &self.mirror) else { return };
        let (since, explained) = match player.locate(mirror) {
            Whereabouts::Found(zone, _) => (zone.advanced_at, zone.paused),
            _ => (player.lost.map_or(now, |lost| lost.since), false),
        };
        let tick_micros = mirror.rules.tick_micros();
        let patience = if explained || self.stopped { 0 } else { SILENCE_MICROS };
        if now < since + PAUSE_TICKS * tick_micros + patience {
            player.inputs.resend_if_overdue(now, tick_micros);
        } else if let Some(socket) = &mut client.socket {
            let reason = if self.stopped { PauseReason::Stopped } else { PauseReason::Waiting };
            if player.told.pause.replace(reason) != Some(reason) {
                socket.notify(notice::Kind::Pause(v1::Pause { reason: reason.into() }));
            }
        }
        if let Some(lost) = player.lost.as_mut().filter(|lost| lost.check_at <= now)
            && player.leaving == Leaving::No
            && !client.asking
            && !self.stopped
        {
            lost.check_at = now + CHECK_MICROS;
            let (key, connection) = (player.key.clone(), player.connection);
            self.ask(now, slot, LoginRequest::Check { key, connection });
        }
        self.schedule_offer(slot);
        self.log_out_if_ready(now, slot);
    }

    fn tend_socket(&mut self, now: Micros, slot: u32) {
        let client = &mut self.clients[slot];
        let Some(socket) = &mut client.socket else { return };
        let timeout = self.settings.stall_timeout_micros;
        let farewell = if client.player.is_none() && client.login_deadline <= now {
            match client.greeted {
                true => Farewell::retry(CloseReason::Unavailable, "the store does not answer"),
                false => Farewell::retry(CloseReason::Timeout, "no hello came in time"),
            }
        } else if socket.stalled_since().is_some_and(|since| since + timeout <= now) {
            Farewell::retry(CloseReason::Timeout, "the client does not read or acknowledge")
        } else {
            // Notices ride on updates for as long as those come.
            let tick_micros = self.mirror.as_ref().map_or(0, |mirror| mirror.rules.tick_micros());
            let wait = if socket.has_notices() { 2 * tick_micros } else { HEARTBEAT_MICROS };
            let wait = wait.min(HEARTBEAT_MICROS);
            if client.greeted
                && socket.sent_at + wait <= now
                && socket.can_send(self.acknowledge_every)
            {
                socket.send(now, client.id, None, &mut self.out);
            }
            return;
        };
        self.close(now, slot, farewell);
    }
}
