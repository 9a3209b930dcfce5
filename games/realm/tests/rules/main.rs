//! The game's rules, on a `TestWorld`.

mod combat;
mod drawing;
mod economy;
mod ferry;
mod hostile;
mod manual;
mod maps;
mod operations;
mod scene;
mod social;
mod trade;
mod travel;
mod upgrade;
