//! Recorded movement, read from a table of time, id, x and y.

use std::collections::BTreeMap;

use unicode_normalization::UnicodeNormalization;

use super::columns::{Choice, Columns, HELP, ID, ROLES, TIME, X, Y};
use super::number::DecimalMark;
use super::table::{Cause, Row, Table, is_spreadsheet_error};

#[derive(Debug)]
pub struct Trace {
    /// By time, and never empty.
    pub samples: Vec<Sample>,
    /// Sorted. A sample's `player` is its index.
    pub ids: Vec<String>,
    pub columns: Columns,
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
    #[error("{column} seems to number the rows, so it is not the {role}\n{HELP}")]
    RowNumber { column: String, role: &'static str },
    #[error("y could be {y} or {z}, as the first varies less and may be the height\n{HELP}")]
    Height { y: String, z: String },
    #[error(
        "the time {0} is too large for seconds\n\
         help: give --time-unit, such as 0.001 for milliseconds"
    )]
    UnknownUnit(f64),
}

impl Trace {
    /// With a `choice`, the columns and ids are taken as they are.
    pub fn parse(text: &[u8], choice: Option<&Choice>) -> Result<Self, TraceError> {
        let table = Table::new(text, choice)?;
        let mark = decimal_mark(&table)?;
        let mut players = BTreeMap::<String, usize>::new();
        let (mut samples, mut heights) = (Vec::new(), Vec::new());
        table.for_each_row(|Row { line, fields, z }| {
            let quoted = |role: usize| fields[role].chars().take(MAX_QUOTED_CHARS).collect();
            let number = |role: usize| {
                mark.parse(fields[role]).ok_or_else(|| {
                    let example = if mark == DecimalMark::Point { "12.5" } else { "12,5" };
                    Cause::NotANumber { column: ROLES[role], text: quoted(role), example }.at(line)
                })
            };
            let next = players.len();
            let player = *players.entry(canonical_id(fields[ID], mark)).or_insert(next);
            samples.push(Sample { time: number(TIME)?, player, x: number(X)?, y: number(Y)? });
            heights.extend(z.and_then(|z| mark.parse(z)));
            let is_no_id = NO_IDS.contains(&fields[ID]) || is_spreadsheet_error(fields[ID]);
            if is_no_id && choice.is_none() {
                Err(Cause::NotAnId(quoted(ID)).at(line))
            } else {
                Ok(())
            }
        })?;
        if samples.is_empty() {
            return Err(TraceError::Empty);
        } else if choice.is_none() {
            check_columns(&table.columns, &samples, players.len(), &heights)?;
        }

        // The order of the rows must leave no mark on the result.
        let mut ranks = vec![0; players.len()];
        players.values().enumerate().for_each(|(rank, &player)| ranks[player] = rank);
        samples.iter_mut().for_each(|sample| sample.player = ranks[sample.player]);
        samples.sort_unstable_by(|a, b| {
            let order = a.time.total_cmp(&b.time).then(a.player.cmp(&b.player));
            order.then(a.x.total_cmp(&b.x)).then(a.y.total_cmp(&b.y))
        });
        Ok(Self { samples, ids: players.into_keys().collect(), columns: table.columns })
    }

    /// The seconds that 1 in the time column stands for, if no flag says.
    pub fn time_unit(&self) -> Result<f64, TraceError> {
        let last = self.samples[self.samples.len() - 1].time;
        let seconds = (last < MAX_PLAUSIBLE_SECONDS).then_some(1.0);
        self.columns.time_unit().or(seconds).ok_or(TraceError::UnknownUnit(last))
    }

    /// Two ids that differ only in letter case or a final mark, as after a slip in typing.
    pub fn similar_ids(&self) -> Option<[&str; 2]> {
        let mut seen = BTreeMap::new();
        self.ids.iter().find_map(|id| {
            let folded = id.trim_end_matches(['.', ',', ';']).to_lowercase();
            Some([seen.insert(folded, id.as_str())?, id])
        })
    }
}

const MAX_QUOTED_CHARS: usize = 40;
/// What exports write for an absent value, or under a table.
const NO_IDS: [&str; 8] = ["NULL", "\\N", "NaN", "NA", "N/A", "n/a", "Total", "TOTAL"];
/// In fewer rows, real times and ids can look like the rows' numbers.
const MIN_NUMBERED_ROWS: usize = 10;
/// The year 5138 in seconds since 1970, and 1973 in milliseconds.
const MAX_PLAUSIBLE_SECONDS: f64 = 1e11;

/// Refuses columns whose values speak against them. `samples` are in the order of the file.
fn check_columns(
    columns: &Columns,
    samples: &[Sample],
    players: usize,
    heights: &[f64],
) -> Result<(), TraceError> {
    let describe = |role: usize| columns.describe(columns.indices[role]);
    let numbers_rows =
        |role| Err(TraceError::RowNumber { column: describe(role), role: ROLES[role] });
    let has_moments = samples.iter().any(|sample| sample.time != samples[0].time);
    let counts_up = samples.windows(2).all(|pair| pair[1].time == pair[0].time + 1.0);
    if samples.len() >= MIN_NUMBERED_ROWS && has_moments {
        if counts_up && players > 1 && columns.titles.is_empty() {
            return numbers_rows(TIME);
        } else if players == samples.len() {
            return numbers_rows(ID);
        }
    }
    match columns.z() {
        Some(z) if extent(heights.iter().copied()) > extent(samples.iter().map(|it| it.y)) => {
            Err(TraceError::Height { y: describe(Y), z: columns.describe(z) })
        }
        _ => Ok(()),
    }
}

fn extent(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().fold(f64::NEG_INFINITY, f64::max) - values.fold(f64::INFINITY, f64::min)
}

/// The first number that can be read only one way decides for the whole file.
fn decimal_mark(table: &Table<'_>) -> Result<DecimalMark, TraceError> {
    let (mut proven, mut doubt) = (None, None);
    // A bad row is left for the second pass, which finds the earliest.
    let _ = table.for_each_row(|Row { line, fields: [time, _, x, y], .. }| {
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

/// `7`, `7.0` and `7e0` are one player, as are two ways to write `é`. An id too long for a float
/// keeps its digits.
fn canonical_id(id: &str, mark: DecimalMark) -> String {
    let id: String = id.nfkc().collect();
    const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let number = mark.parse(&id).or_else(|| DecimalMark::Point.parse(&id));
    let whole = number.filter(|number| number.fract() == 0.0 && number.abs() < EXACT_BELOW);
    whole.map_or(id, |number| number.to_string())
}
