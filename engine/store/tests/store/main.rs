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

mod backends;
mod folders;
mod game;
mod keys;
mod logins;
mod puppet;
mod races;
mod replay;
mod server;
mod solo;
mod zones;
