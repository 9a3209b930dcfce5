//! A top-down shooter on gamegrid.
