//! One trade. Its escrow alone decides whether it happens, so it cannot half happen.

use gamegrid::{Event, Key, Level, Tick};
use serde::{Deserialize, Serialize};

use crate::{Books, Ctx, Deed, Goods, Msg, SECOND};

/// It exists only while its trade is open. A letter that comes later creates an empty one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Escrow {
    terms: Option<Terms>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub proposer: Key,
    pub proposer_name: String,
    pub partner: Key,
    /// From the proposer.
    pub give: Goods,
    /// From the partner.
    pub want: Goods,
    #[serde(default)]
    pub expires_at: Tick,
}

impl Escrow {
    /// How long an offer stands.
    pub const OPEN_TICKS: Tick = 30 * SECOND;

    pub(crate) fn holdings(&self) -> Goods {
        self.terms.as_ref().map_or(Goods::NONE, |terms| terms.give)
    }

    pub(crate) fn step(&mut self, events: &[Event<Msg>], cx: &mut Ctx<'_>) {
        for event in events {
            let Event::Mail { from: Some(from), msg, .. } = event else { continue };
            match msg {
                Msg::Open(terms) => {
                    cx.post(&terms.partner, Msg::Invite(terms.clone()));
                    self.terms = Some(terms.clone());
                }
                Msg::Pay(paid) => self.settle(from, *paid, cx),
                Msg::Cancel => self.cancel(cx),
                _ => {}
            }
        }
        if self.terms.as_ref().is_some_and(|terms| cx.tick() >= terms.expires_at) {
            self.cancel(cx);
        }
        match &self.terms {
            Some(terms) => cx.sleep_until(terms.expires_at),
            None => cx.despawn(),
        }
    }

    fn settle(&mut self, payer: &Key, paid: Goods, cx: &mut Ctx<'_>) {
        match self.terms.take_if(|terms| terms.partner == *payer && terms.want == paid) {
            Some(terms) => {
                cx.post(&terms.proposer, Msg::Settled { goods: paid, swapped: true });
                cx.post(&terms.partner, Msg::Settled { goods: terms.give, swapped: true });
                Books::of(Deed::Traded).file(cx);
                let Terms { proposer, partner, give, want, .. } = terms;
                cx.log(Level::Info, format!("{proposer} gave {partner} {give:?} for {want:?}"));
            }
            None => cx.post(payer, Msg::Settled { goods: paid, swapped: false }),
        }
    }

    fn cancel(&mut self, cx: &mut Ctx<'_>) {
        let Some(terms) = self.terms.take() else { return };
        cx.post(&terms.proposer, Msg::Settled { goods: terms.give, swapped: false });
        cx.post(&terms.partner, Msg::Settled { goods: Goods::NONE, swapped: false });
        Books::of(Deed::TradeCancelled).file(cx);
    }
}
