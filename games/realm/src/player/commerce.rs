//! A player's side of trades and purchases.

use gamegrid::{CallId, EntityId, Key};
use serde::{Deserialize, Serialize};

use super::Player;
use crate::{
    Ctx, Deed, Escrow, Fixture, Goods, Item, Msg, Public, Terms, keys,
    wire::{self, Purchase, Trade},
};

/// The one trade that it is in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Deal {
    escrow: Key,
    pub trade: Trade,
}

/// The one purchase that waits for the shop's answer. It holds the price until then.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Order {
    call: CallId,
    pub item: Item,
    paid: Goods,
}

const SHOP_RADIUS: u32 = 400;

impl Player {
    pub(crate) fn holdings(&self) -> Goods {
        self.goods + self.order.as_ref().map_or(Goods::NONE, |order| order.paid)
    }

    pub(super) fn offer(&mut self, to: EntityId, give: Goods, want: Goods, cx: &mut Ctx<'_>) {
        let found = cx.get(to).filter(|_| to != cx.id());
        let Some(Public::Player { key: partner, .. }) = found.map(|found| found.public) else {
            return self.tell("That player is not near.", cx);
        };
        if self.deal.is_some() {
            return self.tell("You are already trading.", cx);
        } else if !self.goods.take(give) {
            return self.tell("You do not have that much.", cx);
        }
        self.deals += 1;
        let (escrow, name) = (keys::escrow(cx.id(), self.deals), self.name.clone());
        let (proposer, partner) = (self.key.clone(), partner.clone());
        let expires_at = cx.tick() + Escrow::OPEN_TICKS;
        let terms =
            Terms { proposer, proposer_name: name.clone(), partner, give, want, expires_at };
        cx.post(&escrow, Msg::Open(terms));
        let trade =
            Trade { number: self.deals, proposer: name, give, get: want, paid: true, expires_at };
        (self.deal, self.hidden) = (Some(Deal { escrow, trade }), false);
    }

    pub(super) fn consider(&mut self, escrow: &Key, terms: &Terms, cx: &mut Ctx<'_>) {
        if self.deal.is_some() {
            cx.post(&terms.proposer, Msg::Busy { name: self.name.clone() });
        }
        if self.deal.is_some() || !self.is_active() {
            return cx.post(escrow, Msg::Cancel);
        }
        self.deals += 1;
        let (number, proposer) = (self.deals, terms.proposer_name.clone());
        let Terms { want: give, give: get, expires_at, .. } = *terms;
        let trade = Trade { number, proposer, give, get, paid: false, expires_at };
        self.deal = Some(Deal { escrow: escrow.clone(), trade });
    }

    pub(super) fn accept(&mut self, number: u64, cx: &mut Ctx<'_>) {
        let Some(Deal { escrow, trade }) = &mut self.deal else { return };
        if trade.number != number || trade.paid {
            return;
        } else if !self.goods.take(trade.give) {
            return self.tell("You do not have that much.", cx);
        }
        trade.paid = true;
        cx.post(escrow, Msg::Pay(trade.give));
    }

    /// Only asks. The escrow may already have settled.
    pub(super) fn cancel_trade(&mut self, cx: &mut Ctx<'_>) {
        if let Some(deal) = self.deal.take() {
            cx.post(&deal.escrow, Msg::Cancel);
        }
    }

    pub(super) fn settle(&mut self, escrow: &Key, goods: Goods, swapped: bool, cx: &Ctx<'_>) {
        self.goods += goods;
        let news = match self.deal.take_if(|deal| deal.escrow == *escrow) {
            _ if swapped => "The trade is done.",
            Some(deal) if cx.tick() >= deal.trade.expires_at => "The offer has run out.",
            Some(_) => "The trade is off.",
            None => return,
        };
        self.tell(news, cx);
    }

    pub(super) fn buy(&mut self, item: Item, cx: &mut Ctx<'_>) {
        let paid = item.price();
        if self.order.is_some() {
            self.tell("The shop is still working on your last order.", cx);
        } else if !cx.near(SHOP_RADIUS).any(|it| *it.public == Public::Fixture(Fixture::Shop)) {
            self.tell("There is no shop near.", cx);
        } else if !self.goods.take(paid) {
            self.tell("You do not have enough gold.", cx);
        } else {
            let purchase = Purchase { player: self.key.to_string(), item, gold: paid.gold };
            let request = serde_json::to_vec(&purchase).expect("a purchase is plain JSON");
            let call = cx.call(wire::SHOP_SERVICE, request);
            self.order = Some(Order { call, item, paid });
        }
    }

    pub(super) fn complete_order(&mut self, call: CallId, approved: bool, cx: &Ctx<'_>) {
        let Some(order) = self.order.take_if(|order| order.call == call) else { return };
        if approved {
            self.goods += order.item.one();
            self.books.minted += order.item.one();
            self.books.burned += order.paid;
            self.books.note(Deed::Bought);
            self.tell("The shop thanks you.", cx);
        } else {
            self.goods += order.paid;
            self.books.note(Deed::Refunded);
            self.tell("The shop's service refused or is away. Your gold is back.", cx);
        }
    }
}
