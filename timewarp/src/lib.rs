//! One gamegrid zone: frames, history, rollback and commit.
