//! The gamegrid coordinator: balancing, failover, the admin API and the console.
