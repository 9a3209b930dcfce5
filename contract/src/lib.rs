//! The messages that gamegrid's roles exchange with each other and with the store.
