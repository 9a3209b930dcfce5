//! The gamegrid world model: the Game trait, the step function and the reference simulator.
