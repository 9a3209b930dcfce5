//! Which columns of a table hold the time, the id, x and y.
//!
//! A title is read as words. It *names* a column if it has one of that column's names, and all its
//! other words are known to keep the meaning, as in `pos_x`. With an unknown word, as in `car_id`,
//! it counts only for want of a better one. With a word for something else, as in `vel_x` or
//! `zone_id`, it never counts. Two titles that do equally well are an error.

use std::{fmt, str::FromStr};

use csv::StringRecord;

pub const ROLES: [&str; 4] = ["time", "id", "x", "y"];
pub const TIME: usize = 0;
pub const ID: usize = 1;
pub const X: usize = 2;
pub const Y: usize = 3;

/// The value of `--columns`: for each role a title, or a number from 1.
#[derive(Clone, Debug)]
pub struct Choice([String; 4]);

#[derive(Clone, Debug, PartialEq)]
pub struct Columns {
    /// By role.
    pub indices: [usize; 4],
    /// The header. It is empty if the table has none.
    pub titles: Vec<String>,
    /// How many fields a row may have.
    pub width: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unclear {
    #[error("{role} could be {0} or {1}\n{HELP}", .between[0], .between[1])]
    Several { role: &'static str, between: [String; 2] },
    #[error("no title of the header means {0}\n{HELP}")]
    Untitled(&'static str),
    #[error("it has {0} values, and no header says which is which\n{HELP}")]
    NoHeader(usize),
    #[error("--columns names {0:?}, and the table has no such column\n{HELP}")]
    Absent(String),
    #[error("--columns names {0} twice\n{HELP}")]
    Twice(String),
}

pub const HELP: &str =
    "help: give --columns TIME,ID,X,Y, each as a title of the header or a number from 1";

impl FromStr for Choice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let names: Vec<String> = text.split(',').map(|name| name.trim().into()).collect();
        let names = names.try_into().ok().filter(|it: &[String; 4]| !it.contains(&String::new()));
        names.map(Self).ok_or("it must name four columns, in the order time, id, x, y")
    }
}

impl Columns {
    /// The columns under a header.
    pub fn titled(header: &StringRecord, choice: Option<&Choice>) -> Result<Self, Unclear> {
        let titles = header.iter().map(String::from).collect();
        let table = Self { indices: [0; 4], titles, width: header.len() };
        let indices = choice.map_or_else(|| table.by_meaning(), |choice| table.chosen(choice))?;
        Ok(Self { indices, ..table })
    }

    /// Without a header or a choice, the values of the first row are time, id, x and y.
    pub fn untitled(first: &StringRecord, choice: Option<&Choice>) -> Result<Self, Unclear> {
        let table = Self { indices: [0, 1, 2, 3], titles: Vec::new(), width: first.len() };
        let filled: Vec<usize> = (0..first.len()).filter(|&it| !first[it].is_empty()).collect();
        match (choice, &filled[..]) {
            (Some(choice), _) => Ok(Self { indices: table.chosen(choice)?, ..table }),
            (None, &[time, id, x, y]) => {
                Ok(Self { indices: [time, id, x, y], width: y + 1, ..table })
            }
            (None, [_, _, _, _, ..]) => Err(Unclear::NoHeader(filled.len())),
            (None, _) => Ok(table),
        }
    }

    /// The seconds in the unit that the time's title states, as `time_ms` does.
    pub fn time_unit(&self) -> Option<f64> {
        let words = words(self.titles.get(self.indices[TIME])?);
        let is_stated = |names: &str| words.iter().any(|word| is_in(names, word));
        TIME_UNITS.iter().find(|(names, _)| is_stated(names)).map(|&(_, seconds)| seconds)
    }

    /// The column of a third axis, beside x and y.
    pub fn z(&self) -> Option<usize> {
        let y = words(self.titles.get(self.indices[Y])?);
        let turn = |word: &String| {
            if is_in(NAMES[Y][0], word) { word.replace('y', "z") } else { word.clone() }
        };
        let z: Vec<String> = y.iter().map(turn).collect();
        self.titles.iter().position(|title| z != y && words(title) == z)
    }

    pub fn describe(&self, index: usize) -> String {
        match self.titles.get(index).filter(|title| !title.is_empty()) {
            Some(title) => format!("{title:?} (column {})", index + 1),
            None => format!("column {}", index + 1),
        }
    }

    fn chosen(&self, Choice(names): &Choice) -> Result<[usize; 4], Unclear> {
        let mut indices = [0; 4];
        for (role, name) in names.iter().enumerate() {
            let titled = (0..self.titles.len()).filter(|&it| is_same(&self.titles[it], name));
            let number = name.parse::<usize>().ok().filter(|it| (1..=self.width).contains(it));
            let index = self.only(role, titled)?.or(number.map(|number| number - 1));
            indices[role] = index.ok_or_else(|| Unclear::Absent(name.clone()))?;
            if indices[..role].contains(&indices[role]) {
                return Err(Unclear::Twice(self.describe(indices[role])));
            }
        }
        Ok(indices)
    }

