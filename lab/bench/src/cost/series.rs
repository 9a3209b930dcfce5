//! A figure over several trials.

use std::{collections::BTreeMap, fmt};

/// The figures of one trial, by name.
pub type Sample = BTreeMap<&'static str, f64>;

/// It is shown as its median and its range, and is empty if its run did not take place.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series(pub Vec<f64>);

impl Series {
    pub fn median(&self) -> Option<f64> {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        Some(sorted[last / 2].midpoint(sorted[last.div_ceil(2)]))
    }

    pub fn sum(&self) -> f64 {
        self.0.iter().fold(0.0, |sum, value| sum + value)
    }

    pub fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        Self(self.0.iter().copied().map(change).collect())
    }

    /// Trial by trial, since the trials of one round met the most similar machine.
    pub fn with(&self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&one, &other)| combine(one, other)).collect())
    }

    pub fn over(&self, other: &Self) -> Self {
        self.with(other, |one, other| one / other)
    }

    /// Whichever has the lower median.
    pub fn or_lower(self, other: Self) -> Self {
        match (self.median(), other.median()) {
            (Some(own), Some(others)) if own <= others => self,
            (_, None) => self,
            _ => other,
        }
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(median) = self.median() else { return f.write_str("(not run)") };
        let decimals = [100.0, 10.0].iter().filter(|&&limit| median.abs() < limit).count();
        let least = self.0.iter().copied().fold(median, f64::min);
        let most = self.0.iter().copied().fold(median, f64::max);
        let [median, least, most] = [median, least, most].map(|it| {
            let decimals = decimals.max(usize::from((99.0..100.0).contains(&it)));
            format!("{it:.decimals$}")
        });
        if least == most { f.write_str(&median) } else { write!(f, "{median} ({least}–{most})") }
    }
}
