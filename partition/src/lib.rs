//! The partition tree and planner of gamegrid.
