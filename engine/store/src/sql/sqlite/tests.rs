use std::thread;

use super::*;
use crate::table::Table;

#[test]
fn a_writer_that_fails_in_a_shared_commit_leaves_nothing_and_spoils_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::open(folder.path(), Mode::Exclusive).unwrap();
    let place = |number| Table::Journal.at(number, 0);
    let failure = Error::Invalid("it gave up".into());
    thread::scope(|scope| {
        let mut second = None;
        let first = store.transact(Access::Write, |tx| {
            second = Some(scope.spawn(|| {
                store.transact(Access::Write, |tx| {
                    tx.put(place(2), &2)?;
                    Err::<(), _>(failure.clone())
                })
            }));
            // With a writer waiting, this one leaves its commit to it.
            while store.writers.load(Ordering::SeqCst) == 0 {
                thread::yield_now();
            }
            tx.put(place(1), &1)
        });
        assert_eq!((first, second.unwrap().join().unwrap()), (Ok(()), Err(failure.clone())));
    });

    drop(store);
    let store = Sqlite::open(folder.path(), Mode::Exclusive).unwrap();
    let found =
        [1, 2].map(|number| store.transact(Access::Read, |tx| tx.find::<i32>(place(number))));
    assert_eq!(found, [Ok(Some(1)), Ok(None)]);
}
