//! `GAME plan`: how many servers recorded movement would need.

mod columns;
mod drawing;
mod number;
mod replay;
mod table;
#[cfg(test)]
mod tests;
mod trace;

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use clap::{Args, value_parser};
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::{
    columns::Choice,
    drawing::Drawing,
    replay::Summary,
    trace::{Trace, TraceError},
};

#[derive(Args)]
pub(crate) struct Options {
    /// A table of time, id, x and y
    #[arg(long, value_name = "FILE")]
    trace: PathBuf,
    /// Its columns, each by title or by number from 1 [default: as the header says]
    #[arg(long, value_name = "TIME,ID,X,Y")]
    columns: Option<Choice>,
    /// Split a zone that has more players than this
    #[arg(long, value_name = "PLAYERS", value_parser = value_parser!(u32).range(1..))]
    split_at: u32,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
    /// Draw the partition over time in this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// What 1 in the time column is: 0.001 for milliseconds, 0.04 for frames at 25 a second
    /// [default: the unit in its title, or 1]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time_unit: Option<f64>,
    /// A longer gap between a player's rows is a logout [default: ten times the median gap]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    absent_after: Option<f64>,
    /// The cells along the longer side of the trace
    #[arg(long, value_name = "N", default_value_t = 64)]
    #[arg(value_parser = value_parser!(u16).range(1..=4_096))]
    cells: u16,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(
        "cannot read the trace {0:?}: {1}\nhelp: give --trace a text file of time, id, x and y"
    )]
    Read(PathBuf, io::Error),
    #[error(
        "the trace {0:?} is over {MAX_TRACE_MIB} MiB\nhelp: keep fewer moments or a shorter time"
    )]
    TooLarge(PathBuf),
    #[error("cannot use the trace {0:?}: {1}")]
    Trace(PathBuf, TraceError),
    #[error("--svg would overwrite the trace {0:?}\nhelp: name another file")]
    SameFile(PathBuf),
    #[error("cannot write the drawing {0:?}: {1}\nhelp: give --svg a file in a folder that exists")]
    Write(PathBuf, io::Error),
}

pub(crate) fn run(options: &Options) -> Result<Summary, Error> {
    let unusable = |error| Error::Trace(options.trace.clone(), error);
    let trace = Trace::parse(&read(&options.trace)?, options.columns.as_ref()).map_err(unusable)?;
    let time_unit = options.time_unit.map_or_else(|| trace.time_unit(), Ok).map_err(unusable)?;
    // Not on standard output, where the same movement gives the same result from any table.
    let _ = writeln!(io::stderr(), "{}; 1 in time is {time_unit} s", trace.columns);
    if let Some([one, other]) = trace.similar_ids() {
        let _ =
            writeln!(io::stderr(), "warning: the ids {one:?} and {other:?} count as two players");
    }
    let replayed = replay::replay(&trace, options, time_unit);
    if let Some(path) = &options.svg {
        if path.canonicalize().is_ok_and(|it| Some(it) == options.trace.canonicalize().ok()) {
            return Err(Error::SameFile(path.clone()));
        }
        let drawing = Drawing(&replayed).to_string();
        fs::write(path, drawing).map_err(|error| Error::Write(path.clone(), error))?;
    }
    Ok(replayed.summary)
}

const MAX_TRACE_MIB: u64 = 512;

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let (mut bytes, limit) = (Vec::new(), MAX_TRACE_MIB << 20);
    let length = File::open(path)
        .map(|file| DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
        .and_then(|text| text.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::Read(path.into(), error))?;
    if length as u64 > limit {
        return Err(Error::TooLarge(path.into()));
    }
    Ok(bytes)
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|it: &f64| it.is_finite() && *it > 0.0);
    seconds.ok_or("it must be a number of seconds above 0")
}
