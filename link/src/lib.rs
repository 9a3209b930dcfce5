//! Authenticated gRPC streams and discovery between gamegrid's roles.
