//! One statement for many rows of parameters, which travel as an array for each column.
//!
//! A statement costs the server several times what a row does. Each row is found by a lateral
//! subquery that the planner cannot flatten, so a plan made for an empty table still uses the index.

use crate::sql::{Query, Value, schema::Shape};

/// Runs `select`, which must have a `LIMIT` or an `OFFSET`, for each row. A last column counts the
/// rows from 1.
pub(super) fn select(select: &str, rows: Vec<Vec<Value>>) -> Query {
    let (each, select, arrays) = for_each(select, rows);
    (format!("SELECT found.*, given.n FROM {each}, LATERAL ({select}) AS found"), arrays)
}

pub(super) fn delete(table: &str, from: &str, rows: Vec<Vec<Value>>) -> Query {
    let (each, from, arrays) = for_each(from, rows);
    let sql = format!(
        "DELETE FROM gamegrid_{table} WHERE ctid = ANY (ARRAY(SELECT found.place FROM {each},
             LATERAL (SELECT ctid AS place {from} OFFSET 0) AS found))"
    );
    (sql, arrays)
}

pub(super) fn add(shape: &Shape, rows: Vec<Vec<Value>>) -> Query {
    let ((unnest, arrays), columns) = (unnest(rows), shape.columns.join(", "));
    (format!("INSERT INTO gamegrid_{} ({columns}) SELECT * FROM {unnest}", shape.table), arrays)
}

/// No two rows may have one key.
pub(super) fn put(shape: &Shape, rows: Vec<Vec<Value>>) -> Query {
    let (unnest, arrays) = unnest(rows);
    if !shape.is_versioned {
        return (shape.upsert(&format!("SELECT * FROM {unnest}")), arrays);
    }
    let (table, columns) = (shape.table, shape.columns.join(", "));
    let is_its: Vec<_> = shape.key().iter().map(|it| format!("{it} = given.{it}")).collect();
    let sql = format!(
        "WITH found AS (SELECT given.*, (SELECT ctid FROM gamegrid_{table} WHERE {}
             ORDER BY version DESC LIMIT 1) AS place FROM {unnest} AS given ({columns})),
         replaced AS (UPDATE gamegrid_{table} AS stored SET {}, version = DEFAULT
             FROM found WHERE stored.ctid = found.place)
         INSERT INTO gamegrid_{table} ({columns}) SELECT {columns} FROM found WHERE place IS NULL",
        is_its.join(" AND "),
        shape.assignments("found"),
    );
    (sql, arrays)
}

/// The relation `given`, `sql` with its columns for parameters, and its arrays.
fn for_each(sql: &str, rows: Vec<Vec<Value>>) -> (String, String, Vec<Value>) {
    let (unnest, arrays) = unnest(rows);
    let columns: String = (1..=arrays.len()).map(|number| format!("p{number}, ")).collect();
    let each = format!("{unnest} WITH ORDINALITY AS given ({columns}n)");
    (each, sql.replace('$', "given.p"), arrays)
}

fn unnest(rows: Vec<Vec<Value>>) -> (String, Vec<Value>) {
    let empty = |value: &Value| match value {
        Value::Integer(_) | Value::Integers(_) => Value::Integers(Vec::new()),
        Value::Blob(_) | Value::Blobs(_) => Value::Blobs(Vec::new()),
    };
    let mut arrays: Vec<_> = rows.first().into_iter().flatten().map(empty).collect();
    for row in rows {
        for pair in arrays.iter_mut().zip(row) {
            match pair {
                (Value::Integers(array), Value::Integer(value)) => array.push(value),
                (Value::Blobs(array), Value::Blob(value)) => array.push(value),
                _ => unreachable!("the rows of a statement have the same types"),
            }
        }
    }
    let parameter = |(number, array): (usize, &Value)| match array {
        Value::Blobs(_) => format!("${number}::BYTEA[]"),
        _ => format!("${number}::BIGINT[]"),
    };
    let parameters: Vec<_> = (1..).zip(&arrays).map(parameter).collect();
    (format!("unnest({})", parameters.join(", ")), arrays)
}
