//! A world keeps one secret for life.

use gamegrid_contract::layout::ZoneId;
use gamegrid_store::{Store, draw_secret};
use gamegrid_world::Secret;

use crate::{game::key, migration::recorded, puppet::*};

contract!(the_first_secret_stays_and_zones_get_it, a_world_that_has_ids_takes_no_other_secret);

mod migrated {
    use super::*;

    databases!(a_migration_draws_a_secret_and_keeps_the_ids);

    fn a_migration_draws_a_secret_and_keeps_the_ids(database: &crate::backends::Database) {
        database.load(&recorded("stopped"));
        let (rows, store) = (database.rows(), database.open());
        store.give_secret(&draw_secret()).unwrap();
        assert_eq!(database.rows(), rows);
        store.lead().unwrap();
        let secret = store.secret().unwrap();
        assert!(!secret.salts_ids && secret != Secret::KNOWN);
        store.lead().unwrap();
        assert_eq!(database.open().secret().unwrap(), secret);
    }
}

fn the_first_secret_stays_and_zones_get_it(store: &dyn Store) {
    let [first, second] = [(); 2].map(|()| draw_secret());
    assert_ne!(first, second);
    [first, second].iter().for_each(|secret| store.give_secret(secret).unwrap());
    start(store, [WHOLE]);
    assert_eq!([store.secret().unwrap(), store.restore(ZoneId(1), 1).unwrap().secret], [first; 2]);
}

fn a_world_that_has_ids_takes_no_other_secret(store: &dyn Store) {
    store.send(&key("ada"), "earn", NOW).unwrap();
    store.give_secret(&draw_secret()).unwrap();
    assert_eq!(store.secret().unwrap(), Secret::KNOWN);
}
