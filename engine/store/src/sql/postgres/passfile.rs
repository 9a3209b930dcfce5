//! libpq's password file: lines of `HOST:PORT:DATABASE:USER:PASSWORD`, in which `*` matches all.

use std::{fs, io, os::unix::fs::MetadataExt, path::Path, sync::Once};

use secrecy::SecretString;

/// The password in the first line that matches.
pub(super) fn find(path: &Path, wanted: [&str; 4]) -> Option<SecretString> {
    let text = match read_private(path) {
        Ok(text) => text,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        Err(error) => {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| tracing::warn!("{} is not used: {error}", path.display()));
            return None;
        }
    };
    String::from_utf8_lossy(&text).lines().find_map(|line| {
        let fields = fields(line);
        let matches = fields.iter().zip(wanted).all(|(field, it)| field == "*" || field == it);
        fields.get(wanted.len()).filter(|_| matches).map(|password| password.as_str().into())
    })
}

/// Reads a file that others cannot. The group may read one of root's, as in a Kubernetes pod.
pub(super) fn read_private(path: &Path) -> io::Result<Vec<u8>> {
    let file = fs::metadata(path)?;
    if file.is_file() && file.mode() & if file.uid() == 0 { 0o037 } else { 0o077 } != 0 {
        return Err(io::Error::other("others have access to it, which `chmod 600` ends"));
    }
    fs::read(path)
}

/// A backslash makes the next character plain.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}
