//! The gamegrid role that runs zones.
