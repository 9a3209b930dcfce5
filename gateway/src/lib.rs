//! The gamegrid role that holds the clients.
