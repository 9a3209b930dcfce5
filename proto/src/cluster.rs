//! The internal streams between roles.

tonic::include_proto!("gamegrid.cluster");
