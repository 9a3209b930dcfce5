//! The world model's rules, on `Reference`.

mod failures;
mod hashing;
mod keys;
mod near;
mod script;
mod secrets;
mod shapes;
mod shared;
mod values;
mod views;
