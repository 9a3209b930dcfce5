//! The table of clients. A client's slot is how the rest of the machine refers to it.

use std::ops::{Index, IndexMut, Range};

use gamegrid_contract::Micros;
use gamegrid_world::{EntityId, collections::Map};
use slab::Slab;

use super::{channel::Channel, logins::LoginState, player::Player};

#[derive(Default)]
pub struct Clients {
    all: Slab<Client>,
    /// Every slot that was ever used, with players that stand near each other together.
    by_place: Vec<Slot>,
    last_serial: u64,
    open_channels: usize,
    /// The latest, and the one before, which lives on until a move within this gateway has ended.
    by_entity: Map<EntityId, (Slot, Option<ConnectionId>)>,
}

/// Used again once its client is gone.
pub type Slot = usize;

/// Never used twice by one gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId {
    serial: u64,
    slot: Slot,
}

/// A connection, and after it the login that it leaves behind.
pub struct Client {
    serial: u64,
    /// Only [`Clients::take_channel`] takes it.
    pub channel: Option<Channel>,
    pub login: LoginState,
    /// Only [`Clients::set_player`] sets it. It is not boxed, so that a round reads the clients in
    /// the order of memory.
    pub player: Option<Player>,
}

impl Clients {
    pub fn open(
        &mut self,
        now: Micros,
        login: LoginState,
        has_datagrams: bool,
    ) -> (Slot, ConnectionId) {
        self.last_serial += 1;
        self.open_channels += 1;
        let (serial, slot) = (self.last_serial, self.all.vacant_key());
        let id = ConnectionId { serial, slot };
        self.all.insert(Client {
            serial,
            channel: Some(Channel::new(now, id, has_datagrams)),
            login,
            player: None,
        });
        self.by_place.extend(self.by_place.len()..=slot);
        (slot, id)
    }

    pub fn take_channel(&mut self, slot: Slot) -> Option<Channel> {
        let channel = self.all.get_mut(slot)?.channel.take()?;
        self.open_channels -= 1;
        Some(channel)
    }

    pub fn set_player(&mut self, slot: Slot, player: Player) {
        let earlier = self.slot_of_player(player.entity).map(|slot| self.id(slot));
        self.by_entity.insert(player.entity, (slot, earlier));
        self.all[slot].player = Some(player);
    }

    pub fn remove(&mut self, slot: Slot) -> Client {
        let client = self.all.remove(slot);
        self.open_channels -= usize::from(client.channel.is_some());
        if let Some(player) =
            client.player.as_ref().filter(|it| self.slot_of_player(it.entity) == Some(slot))
        {
            self.by_entity.remove(&player.entity);
        }
        client
    }

    pub fn slot_of(&self, id: ConnectionId) -> Option<Slot> {
        self.all.get(id.slot).filter(|client| client.serial == id.serial).map(|_| id.slot)
    }

    pub fn id(&self, slot: Slot) -> ConnectionId {
        ConnectionId { serial: self.all[slot].serial, slot }
    }

    pub fn slot_of_player(&self, entity: EntityId) -> Option<Slot> {
        self.by_entity.get(&entity).map(|(slot, _)| *slot)
    }

    /// Also the one that it is moving from.
    pub fn slots_of_player(&self, entity: EntityId) -> impl Iterator<Item = Slot> + use<> {
        let (latest, earlier) = self.by_entity.get(&entity).copied().unzip();
        latest.into_iter().chain(earlier.flatten().and_then(|id| self.slot_of(id)))
    }

    /// Every slot that is or was in use.
    pub fn slots(&self) -> Range<Slot> {
        0..self.by_place.len()
    }

    /// The same slots. In this order, what one client sees is mostly in the cache from the one before.
    #[inline]
    pub fn by_place(&self) -> &[Slot] {
        &self.by_place
    }

    /// Orders them from west to east, in stripes of this width.
    pub fn sort_by_place(&mut self, stripe: u32) {
        self.by_place.sort_by_cached_key(|slot| {
            let (pos, _) = self.all.get(*slot)?.player.as_ref()?.last_seen?;
            Some((pos.layer, pos.y as u32 / stripe, pos.x))
        });
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Option<&Client> {
        self.all.get(slot)
    }

    #[inline]
    pub fn player_mut(&mut self, slot: Slot) -> Option<&mut Player> {
        self.all.get_mut(slot)?.player.as_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Client> {
        self.all.iter().map(|(_, client)| client)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (ConnectionId, &mut Client)> {
        self.all
            .iter_mut()
            .map(|(slot, client)| (ConnectionId { serial: client.serial, slot }, client))
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn open_channels(&self) -> usize {
        self.open_channels
    }

    pub fn players(&self) -> usize {
        self.by_entity.len()
    }
}

impl Index<Slot> for Clients {
    type Output = Client;

    #[inline]
    fn index(&self, slot: Slot) -> &Client {
        &self.all[slot]
    }
}

impl IndexMut<Slot> for Clients {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Client {
        &mut self.all[slot]
    }
}
