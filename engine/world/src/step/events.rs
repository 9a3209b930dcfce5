//! Turns what there is for an entity into its events, in their fixed order.

use std::sync::Arc;

use super::{Inbox, Model};
use crate::{
    EntityId, Event, Game, Incident, Tick, digest,
    entity::{Entity, Keyed, Message},
    journal::{Item, Letter, Mail},
    output::OutputKind,
    route::Route,
};

/// What reading inputs and mail did to a keyed entity.
#[derive(Default)]
pub(super) struct Post {
    /// The counters, if they changed.
    pub keyed: Option<Arc<Keyed>>,
    pub outputs: Vec<OutputKind>,
    /// The inputs that were counted, and kept from the game.
    pub malformed: Vec<Incident>,
    /// The numbers of the letters that became events, which are the last events.
    pub letters: Vec<u64>,
    /// The next letter is an edit or an erasure, so the rest of this is void.
    pub intervention: Option<Box<Mail>>,
}

#[inline(always)]
pub(super) fn gather<G: Game>(
    model: &Model<G>,
    tick: Tick,
    me: &Entity<G>,
    inbox: &Inbox<'_, G>,
    events: &mut Vec<Event<G::Msg>>,
    post: &mut Post,
) {
    if me.fresh {
        events.push(Event::Started);
    }
    if me.backlog.is_some() || !inbox.messages.is_empty() || !inbox.items.is_empty() {
        *post = read_inbox(model, tick, me, inbox, events);
    }
}

fn read_inbox<G: Game>(
    model: &Model<G>,
    tick: Tick,
    me: &Entity<G>,
    inbox: &Inbox<'_, G>,
    events: &mut Vec<Event<G::Msg>>,
) -> Post {
    let waiting = me.backlog.iter().flat_map(|backlog| &backlog.messages);
    for message in waiting.chain(in_order(tick, inbox.messages)) {
        let (from, msg) = (message.head.from, message.msg.clone());
        events.push(match message.route.as_deref() {
            Some(&Route::Echo { hit, .. }) => Event::Hit { target: from, hit, msg },
            _ => Event::Message { from, msg },
        });
    }
    let Some(before) = me.keyed.as_deref() else { return Post::default() };

    let (mut keyed, mut malformed) = (before.clone(), Vec::new());
    for item in inbox.items {
        if let Item::Input { login, seq, .. } | Item::Dropped { login, seq } = item
            && keyed.joined
            && *login == keyed.login
            && *seq == keyed.input_seq + 1
        {
            keyed.input_seq = *seq;
            if let Item::Input { input, .. } = item {
                let input = input.clone();
                match model.check_input(&input) {
                    Ok(()) => events.push(Event::Input(input)),
                    Err(reason) => malformed.push(Incident::MalformedInput { input, reason }),
                }
            }
        }
    }
    let (mut outputs, mut letters, mut intervention) = (Vec::new(), Vec::new(), None);
    let offered = inbox.items.iter().filter_map(|item| match item {
        Item::Mail(mail) => Some(mail),
        Item::Input { .. } | Item::Dropped { .. } | Item::SetAside(_) | Item::Skip => None,
    });
    for mail in me.backlog.iter().flat_map(|backlog| &backlog.mail).chain(offered) {
        if mail.seq == keyed.mail_seq + 1 {
            if matches!(mail.letter, Letter::Put(_) | Letter::Erase) {
                intervention = (keyed.mail_seq == before.mail_seq).then(|| Box::new(mail.clone()));
                break;
            }
            keyed.mail_seq = mail.seq;
            match open(model, &mut keyed, mail) {
                Ok(None) => {}
                Ok(Some(event)) => {
                    events.push(event);
                    letters.push(mail.seq);
                }
                Err(reason) => {
                    outputs.push(OutputKind::Undeliverable {
                        key: keyed.key.clone(),
                        mail: mail.clone(),
                        reason,
                    });
                }
            }
        } else if mail.seq > keyed.mail_seq && mail.letter.is_news_to(&keyed) {
            // The game hears of a resume in its turn, after the break that it ends.
            if let Ok(Some(joined @ Event::Joined { .. })) = open(model, &mut keyed, mail) {
                events.push(joined);
                letters.push(mail.seq);
            }
        }
    }
    if keyed.mail_seq != before.mail_seq {
        outputs.push(OutputKind::Read { key: keyed.key.clone(), through: keyed.mail_seq });
    }
    let keyed = (keyed != *before).then(|| Arc::new(keyed));
    Post { keyed, outputs, malformed, letters, intervention }
}

/// Orders senders by a hash of the tick and the sender, so that nobody wins every tie.
pub(super) fn in_order<M>(
    tick: Tick,
    messages: &[Message<M>],
) -> impl Iterator<Item = &Message<M>> {
    let rank = |message: &&Message<M>| {
        let from @ EntityId(high, low) = message.head.from;
        (digest::words(&[tick, high, low]), from, message.head.n, message.hash)
    };
    // A lone message is the usual case, and needs no buffer.
    let (lone, many) = if messages.len() == 1 { (messages, &[][..]) } else { (&[][..], messages) };
    let mut many: Vec<_> = many.iter().collect();
    many.sort_unstable_by_key(rank);
    lone.iter().chain(many)
}

fn open<G: Game>(
    model: &Model<G>,
    keyed: &mut Keyed,
    mail: &Mail,
) -> Result<Option<Event<G::Msg>>, String> {
    let unix_ms = mail.unix_ms;
    let is_told = |keyed: &Keyed, login: u64| {
        model.rules().connection_events && keyed.joined && login == keyed.login
    };
    Ok(match &mail.letter {
        Letter::Boot | Letter::Put(_) | Letter::Erase => None,
        // It, or a later one, was read ahead of its turn.
        Letter::Joined { login, .. } if *login <= keyed.login => None,
        Letter::Joined { login, claims } => {
            (keyed.login, keyed.connection, keyed.joined, keyed.input_seq) =
                (*login, *login, true, 0);
            Some(Event::Joined { claims: claims.clone(), unix_ms })
        }
        letter @ (Letter::Resumed { login, connection } | Letter::Moved { login, connection }) => {
            if *login == keyed.login {
                keyed.connection = keyed.connection.max(*connection);
            }
            let was_away = matches!(letter, Letter::Resumed { .. });
            (was_away && is_told(keyed, *login)).then_some(Event::Resumed)
        }
        Letter::Disconnected { login } => is_told(keyed, *login).then_some(Event::Disconnected),
        Letter::Left { login } => {
            let current = keyed.joined && *login == keyed.login;
            keyed.joined &= !current;
            current.then_some(Event::Left)
        }
        Letter::Post { from, msg } => {
            Some(Event::Mail { from: from.clone(), msg: model.read_msg(msg)?, unix_ms })
        }
        Letter::Reply { call, result } => {
            Some(Event::Reply { call: *call, result: result.clone() })
        }
        Letter::Admin { text } => Some(Event::Admin { text: text.clone(), command: mail.seq }),
    })
}
