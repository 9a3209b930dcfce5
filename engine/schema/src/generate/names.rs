//! Makes identifiers of serde's names, which can be any text.

use std::collections::BTreeSet;

/// The names that are taken in one scope.
pub(super) struct Scope(BTreeSet<String>);

impl Scope {
    pub fn new<'a>(reserved: impl IntoIterator<Item = &'a str>) -> Self {
        Self(reserved.into_iter().map(Into::into).collect())
    }

    /// `name` if it is free. Otherwise it gets `suffix`, and then a number too.
    pub fn claim(&mut self, name: &str, suffix: &str) -> String {
        let numbered = (2..).map(|number| format!("{name}{suffix}{number}"));
        let mut candidates = [name.into(), format!("{name}{suffix}")].into_iter().chain(numbered);
        candidates.find(|name| self.0.insert(name.clone())).expect("there is no last number")
    }
}

/// `max_health`, `max-health` and `MAX_HEALTH` are all `MaxHealth`. No keyword has this case.
pub(crate) fn pascal(name: &str) -> String {
    let mut result = String::new();
    for word in name.split(|it: char| !(it.is_alphabetic() || it.is_ascii_digit())) {
        let is_shouted = !word.contains(char::is_lowercase);
        let mut letters = word.chars();
        result.extend(letters.next().into_iter().flat_map(char::to_uppercase));
        let rest = letters.as_str();
        result += &if is_shouted { rest.to_lowercase() } else { rest.into() };
    }
    match result.chars().next() {
        None => "Unnamed".into(),
        Some('0'..='9') => format!("_{result}"),
        Some(_) => result,
    }
}

/// `maxHealth`.
pub(super) fn camel(name: &str) -> String {
    let pascal = pascal(name);
    let mut letters = pascal.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}
