//! The tables, and how a row of each is replaced.
//!
//! While a snapshot is held, as by `pg_dump`, PostgreSQL keeps every version of a row, and a look-up
//! by key passes through them all. So the rows that are rewritten most have a rising *version* at
//! the end of their key, and a look-up goes backward from the newest. The world's one row has its
//! id for that. Only the holder of a row's lock replaces it, and only the world's adds one.

use super::Session;
use crate::table::Table;

const VERSIONED: [Table; 2] = [Table::KeyCopies, Table::States];

/// The columns that a write gives, of which the first make the key.
pub(super) struct Shape {
    pub table: &'static str,
    pub columns: &'static [&'static str],
    pub key_columns: usize,
    /// On PostgreSQL.
    pub is_versioned: bool,
}

impl Shape {
    pub const KEYS: Self = Self {
        table: "keys",
        columns: &["name", "queue", "slot", "x", "y", "number", "mail_seq", "body"],
        key_columns: 1,
        is_versioned: true,
    };
    pub const ZONES: Self = Self {
        table: "zones",
        columns: &["id", "until", "body"],
        key_columns: 1,
        is_versioned: true,
    };
    /// Lists the zones on PostgreSQL, where an index of their own table would list each version.
    pub const ZONE_ENDS: Self =
        Self { table: "zone_ends", columns: &["id", "until"], key_columns: 1, is_versioned: false };

    pub fn of(table: Table) -> Self {
        let (columns, is_versioned) = (&["major", "minor", "body"], VERSIONED.contains(&table));
        Self { table: table.name(), columns, key_columns: 2, is_versioned }
    }

    pub fn key(&self) -> &'static [&'static str] {
        &self.columns[..self.key_columns]
    }

    /// Sets each other column to that of the relation `from`.
    pub fn assignments(&self, from: &str) -> String {
        let each = self.columns[self.key_columns..].iter().map(|it| format!("{it} = {from}.{it}"));
        each.collect::<Vec<_>>().join(", ")
    }

    /// Adds or replaces the rows of `source`, in a table without versions.
    pub fn upsert(&self, source: &str) -> String {
        let (table, columns, key) = (self.table, self.columns.join(", "), self.key().join(", "));
        format!(
            "INSERT INTO gamegrid_{table} ({columns}) {source} ON CONFLICT ({key}) DO UPDATE SET {}",
            self.assignments("excluded")
        )
    }

    /// The same, for one row of parameters.
    pub fn upsert_one(&self) -> String {
        let values: Vec<_> = (1..=self.columns.len()).map(|number| format!("${number}")).collect();
        self.upsert(&format!("VALUES ({})", values.join(", ")))
    }
}

/// The statements that bring the tables from a format to today's. Format 0 has none.
pub(super) fn upgrade<S: Session>(format: u32) -> String {
    let (mut sql, blob) = (String::new(), S::BLOB);
    if format < 1 {
        sql += &format!(
            "CREATE TABLE gamegrid_world (id BIGINT PRIMARY KEY, body {blob} NOT NULL);
             INSERT INTO gamegrid_world VALUES (0, '');
             CREATE TABLE gamegrid_zones (id BIGINT PRIMARY KEY, until BIGINT NOT NULL,
                 body {blob} NOT NULL);
             CREATE INDEX gamegrid_zones_until ON gamegrid_zones (until);
             CREATE TABLE gamegrid_keys (name {blob} PRIMARY KEY, queue BIGINT NOT NULL,
                 slot BIGINT NOT NULL, x BIGINT NOT NULL, y BIGINT NOT NULL, body {blob} NOT NULL);"
        );
    }
    for table in Table::ALL.iter().filter(|table| table.since() > format) {
        sql += &format!(
            "CREATE TABLE gamegrid_{} (major BIGINT NOT NULL, minor BIGINT NOT NULL,
                 body {blob} NOT NULL, PRIMARY KEY (major, minor));",
            table.name()
        );
    }
    if format == 1 {
        sql += "DROP INDEX gamegrid_keys_queue;";
    }
    if format < 2 {
        sql += "ALTER TABLE gamegrid_keys ADD COLUMN number BIGINT NOT NULL DEFAULT 0;
                ALTER TABLE gamegrid_keys ADD COLUMN mail_seq BIGINT NOT NULL DEFAULT 0;
                CREATE INDEX gamegrid_keys_queue ON gamegrid_keys (queue, slot, x, y) WHERE queue > 0;";
    }
    if format < 2 && S::IS_MULTIVERSION {
        sql += "CREATE TABLE gamegrid_zone_ends (id BIGINT PRIMARY KEY, until BIGINT NOT NULL);
                CREATE INDEX gamegrid_zone_ends_until ON gamegrid_zone_ends (until);
                INSERT INTO gamegrid_zone_ends SELECT id, until FROM gamegrid_zones;
                DROP INDEX gamegrid_zones_until;";
        // Their bodies are large, and compressed already.
        for table in [Table::Checkpoints, Table::Interims].map(Table::name) {
            sql += &format!("ALTER TABLE gamegrid_{table} ALTER COLUMN body SET STORAGE EXTERNAL;");
        }
        for shape in [Shape::KEYS, Shape::ZONES].into_iter().chain(VERSIONED.map(Shape::of)) {
            let (table, key) = (shape.table, shape.key().join(", "));
            sql += &format!(
                "ALTER TABLE gamegrid_{table} ADD COLUMN version BIGINT NOT NULL DEFAULT 0,
                     DROP CONSTRAINT gamegrid_{table}_pkey, ADD PRIMARY KEY ({key}, version);
                 ALTER TABLE gamegrid_{table} ALTER COLUMN version SET DEFAULT txid_current();"
            );
        }
    }
    sql
}
