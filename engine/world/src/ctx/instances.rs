//! Leaving the world, and the way into and out of instances.

use super::{Ctx, Fate};
use crate::{
    Game, Pos, RulesExt,
    entity::{Exit, Keyed},
    output::OutputKind,
    sites::NEW_INSTANCE,
    spatial::Transform,
};

/// Instances, if the [rules](crate::Rules::instances) have them. [`Pos::in_new_instance`] opens one.
impl<G: Game> Ctx<'_, G> {
    /// Whether this entity is in an instance.
    pub fn in_instance(&self) -> bool {
        self.model.rules().sites().is_instance(self.me.pos.layer)
    }

    /// Teleports back to where it came from into its instance, or else to the same place on layer 0.
    /// Outside an instance it does nothing.
    #[track_caller]
    pub fn leave_instance(&mut self) {
        if self.in_instance() {
            let exit = self.me.keyed.as_ref().and_then(|keyed| keyed.exit.as_deref());
            self.teleport(exit.map_or(self.me.pos.on_layer(0), |exit| exit.pos));
            self.boards = exit.and_then(|exit| exit.attachment);
        }
    }

    /// Closes the instance on `layer` for good, from anywhere, if it is open. It is a far action.
    ///
    /// Every entity in it takes a last step, with [`InstanceClosed`](crate::Event::InstanceClosed).
    /// So does one that is parked there or on its way, when it arrives.
    #[track_caller]
    pub fn close_instance(&mut self, layer: u32) {
        self.output(OutputKind::CloseInstance { layer });
    }

    /// Ends the last step in a closed instance.
    #[cold]
    pub(crate) fn evict(&mut self, keyed: Option<&Keyed>) {
        if let Some(effects) = &mut self.effects {
            effects.spawns.clear();
        }
        let leaves = self.destination.is_some_and(|to| to.layer != self.me.pos.layer);
        let returns = keyed.is_some_and(|keyed| keyed.exit.is_some() || keyed.login != 0);
        match self.fate {
            Fate::Despawn => {}
            _ if leaves => {}
            fate if returns => {
                self.leave_instance();
                self.fate = if matches!(fate, Fate::Park) { fate } else { Fate::Teleport };
            }
            _ => self.despawn(),
        }
    }

    /// Notes in `keyed` how the entity is to come back from the store, and returns where.
    pub(crate) fn depart(&self, keyed: &mut Keyed) -> Pos {
        let (sites, transform) = (self.model.rules().sites(), self.transform.unwrap_or_default());
        let (pos, attachment) = (self.next_pos, transform.wanted_attachment());
        let (to, boards) = self.destination.map_or((pos, attachment), |to| (to, self.boards));
        // A carrier can be in an instance, wherever it was before.
        if to.layer != NEW_INSTANCE && !sites.is_instance(to.layer) && boards.is_none() {
            keyed.exit = None;
        } else if !sites.is_instance(pos.layer) {
            keyed.exit = Some(Box::new(Exit {
                pos,
                attachment: attachment.filter(|_| attachment != boards),
            }));
        }
        keyed.transform = Transform { attachment: boards, plan: None, ..transform }.boxed();
        keyed.is_evicted = false;
        to
    }
}
