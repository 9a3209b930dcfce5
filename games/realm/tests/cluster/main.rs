//! Realm on real processes.

mod books;
mod page;
