//! What operators want: whether the world runs, which nodes drain, and what is published.
//!
//! Their commands wait in the store as instructions. Each leader takes up those that it finds, and
//! orders one deleted when it is done, so a command has its effect once, whoever leads.

use std::collections::{BTreeMap, BTreeSet};

use gamegrid_contract::{
    Micros,
    control::{Announcement, Instruction, Order},
    layout::MemberId,
};

use super::{members::Members, world::World};

/// How long a publication is in every directive, any of which may be lost.
pub const ANNOUNCEMENT_MICROS: Micros = 3_000_000;

#[derive(Default)]
pub(super) struct Intent {
    /// A world is started only if it was stopped by this change or an earlier one.
    pub start_through_change: Option<u64>,
    stop_wanted: bool,
    /// The instructions that the store has, by serial.
    pending: BTreeMap<u64, Pending>,
}

struct Pending {
    instruction: Instruction,
    first_directed: Option<Micros>,
}

impl Intent {
    pub fn stop(&mut self) {
        self.stop_wanted = true;
    }

    pub fn start(&mut self) {
        self.stop_wanted = false;
        // A stop that is still on its way to the store is undone too.
        self.start_through_change = Some(u64::MAX);
    }

    pub fn wants_stop(&self) -> bool {
        self.stop_wanted
    }

    pub fn may_start(&self, world: &World) -> bool {
        !self.stop_wanted && self.start_through_change >= Some(world.overview.latest_change_id())
    }

    /// Whether a leader that came now would still find an order to stop.
    pub fn has_pending_stop(&self) -> bool {
        self.pending.values().any(|it| it.instruction == Instruction::Stop)
    }

    pub fn adopt(&mut self, instructions: &[(u64, Instruction)]) {
        let mut known = std::mem::take(&mut self.pending);
        for (serial, instruction) in instructions {
            let pending = known.remove(serial).unwrap_or_else(|| {
                match instruction {
                    Instruction::Stop => self.stop(),
                    Instruction::Start => self.start(),
                    Instruction::Drain(_) | Instruction::Publish(_) => {}
                }
                Pending { instruction: instruction.clone(), first_directed: None }
            });
            self.pending.insert(*serial, pending);
        }
    }

    pub fn drains(&self) -> BTreeSet<MemberId> {
        let nodes = self.pending.values().flat_map(|it| match &it.instruction {
            Instruction::Drain(nodes) => &nodes[..],
            _ => &[],
        });
        nodes.copied().collect()
    }

    /// For a directive that is about to be sent. Time does not count while a gateway is cut off.
    pub fn announce(&mut self, now: Micros, members: &Members) -> Vec<Announcement> {
        let announcements = self.pending.values_mut().filter_map(|it| {
            let Instruction::Publish(announcement) = &it.instruction else { return None };
            it.first_directed =
                it.first_directed.or(Some(now)).filter(|_| !members.lacks_gateway());
            Some(announcement.clone())
        });
        announcements.collect()
    }

    pub fn order_done(
        &self,
        now: Micros,
        world: &World,
        members: &Members,
        orders: &mut Vec<Order>,
    ) {
        let runs = !world.is_empty() && !world.is_stopping();
        for (&serial, Pending { instruction, first_directed }) in &self.pending {
            let is_done = match instruction {
                Instruction::Stop => world.is_empty(),
                Instruction::Start => runs || self.has_pending_stop(),
                Instruction::Drain(nodes) => nodes.iter().all(|&node| members.is_forgotten(node)),
                Instruction::Publish(_) => {
                    first_directed.is_some_and(|at| now >= at + ANNOUNCEMENT_MICROS)
                }
            };
            orders.extend(is_done.then_some(Order::Done { serial }));
        }
    }
}
