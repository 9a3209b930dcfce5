//! Worlds of format 1, as the first release wrote them, on their way to today's format.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
    time::Duration,
};

use gamegrid_contract::{control::Overview, layout::MemberId};
use gamegrid_store::{Error, FORMAT_VERSION, Holding, Mode, Store, open};
use gamegrid_world::entity::Snapshot;

use crate::{
    backends::{Database, patiently, refusal},
    game::key,
    puppet::NOW,
    solo::login,
};

databases!(
    a_stopped_world_is_only_read_until_a_leader_migrates_it_whole,
    roles_that_start_together_migrate_once,
    a_world_that_is_not_stopped_is_refused_untouched,
    a_migration_that_fails_leaves_nothing,
    a_migration_that_is_killed_leaves_nothing,
);

pub fn recorded(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/compat/recorded/format-1").join(name)
}

/// All that a stopped world holds, but for its term.
fn contents(store: &dyn Store) -> (Overview, Snapshot, Vec<Holding>) {
    let (overview, mut holdings) = (store.overview().unwrap(), Vec::new());
    store.holdings(&mut |holding| holdings.push(holding)).unwrap();
    let world = store.world_at(overview.floor).unwrap();
    assert!(!world.entities.is_empty() && holdings.len() >= 5, "{holdings:?}");
    (Overview { term: 0, ..overview }, world, holdings)
}

fn a_stopped_world_is_only_read_until_a_leader_migrates_it_whole(database: &Database) {
    database.load(&recorded("stopped"));
    let rows = database.rows();
    let [node, leader] = [(); 2].map(|()| database.open());
    let before = contents(&*node);
    for write in [
        node.send(&key("live"), "earn", NOW),
        node.logins(MemberId(1), &[login("live", 1)], NOW).map(drop),
        node.take_calls(9, 1, u64::MAX / 4).map(drop),
        node.prune(0),
    ] {
        assert!(matches!(write, Err(Error::Unavailable(cause)) if cause.contains("format 1")));
    }
    assert!(open(&database.location(), Mode::ReadOnly).unwrap().lead().is_err());
    assert_eq!((database.format(), database.rows()), (1, rows));

    leader.lead().unwrap();
    assert_eq!((database.format(), contents(&*node)), (FORMAT_VERSION, before));
    // The first release knows only the flags 0 and 1, so its processes can read no row.
    let rows = database.rows();
    assert!(rows.iter().all(|(_, body)| body[8] >> 1 == FORMAT_VERSION as u8 - 1), "{rows:?}");
    let calls = node.take_calls(9, 1, u64::MAX / 4).unwrap();
    assert_eq!(
        (calls.len(), &calls[0].service[..], &calls[0].payload[..]),
        (1, "shop", &b"sword"[..])
    );
}

fn roles_that_start_together_migrate_once(database: &Database) {
    database.load(&recorded("stopped"));
    let (term, before) = {
        let store = database.open();
        (store.overview().unwrap().term, contents(&*store))
    };
    let mut terms = thread::scope(|scope| {
        let role = || {
            let store = database.open();
            assert_eq!(contents(&*store), before);
            patiently(|| store.lead()).unwrap()
        };
        [(); 4].map(|()| scope.spawn(role)).map(|thread| thread.join().unwrap())
    });
    terms.sort_unstable();
    assert_eq!(terms, [1, 2, 3, 4].map(|more| term + more));
    assert_eq!(contents(&*database.open()), before);
}

fn a_world_that_is_not_stopped_is_refused_untouched(database: &Database) {
    database.load(&recorded("crashed"));
    let files = database.files();
    for mode in [Mode::Exclusive, Mode::Shared, Mode::ReadOnly] {
        let error = refusal(&database.location(), mode);
        assert_eq!(error, Error::NotStopped { format: 1 });
        assert!(error.to_string().contains("help: run the old build"), "{error}");
    }
    assert!(database.files() == files && database.format() == 1);
}

#[test]
fn a_world_that_the_old_release_starts_again_is_not_migrated() {
    let database = Database::postgres();
    database.load(&recorded("stopped"));
    let standby = database.open();
    database.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    database.load(&recorded("crashed"));
    let rows = database.rows();
    assert_eq!(patiently(|| standby.lead()), Err(Error::NotStopped { format: 1 }));
    assert_eq!((database.format(), database.rows()), (1, rows));
}

fn a_migration_that_fails_leaves_nothing(database: &Database) {
    database.load(&recorded("stopped"));
    database.sql("UPDATE gamegrid_build SET body = (SELECT body FROM gamegrid_leases)");
    let rows = database.rows();
    assert!(matches!(database.open().lead(), Err(Error::Damaged(_))));
    assert_eq!((database.format(), database.rows()), (1, rows));
}

/// A trigger holds the migration at its last table, when all the others are written.
fn a_migration_that_is_killed_leaves_nothing(database: &Database) {
    database.load(&recorded("stopped"));
    let (rows, before) = (database.rows(), contents(&*database.open()));
    let (hold, release) = match database {
        // The ballast is more than SQLite caches, so uncommitted pages reach its log.
        Database::Sqlite(_) => (
            "CREATE TABLE ballast (body BLOB);
             CREATE TRIGGER hold AFTER UPDATE ON gamegrid_undeliverable BEGIN
                 INSERT INTO ballast VALUES (zeroblob(8000000));
                 SELECT count(*) FROM (WITH RECURSIVE n(i) AS
                     (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000000000) SELECT i FROM n);
             END",
            "DROP TRIGGER hold",
        ),
        Database::Postgres(..) => (
            "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 PERFORM set_config('application_name', 'held', false);
                 PERFORM pg_sleep(50); RETURN NEW; END $$;
             CREATE TRIGGER hold AFTER UPDATE ON gamegrid_undeliverable
                 FOR EACH ROW EXECUTE FUNCTION hold()",
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'held';
             DROP TRIGGER hold ON gamegrid_undeliverable",
        ),
    };
    database.sql(hold);
    let is_held = || match database {
        Database::Sqlite(folder) => {
            fs::metadata(folder.path().join("world.db-wal")).is_ok_and(|log| log.len() > 4_000_000)
        }
        Database::Postgres(..) => {
            database.number("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'held'")
                > 0
        }
    };
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "migration::a_process_that_leads"]);
    let mut leader = Killed(command.env(LEAD, database.location()).spawn().unwrap());
    while !is_held() {
        assert!(leader.0.try_wait().unwrap().is_none(), "the migration was not held");
        thread::sleep(Duration::from_millis(10));
    }
    drop(leader);

    // Until the server notices the loss, the migration has its tables to itself.
    database.sql(release);
    assert_eq!(contents(&*database.open()), before);
    assert_eq!((database.format(), database.rows()), (1, rows));
    let store = database.open();
    store.lead().unwrap();
    assert_eq!((database.format(), contents(&*store)), (FORMAT_VERSION, before));
}

/// Where the process that is to be killed finds its store.
const LEAD: &str = "MIGRATION_TEST_STORE";

/// It migrates the store that another test names, or else a world of its own.
#[test]
fn a_process_that_leads() {
    let own = env::var(LEAD).is_err().then(Database::sqlite);
    let location = own.as_ref().map_or_else(
        || env::var(LEAD).unwrap(),
        |own| {
            own.load(&recorded("stopped"));
            own.location()
        },
    );
    let store = open(&location, Mode::Exclusive).unwrap();
    let term = store.overview().unwrap().term;
    assert_eq!(store.lead(), Ok(term + 1));
}

/// Gets SIGKILL when it is dropped.
struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
