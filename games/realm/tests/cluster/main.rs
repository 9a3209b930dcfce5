//! Realm on real processes.

mod books;
mod csharp;
mod page;
