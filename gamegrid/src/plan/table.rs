//! Finds the rows and the four columns in a text table, however it was saved.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord, Trim};

use super::number::is_number;
use super::trace::TraceError;

/// UTF-16 if it has that byte order mark, else UTF-8, with every line ending as `\n`.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => Cow::Borrowed(text),
            // As Latin-1, ids in any one-byte encoding stay distinct.
            Err(_) => bytes.iter().copied().map(char::from).collect(),
        },
    };
    text.replace(['\u{feff}', '\u{1a}'], "").replace("\r\n", "\n").replace('\r', "\n")
}

/// Calls `visit` with the line number and the time, id, x and y of each row of data.
pub fn for_each_row(
    text: &str,
    mut visit: impl FnMut(u64, [&str; 4]) -> Result<(), TraceError>,
) -> Result<(), TraceError> {
    let mut columns: Option<Columns> = None;
    let mut has_data = false;
    for (line, record) in records(text, delimiter(text)) {
        let numbers = || record.iter().filter(|field| is_number(field)).count();
        let is_comment = record[0].starts_with('#');
        if !has_data || is_comment || !record.iter().any(is_number) {
            if let Some(named) = Columns::named_by(&record).filter(|_| !(has_data && is_comment)) {
                columns = Some(named);
                continue;
            }
            // Above the data stand titles, which may hold a year, and units.
            let is_title = !has_data && numbers() <= usize::from(columns.is_none());
            if is_title || (is_comment && (numbers() < 3 || record[0].starts_with("# "))) {
                continue;
            }
        }
        has_data = true;
        let Columns { indices, width } = match columns {
            Some(columns) => columns,
            None => *columns.insert(Columns::filled_in(&record).map_err(|it| it.at(line))?),
        };
        if record.iter().skip(width).any(|field| !field.is_empty()) {
            return Err(Cause::TooWide { found: record.len(), expected: width }.at(line));
        }
        let fields = indices.map(|index| record.get(index).unwrap_or(""));
        if let Some(column) = fields.iter().position(|field| field.is_empty()) {
            return Err(Cause::Missing(COLUMNS[column]).at(line));
        }
        visit(line, fields)?;
    }
    Ok(())
}

pub const COLUMNS: [&str; 4] = ["time", "id", "x", "y"];

/// What is wrong with a row.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Cause {
    #[error("{0} is missing\nhelp: every row needs a time, an id, x and y")]
    Missing(&'static str),
    #[error(
        "it has {found} fields, and the table has {expected}\n\
         help: put quotes around a value that holds the separator"
    )]
    TooWide { found: usize, expected: usize },
    #[error(
        "it has {0} values, and no header says which is which\n\
         help: keep four columns, or add a header that names them time, id, x and y"
    )]
    Unnamed(usize),
    #[error(
        "{column} is {text:?}, which is not a number\nhelp: write it like {example}, or remove the row"
    )]
    NotANumber { column: &'static str, text: String, example: &'static str },
    #[error(
        "the comma in {0:?} could start a fraction or group thousands\n\
         help: save the file with decimal points and no thousands separators"
    )]
    AmbiguousComma(String),
}

impl Cause {
    pub fn at(self, line: u64) -> TraceError {
        TraceError::Row { line, cause: self }
    }
}

#[derive(Clone, Copy)]
struct Columns {
    indices: [usize; 4],
    width: usize,
}

impl Columns {
    /// A header must name x and y. Time and id may go by other names if no other column is left.
    fn named_by(record: &StringRecord) -> Option<Self> {
        const NAMES: [&[&str]; 4] = [
            &["time", "t", "timestamp", "ts", "frame", "tick", "step", "seconds"],
            &["id", "player", "entity", "user", "agent", "person", "pedestrian", "ped", "name"],
            &["x", "posx", "xpos", "positionx"],
            &["y", "posy", "ypos", "positiony"],
        ];
        // Between spaces, the mark of a commented header is a field of its own.
        let titles = record.iter().skip(usize::from(&record[0] == "#"));
        let titles: Vec<String> = titles.map(str::to_lowercase).collect();
        let mut found: [Option<usize>; 4] = [None; 4];
        for column in [2, 3, 0, 1] {
            let free = || (0..titles.len()).filter(|&index| !found.contains(&Some(index)));
            let has_word = |index: usize, name: &str| {
                titles[index].split(|it: char| !it.is_alphanumeric()).any(|word| word == name)
            };
            let exact = |name: &&str| free().find(|&index| titles[index] == *name);
            let loose = |name: &&str| free().find(|&index| has_word(index, name));
            found[column] =
                NAMES[column].iter().find_map(|name| exact(name).or_else(|| loose(name)));
        }
        let is_left = |index: &usize| !found.contains(&Some(*index)) && !titles[*index].is_empty();
        let left: Vec<usize> = (0..titles.len()).filter(is_left).collect();
        let [time, id] = match (found[0], found[1], &left[..]) {
            (Some(time), Some(id), _) | (Some(time), None, &[id]) => [time, id],
            (None, Some(id), &[time]) | (None, None, &[time, id]) => [time, id],
            _ => return None,
        };
        Some(Self { indices: [time, id, found[2]?, found[3]?], width: titles.len() })
    }

    /// Without a header, the first row's values are time, id, x and y.
    fn filled_in(record: &StringRecord) -> Result<Self, Cause> {
        let filled: Vec<usize> = (0..record.len()).filter(|&it| !record[it].is_empty()).collect();
        match filled[..] {
            [time, id, x, y] => Ok(Self { indices: [time, id, x, y], width: y + 1 }),
            [_, _, _, _, ..] => Err(Cause::Unnamed(filled.len())),
            _ => Ok(Self { indices: [0, 1, 2, 3], width: record.len() }),
        }
    }
}

/// The separator under which most of the first rows look like data; the earliest among equals.
fn delimiter(text: &str) -> u8 {
    const SAMPLE_ROWS: usize = 200;
    let score = |&delimiter: &u8| -> usize {
        let numbers = |record: StringRecord| record.iter().filter(|it| is_number(it)).count();
        records(text, delimiter).take(SAMPLE_ROWS).map(|(_, record)| numbers(record).min(3)).sum()
    };
    b"\t;|, ".iter().copied().rev().max_by_key(score).unwrap_or(b',')
}

/// Each record that is not blank, with the line that it starts on.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    // Flexible records, read from valid text in memory, cannot fail.
    let records = builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    records.filter_map(move |mut record| {
        let start = record.position()?;
        let blank_lines = text.bytes().skip(start.byte() as usize).take_while(|&it| it == b'\n');
        let line = start.line() + blank_lines.count() as u64;
        if delimiter == b' ' {
            record = record.iter().filter(|field| !field.is_empty()).collect();
        }
        let is_blank = record.iter().all(str::is_empty);
        (!is_blank).then_some((line, record))
    })
}
