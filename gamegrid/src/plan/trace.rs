//! Recorded movement, read from a table of time, id, x and y.

use std::collections::BTreeMap;

use super::number::DecimalMark;
use super::table::{self, COLUMNS, Cause};

#[derive(Debug, PartialEq)]
pub struct Trace {
    /// By time, and never empty.
    pub samples: Vec<Sample>,
    pub players: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub time: f64,
    /// Counts from 0, in the order of the ids.
    pub player: usize,
    pub x: f64,
    pub y: f64,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TraceError {
    #[error("line {line}: {cause}")]
    Row { line: u64, cause: Cause },
    #[error(
        "it has no rows of data\n\
         help: give a text table of time, id, x and y, parted by tabs, commas, semicolons or spaces"
    )]
    Empty,
}

impl Trace {
    pub fn parse(bytes: &[u8]) -> Result<Self, TraceError> {
        let text = table::decode(bytes);
        let mark = decimal_mark(&text)?;
        let mut players = BTreeMap::<String, usize>::new();
        let mut samples = Vec::new();
        table::for_each_row(&text, |line, fields| {
            let number = |column: usize| {
                mark.parse(fields[column]).ok_or_else(|| {
                    let example = if mark == DecimalMark::Point { "12.5" } else { "12,5" };
                    let text = fields[column].chars().take(MAX_QUOTED_CHARS).collect();
                    Cause::NotANumber { column: COLUMNS[column], text, example }.at(line)
                })
            };
            let next = players.len();
            let player = *players.entry(canonical_id(fields[1], mark)).or_insert(next);
            samples.push(Sample { time: number(0)?, player, x: number(2)?, y: number(3)? });
            Ok(())
        })?;
        if samples.is_empty() {
            return Err(TraceError::Empty);
        }

        // The order of the rows must leave no mark on the result.
        let mut ranks = vec![0; players.len()];
        players.values().enumerate().for_each(|(rank, &player)| ranks[player] = rank);
        samples.iter_mut().for_each(|sample| sample.player = ranks[sample.player]);
        samples.sort_unstable_by(|a, b| {
            let order = a.time.total_cmp(&b.time).then(a.player.cmp(&b.player));
            order.then(a.x.total_cmp(&b.x)).then(a.y.total_cmp(&b.y))
        });
        Ok(Self { samples, players: players.len() })
    }
}

const MAX_QUOTED_CHARS: usize = 40;

/// The first number that can be read only one way decides for the whole file.
fn decimal_mark(text: &str) -> Result<DecimalMark, TraceError> {
    let (mut proven, mut doubt) = (None, None);
    // A bad row is left for the second pass, which finds the earliest.
    let _ = table::for_each_row(text, |line, [time, _, x, y]| {
        for field in [time, x, y] {
            proven = proven.or_else(|| DecimalMark::proven_by(field));
            if doubt.is_none() && field.contains(',') && DecimalMark::Point.parse(field).is_some() {
                doubt = Some(Cause::AmbiguousComma(field.into()).at(line));
            }
        }
        Ok(())
    });
    proven.map_or_else(|| doubt.map_or(Ok(DecimalMark::Point), Err), Ok)
}

/// `7`, `7.0` and `7e0` are one player. An id too long for a float keeps its digits.
fn canonical_id(id: &str, mark: DecimalMark) -> String {
    const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let number = mark.parse(id).or_else(|| DecimalMark::Point.parse(id));
    let whole = number.filter(|number| number.fract() == 0.0 && number.abs() < EXACT_BELOW);
    whole.map_or_else(|| id.into(), |number| number.to_string())
}
