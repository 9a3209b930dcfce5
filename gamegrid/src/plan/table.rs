//! Finds the header and the rows of data in a text table, however it was saved.

use csv::{ReaderBuilder, StringRecord};

use super::columns::{Choice, Columns, ROLES, Unclear, titles_in};
use super::number::is_number;
use super::trace::TraceError;

pub struct Table<'a> {
    text: &'a [u8],
    delimiter: u8,
    choice: Option<&'a Choice>,
    /// How many records stand above the data, such as titles, the header and units.
    preamble: usize,
    /// Those of the first row. A later header may order them otherwise.
    pub columns: Columns,
}

pub struct Row<'a> {
    pub line: u64,
    /// By role. None is empty.
    pub fields: [&'a str; 4],
    /// The third axis, if there is one.
    pub z: Option<&'a str>,
}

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
    #[error("a quote takes in the rows below it\nhelp: close the quote, or remove it")]
    OpenQuote,
    #[error(transparent)]
    Columns(#[from] Unclear),
    #[error(
        "{column} is {text:?}, which is not a number\nhelp: write it like {example}, or remove the row"
    )]
    NotANumber { column: &'static str, text: String, example: &'static str },
    #[error(
        "id is {0:?}, which is no player\n\
         help: mend or remove the row, or give --columns to take every id as it is"
    )]
    NotAnId(String),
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

impl<'a> Table<'a> {
    pub fn new(text: &'a [u8], choice: Option<&'a Choice>) -> Result<Self, TraceError> {
        let delimiter = delimiter(text);
        let records = || records(text, delimiter).enumerate();
        // A title may hold one number, such as a year.
        let (start, (line, first)) =
            records().find(|(_, (_, row))| is_data(row, 2)).ok_or(TraceError::Empty)?;
        let header = records().take(start).filter_map(|(index, (line, row))| {
            let (titles, header) = as_header(row, &first, delimiter, choice)?;
            Some((titles, index, line, header))
        });
        let (preamble, columns) = match header.max_by_key(|&(titles, ..)| titles) {
            Some((_, index, line, header)) => {
                let data = records().skip(index + 1).find(|(_, (_, row))| is_data(row, 1));
                let columns = Columns::titled(&header, choice);
                (data.map_or(start, |(index, _)| index), columns.map_err(|it| (it, line)))
            }
            None => (start, Columns::untitled(&first, choice).map_err(|it| (it, line))),
        };
        let columns = columns.map_err(|(unclear, line)| Cause::from(unclear).at(line))?;
        Ok(Self { text, delimiter, choice, preamble, columns })
    }

