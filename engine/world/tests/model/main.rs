//! The world model's rules, on `Reference`.

mod failures;
mod keys;
mod near;
mod script;
mod values;
