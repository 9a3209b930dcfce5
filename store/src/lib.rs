//! The gamegrid store: journal, checkpoints, keys and mail on SQLite or PostgreSQL.