    pub fn for_each_row(
        &self,
        mut visit: impl FnMut(Row<'_>) -> Result<(), TraceError>,
    ) -> Result<(), TraceError> {
        let (mut columns, mut z) = (self.columns.clone(), self.columns.z());
        for (index, (line, record)) in records(self.text, self.delimiter).enumerate() {
            if self.hides_rows(&record) {
                return Err(Cause::OpenQuote.at(line));
            } else if index < self.preamble || is_comment(&record) {
                continue;
            } else if self.repeats_header(&record) {
                let titled = Columns::titled(&record, self.choice);
                columns = titled.map_err(|unclear| Cause::from(unclear).at(line))?;
                z = columns.z();
                continue;
            }
            if record.iter().skip(columns.width).any(|field| !field.is_empty()) {
                let (found, expected) = (record.len(), columns.width);
                return Err(Cause::TooWide { found, expected }.at(line));
            }
            let fields = columns.indices.map(|index| record.get(index).unwrap_or(""));
            if let Some(role) = fields.iter().position(|field| field.is_empty()) {
                return Err(Cause::Missing(ROLES[role]).at(line));
            }
            visit(Row { line, fields, z: z.and_then(|index| record.get(index)) })?;
        }
        Ok(())
    }

    /// As it does where several files were joined.
    fn repeats_header(&self, record: &StringRecord) -> bool {
        record.iter().all(|field| self.columns.titles.iter().any(|title| title == field))
    }

    fn hides_rows(&self, record: &StringRecord) -> bool {
        let is_row = |line: &str| {
            let fields = line.split(char::from(self.delimiter));
            fields.filter(|field| is_number(field.trim())).count() >= 3
        };
        record.iter().any(|field| field.split(['\n', '\r']).skip(1).any(is_row))
    }
}

/// What a spreadsheet shows for a formula that failed, such as `#REF!`, in any language.
pub fn is_spreadsheet_error(field: &str) -> bool {
    let is_code = !field.contains(char::is_lowercase) && !field.contains(' ');
    field.starts_with('#') && is_code && (field.ends_with(['!', '?']) || field.starts_with("#N/"))
}

fn is_data(record: &StringRecord, least_numbers: usize) -> bool {
    let has_values = numbers(record) >= least_numbers || record.iter().any(is_spreadsheet_error);
    has_values && !is_comment(record)
}

/// A row of data can start with `#` too: with an id such as `#7`, or with a value that is damaged.
fn is_comment(record: &StringRecord) -> bool {
    let first = &record[0];
    let is_spaced = first == "#" || first.trim_start_matches('#').starts_with(' ');
    let is_row =
        record.len() >= ROLES.len() && (numbers(record) >= 2 || is_spreadsheet_error(first));
    first.starts_with('#') && (is_spaced || !is_row)
}

/// The row as a header, with the number of roles that it has titles for, unless it is prose.
fn as_header(
    mut row: StringRecord,
    data: &StringRecord,
    delimiter: u8,
    choice: Option<&Choice>,
) -> Option<(usize, StringRecord)> {
    let is_comment = is_comment(&row);
    // Between spaces, the mark of a commented header is a field of its own.
    if delimiter == b' ' && &row[0] == "#" && row.len() != data.len() {
        row = row.iter().skip(1).collect();
    }
    let titles = titles_in(&row, choice);
    let filled = row.iter().filter(|field| !field.is_empty()).count();
    let is_shaped = if delimiter == b' ' { filled == data.len() } else { filled >= 3 };
    let is_header =
        titles >= 3 || is_shaped && (titles == 2 || !is_comment && filled >= ROLES.len());
    (is_header && (is_shaped || !is_comment)).then_some((titles, row))
}

fn numbers(record: &StringRecord) -> usize {
    record.iter().filter(|field| is_number(field)).count()
}

/// The separator under which most of the first rows look like data; the earliest among equals.
fn delimiter(text: &[u8]) -> u8 {
    const SAMPLE_ROWS: usize = 200;
    let score = |&delimiter: &u8| -> usize {
        records(text, delimiter).take(SAMPLE_ROWS).map(|(_, record)| numbers(&record).min(3)).sum()
    };
    b"\t;|, ".iter().copied().rev().max_by_key(score).unwrap_or(b',')
}

/// Each record that is not blank, with the line that it starts on.
fn records(text: &[u8], delimiter: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    // Flexible records, read from memory, cannot fail.
    let records = builder.from_reader(text).into_byte_records().map_while(Result::ok);
    let (mut line, mut counted) = (1, 0);
    records.filter_map(move |bytes| {
        // The reader counts only `\n`, and puts blank lines into the record that follows them.
        let start = bytes.position()?.byte() as usize;
        let start = start + text[start..].iter().take_while(|it| b"\r\n".contains(it)).count();
        let ends_line = |&at: &usize| {
            text[at] == b'\n' || text[at] == b'\r' && text.get(at + 1) != Some(&b'\n')
        };
        line += (counted..start).filter(ends_line).count() as u64;
        counted = start;

        let mut record = StringRecord::with_capacity(bytes.as_slice().len(), bytes.len());
        for field in
            bytes.iter().filter(|field| delimiter != b' ' || !field.trim_ascii().is_empty())
        {
            match str::from_utf8(field) {
                Ok(field) => record.push_field(field.trim_matches(is_padding)),
                // Escaped, the ids in any encoding stay distinct.
                Err(_) => record.push_field(&field.trim_ascii().escape_ascii().to_string()),
            }
        }
        let is_blank = record.iter().all(str::is_empty);
        (!is_blank).then_some((line, record))
    })
}

fn is_padding(letter: char) -> bool {
    letter.is_whitespace() || letter.is_control() || letter == '\u{feff}'
}
