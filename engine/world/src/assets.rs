use std::collections::BTreeMap;

use crate::Error;

/// The files in the `--assets` folder, by their path inside it, with `/` between folders.
#[derive(Clone, Debug, Default)]
pub struct Assets {
    files: BTreeMap<String, Vec<u8>>,
}

impl Assets {
    /// No files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        self.files.insert(name.into(), contents.into());
        self
    }

    /// The names of all files, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The contents of a file, or an error that names it.
    pub fn read(&self, name: &str) -> Result<&[u8], Error> {
        let contents = self.files.get(name).map(Vec::as_slice);
        contents.ok_or_else(|| Error::new(format!("the assets folder has no file named {name:?}")))
    }
}
