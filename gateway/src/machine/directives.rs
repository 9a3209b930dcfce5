//! What the coordinator has last said.

use gamegrid_contract::{
    Micros,
    control::{Anchor, Announcement, Directive},
    epoch::WorldId,
    layout::MemberId,
};
use gamegrid_link::LeaderClock;

pub struct Directives {
    /// On the gateway's clock.
    pub anchor: Anchor,
    pub refuse_logins: Option<String>,
    pub stopped: bool,
    pub world: WorldId,
    /// Logins from before this epoch have ended.
    pub logins_since: u64,
    /// The first is the herald.
    pub gateways: Vec<MemberId>,
    serial: (u64, u64),
    clock: LeaderClock,
    announced: (u64, u64),
}

impl Directives {
    pub fn new() -> Self {
        Self {
            anchor: Anchor { tick: 0, at: 0 },
            refuse_logins: None,
            stopped: false,
            world: WorldId::default(),
            logins_since: 0,
            gateways: Vec::new(),
            serial: (0, 0),
            clock: LeaderClock::default(),
            announced: (0, 0),
        }
    }

    /// Takes a directive, unless a newer one has come.
    pub fn accept(&mut self, now: Micros, directive: &Directive) -> bool {
        if directive.serial < self.serial {
            return false;
        }
        self.serial = directive.serial;
        self.anchor = self.clock.anchor(now, directive);
        self.refuse_logins.clone_from(&directive.refuse_logins);
        self.gateways.clone_from(&directive.gateways);
        self.stopped = directive.stopped;
        self.world = directive.epoch.store.world;
        self.logins_since = directive.epoch.logins_since;
        true
    }

    /// True the first time that it is shown an announcement.
    pub fn is_news(&mut self, announcement: &Announcement) -> bool {
        let is_news = self.announced < announcement.serial;
        self.announced = self.announced.max(announcement.serial);
        is_news
    }
}
