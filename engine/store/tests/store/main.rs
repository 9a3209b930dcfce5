//! The contract, which runs unchanged on every backend, and what is particular to each.

/// Runs each function, which takes a new store, on every backend.
macro_rules! contract {
    ($($test:ident),* $(,)?) => {
        contract!(@on memory: $($test),*);
        contract!(@on sqlite: $($test),*);
        contract!(@on postgres: $($test),*);
    };
    (@on $backend:ident: $($test:ident),*) => {
        mod $backend {$(
            #[test]
            fn $test() {
                crate::backends::$backend(super::$test);
            }
        )*}
    };
}

/// Runs each function, which takes a new `Database`, on both that have SQL.
macro_rules! databases {
    ($($test:ident),* $(,)?) => {
        databases!(@on sqlite: $($test),*);
        databases!(@on postgres: $($test),*);
    };
    (@on $backend:ident: $($test:ident),*) => {
        mod $backend {$(
            #[test]
            fn $test() {
                super::$test(&crate::backends::Database::$backend());
            }
        )*}
    };
}

mod addresses;
mod backends;
mod backlog;
mod costs;
mod damage;
mod desk;
mod epochs;
mod folders;
mod game;
mod globals;
mod interims;
mod keys;
mod libpq;
mod lobby;
mod logins;
mod mail;
mod migration;
mod outages;
mod past;
mod puppet;
mod races;
mod replay;
mod secrets;
mod server;
mod solo;
mod zones;
