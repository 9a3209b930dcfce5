//! A server for seamless multiplayer worlds that commits what one process would compute.
