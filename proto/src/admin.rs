//! The operator's interface to a world.

/// `gamegrid.admin.v1`.
pub mod v1 {
    tonic::include_proto!("gamegrid.admin.v1");
}
