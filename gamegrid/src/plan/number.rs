//! Numbers as spreadsheets in different countries write them.

/// Which of `.` and `,` starts the fraction in a file. The other may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark that `text` must be using, if it is a number under exactly one.
    pub fn proven_by(text: &str) -> Option<Self> {
        match (Self::Point.parse(text), Self::Comma.parse(text)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    /// `None` unless `text` is a finite number.
    pub fn parse(self, text: &str) -> Option<f64> {
        let (mark, group) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let unsigned = text.strip_prefix(['-', '\u{2212}', '+']).unwrap_or(text);
        let sign = if text.starts_with(['-', '\u{2212}']) { -1.0 } else { 1.0 };
        let (whole, fraction) = unsigned.split_once(mark).unwrap_or((unsigned, ""));
        let is_separator = |it: char| it == group || it.is_whitespace() || "'\u{2019}".contains(it);
        let mut groups = whole.split(is_separator);
        let mut digits = groups.next()?.to_owned();
        let may_group = (1..=3).contains(&digits.len()) && !digits.starts_with('0');
        for group in groups {
            if !may_group || group.len() != 3 || !group.bytes().all(|it| it.is_ascii_digit()) {
                return None;
            }
            digits += group;
        }
        if unsigned.contains(mark) {
            digits.push('.');
            digits += fraction;
        }
        let value: f64 = digits.parse().ok().filter(|_| !digits.starts_with(['-', '+']))?;
        // Adding zero turns -0 into 0, so that the two sort as one.
        value.is_finite().then_some(sign * value + 0.0)
    }
}

pub fn is_number(text: &str) -> bool {
    DecimalMark::Point.parse(text).or_else(|| DecimalMark::Comma.parse(text)).is_some()
}
