//! The meters, statistics, tables and plots that the comparisons share.

pub mod machine;
pub mod markdown;
pub mod svg;

use std::{fs, path::Path};

use anyhow::{Context, Result};

/// A measure over the seeds.
#[derive(Clone, Copy)]
pub struct Spread {
    pub mean: f64,
    pub deviation: f64,
    pub least: f64,
    pub most: f64,
}

impl Spread {
    pub fn of(values: &[f64]) -> Self {
        let middle = mean(values.iter().copied());
        Self {
            mean: middle,
            deviation: mean(values.iter().map(|value| (value - middle).powi(2))).sqrt(),
            least: values.iter().copied().fold(f64::INFINITY, f64::min),
            most: values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        }
    }

    /// The mean and the standard deviation.
    pub fn cell(self) -> String {
        format!("{} ± {}", short(self.mean), short(self.deviation))
    }
}

pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// About three significant digits.
pub fn short(value: f64) -> String {
    let (scaled, suffix) = match value {
        999_500.0.. => (value / 1e6, "M"),
        9_995.0.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let decimals = usize::from(scaled < 100.0) + usize::from(scaled < 10.0);
    let digits = format!("{scaled:.decimals$}");
    let trimmed =
        if decimals > 0 { digits.trim_end_matches('0').trim_end_matches('.') } else { &digits };
    format!("{trimmed}{suffix}")
}

/// Replaces the named tables of a page in `docs/`, and writes its plots to `docs/plots/`.
pub fn write_docs(page: &str, tables: &[(&str, String)], plots: &[(&str, String)]) -> Result<()> {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let write = |name: &str, text: &str| {
        fs::write(docs.join(name), text).with_context(|| format!("cannot write docs/{name}"))
    };
    let mut text =
        fs::read_to_string(docs.join(page)).with_context(|| format!("cannot read docs/{page}"))?;
    for (name, table) in tables {
        text = markdown::with_table(&text, name, table).with_context(|| {
            format!("docs/{page} needs the lines `<!-- {name} -->` and `<!-- end -->`")
        })?;
    }
    write(page, &text)?;
    plots.iter().try_for_each(|(name, plot)| write(&format!("plots/{name}.svg"), plot))
}