    fn by_meaning(&self) -> Result<[usize; 4], Unclear> {
        let titles: Vec<Vec<String>> = self.titles.iter().map(|title| words(title)).collect();
        let mut found = [None; 4];
        for role in [X, Y, TIME, ID] {
            let free = (0..titles.len()).filter(|&index| !found.contains(&Some(index)));
            let ranked = free.filter_map(|index| Some((rank(role, &titles[index])?, index)));
            let ranked: Vec<_> = ranked.collect();
            let best = ranked.iter().map(|&(rank, _)| rank).min();
            let best = ranked.iter().filter(|(rank, _)| Some(*rank) == best);
            found[role] = self.only(role, best.map(|&(_, index)| index))?;
        }
        // Titles in unknown words take what is left, if no order is to be guessed but of x and y.
        let open: Vec<usize> = (0..4).filter(|&role| found[role].is_none()).collect();
        let is_left = |&index: &usize| !found.contains(&Some(index)) && !titles[index].is_empty();
        let left: Vec<usize> = (0..titles.len()).filter(is_left).collect();
        let is_unknown = |(&role, &index): (&usize, &usize)| {
            let is_axis = role == Y && titles[index].iter().any(|word| word == "z");
            is_axis
                || !is_foreign(&titles[index])
                    && !(0..4).any(|it| rank(it, &titles[index]).is_some())
        };
        let is_forced = left.len() == open.len() && (open.len() == 1 || open == [X, Y]);
        if is_forced && open.iter().zip(&left).all(is_unknown) {
            open.iter().zip(left).for_each(|(&role, index)| found[role] = Some(index));
        }
        let untitled = found.iter().position(Option::is_none);
        untitled.map_or(Ok(found.map(Option::unwrap_or_default)), |it| {
            Err(Unclear::Untitled(ROLES[it]))
        })
    }

    fn only(
        &self,
        role: usize,
        mut indices: impl Iterator<Item = usize>,
    ) -> Result<Option<usize>, Unclear> {
        match (indices.next(), indices.next()) {
            (Some(first), Some(second)) => {
                let between = [first, second].map(|index| self.describe(index));
                Err(Unclear::Several { role: ROLES[role], between })
            }
            (first, _) => Ok(first),
        }
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each =
            |role: usize| format!("{} is {}", ROLES[role], self.describe(self.indices[role]));
        f.write_str(&[TIME, ID, X, Y].map(each).join(", "))
    }
}

/// For how many of the four roles a row has a title.
pub fn titles_in(row: &StringRecord, choice: Option<&Choice>) -> usize {
    let is_title = |role: usize, field: &str| {
        let is_chosen = choice.is_some_and(|Choice(names)| is_same(field, &names[role]));
        is_chosen && field.parse::<usize>().is_err() || rank(role, &words(field)).is_some()
    };
    (0..4).filter(|&role| row.iter().any(|field| is_title(role, field))).count()
}

/// By role, the names in groups. An earlier group comes first, so a time beats a frame.
const NAMES: [&[&str]; 4] = [
    &[
        "time t timestamp ts when elapsed seconds secs ms millis",
        "frame frameid tick step timestep",
    ],
    &[WHO, "name username playername nick nickname"],
    &["x px posx xpos positionx xposition locx xcoord east easting"],
    &["y py posy ypos positiony yposition locy ycoord north northing"],
];
const WHO: &str = "id uid uuid guid pid playerid entityid userid charid who player entity user agent \
                   person pedestrian ped character char avatar track";
/// By role, the words that leave a title's meaning as it is.
const QUALIFIERS: [&str; 4] = [
    "id no nr num number index idx game server sim unix epoch utc stamp in",
    "no nr num number key",
    PLACE,
    PLACE,
];
const PLACE: &str = "p pos position loc location coord coordinate world map global center centre \
                     player entity in m cm mm km px meters metres pixels units";
/// Words for what a trace often holds besides.
const FOREIGN: &str = "z pz v vx vy vel velocity speed a acc accel acceleration d dx dy dt delta dir \
                       direction heading rot rotation yaw look aim target dest scale size min max prev \
                       last start end login spawn duration ping hp health level score type kind state \
                       zone region server shard layer room instance match team guild party group item \
                       event record row line index idx seq unnamed";
const TIME_UNITS: [(&str, f64); 6] = [
    ("ms msec millis milliseconds", 1e-3),
    ("us µs μs usec micros microseconds", 1e-6),
    ("ns nanos nanoseconds", 1e-9),
    ("min minutes", 60.0),
    ("h hours", 3_600.0),
    ("s sec secs seconds", 1.0),
];

/// How well a title fits a role. Lower is better.
fn rank(role: usize, words: &[String]) -> Option<(bool, usize)> {
    let groups = NAMES[role];
    // The last group counts, as `player_name` is a name.
    let group = groups.iter().rposition(|names| words.iter().any(|word| is_in(names, word)))?;
    let is_known = |word: &&String| {
        let is_unit = role == TIME && TIME_UNITS.iter().any(|(names, _)| is_in(names, word));
        is_unit || is_in(QUALIFIERS[role], word) || groups.iter().any(|names| is_in(names, word))
    };
    let others: Vec<String> = words.iter().filter(|word| !is_known(word)).cloned().collect();
    let is_other_role = |word: &String| {
        // Whose time or place it is changes nothing, but `frame_id` is no id.
        [TIME, X, Y].iter().flat_map(|&it| NAMES[it]).any(|names| is_in(names, word))
    };
    let fits = !is_foreign(&others) && !others.iter().any(is_other_role);
    fits.then_some((!others.is_empty(), group))
}

fn is_foreign(words: &[String]) -> bool {
    words.iter().any(|word| is_in(FOREIGN, word))
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_same(title: &str, name: &str) -> bool {
    title.to_lowercase() == name.to_lowercase()
}

/// `playerID`, `Player ID` and `player_id` have the same words.
fn words(title: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lowercase = false;
    for letter in title.chars() {
        if follows_lowercase && letter.is_uppercase() {
            spaced.push(' ');
        }
        follows_lowercase = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}
