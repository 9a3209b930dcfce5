//! What a gateway says beside its updates: the beginning and end of a login, and what happens to it.

use gamegrid_proto::client::v1::{self, notice};

use super::{Login, Session, push};
use crate::{CloseReason, Closed, Credential, EntityId, Error, Event, PauseReason, Rules};

impl Session {
    pub(super) fn handle_notice(&mut self, now: u64, notice: notice::Kind) -> Result<(), Error> {
        let event = match notice {
            notice::Kind::Welcome(welcome) => return self.handle_welcome(welcome),
            notice::Kind::Move(offer) => {
                self.begin_move(now, offer);
                return Ok(());
            }
            notice::Kind::Publication(v1::Publication { topic, payload, .. }) => {
                let translation = self.view.translation.as_ref();
                let translated = translation.and_then(|it| it.publication(&topic, &payload));
                Event::Published { topic, payload: translated.unwrap_or_else(|| payload.into()) }
            }
            notice::Kind::Upgrade(upgrade) => self.handle_upgrade(upgrade)?,
            notice::Kind::Gap(_) => Event::Gap,
            notice::Kind::Queued(_) if self.wants_logout => {
                self.leave_queue();
                return Ok(());
            }
            notice::Kind::Queued(v1::Queued { position }) => {
                self.connection.iter_mut().for_each(|it| it.queue_position = Some(position));
                Event::Queued { position }
            }
            notice::Kind::Pause(pause) => {
                if !self.note_pause(pause.tick) {
                    return Ok(());
                }
                let stopped = pause.reason() == v1::PauseReason::Stopped;
                let reason = if stopped { PauseReason::Stopped } else { PauseReason::Waiting };
                Event::Paused(*self.pause.insert(reason))
            }
            notice::Kind::Close(close) => {
                Event::Closed(self.handle_close(Closed::from_wire(close)))
            }
        };
        push(&mut self.events, event);
        Ok(())
    }

    fn handle_close(&mut self, mut closed: Closed) -> Closed {
        self.abandon_move();
        if closed.reason == CloseReason::LoggedOut && self.logs_in_again && !self.wants_logout {
            if self.resume_token().is_some() {
                self.expire(closed.clone());
            }
            closed.retry_after.get_or_insert_default();
        } else if closed.retry_after.is_none() {
            (self.ended, self.connection) = (Some(closed.clone()), None);
        }
        closed
    }

    pub(super) fn leave_queue(&mut self) {
        let (reason, message) = (v1::CloseReason::LoggedOut.into(), "left the queue".into());
        let closed = Closed::from_wire(v1::Close { reason, message, ..v1::Close::default() });
        let event = Event::Closed(self.handle_close(closed));
        push(&mut self.events, event);
    }

    fn expire(&mut self, closed: Closed) {
        self.handle_disconnect();
        self.expired = Some(closed);
        let lost_inputs = self.inputs.expire();
        self.stats.inputs_lost += lost_inputs;
        // The next login can be in a world that has gone back.
        self.advanced = self.advanced.map(|(_, at)| (0, at));
        push(&mut self.events, Event::Expired { lost_inputs });
        if self.bookmark.take().is_some() {
            push(&mut self.events, Event::Gap);
        }
    }

    fn handle_welcome(&mut self, welcome: v1::Welcome) -> Result<(), Error> {
        let (Ok(id), Some(rules), Some(limits), Some(connection)) =
            (welcome.entity_id[..].try_into(), welcome.rules, welcome.limits, &mut self.connection)
        else {
            return Err(Error::Malformed("the welcome is incomplete"));
        };
        connection.welcomed = true;
        let has_moved = connection.owes_bookmark;
        self.limits = limits;
        self.clock.start(rules.tick_rate);
        self.inputs.rewind();
        self.restart_view(&welcome.translation)?;
        let resumed = self.expired.take().is_none() && self.login.is_some();
        if let Credential::Guest(name) | Credential::ReturningGuest { name, .. } = &self.credential
            && !welcome.guest_secret.is_empty()
        {
            let (name, secret) = (name.clone(), welcome.guest_secret);
            self.credential = Credential::ReturningGuest { name, secret };
        }
        let is_upgraded = self.rules().is_some_and(|old| old.version != rules.version);
        self.login = Some(Login {
            key: welcome.key,
            entity: EntityId::from_bytes(id),
            resume_token: welcome.resume_token.to_vec(),
            rules: Rules::from_wire(rules),
        });
        if has_moved {
            self.stats.moves += 1;
            // The old connection may have been left just before its notice of an upgrade.
            if is_upgraded {
                push(&mut self.events, Event::Upgraded);
            }
        } else {
            self.stats.resumes += u64::from(resumed);
            push(&mut self.events, if resumed { Event::Resumed } else { Event::Joined });
        }
        Ok(())
    }

    fn handle_upgrade(&mut self, upgrade: v1::Upgrade) -> Result<Event, Error> {
        let (Some(login), Some(rules)) = (&mut self.login, upgrade.rules) else {
            return Err(Error::Malformed("an upgrade is incomplete, or came before the welcome"));
        };
        login.rules = Rules::from_wire(rules);
        if upgrade.restarts_view {
            self.restart_view(&upgrade.translation)?;
        }
        Ok(Event::Upgraded)
    }

    fn restart_view(&mut self, translation: &[u8]) -> Result<(), Error> {
        self.connection.iter_mut().for_each(|connection| connection.updated = false);
        self.view.start_connection();
        let translation = self.schema.translation(translation)?;
        if translation != self.view.translation {
            // Their parts are laid out for the other.
            let mut left = Vec::new();
            self.view.drop_leftovers(&mut |event| left.push(event));
            left.into_iter()
                .filter(|_| self.entity_events)
                .for_each(|it| push(&mut self.events, it));
            self.view.translation = translation;
        }
        Ok(())
    }
}
