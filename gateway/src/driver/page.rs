use std::collections::BTreeMap;

use bytes::Bytes;

/// The files of a game's page, by their paths without the first slash. `/` is `index.html`.
#[derive(Clone, Debug, Default)]
pub struct Page(BTreeMap<String, Bytes>);

impl Page {
    /// The content type and the bytes of the file at a request's path.
    pub(super) fn file(&self, path: &str) -> Option<(&'static str, Bytes)> {
        let name = Some(path.trim_start_matches('/')).filter(|name| !name.is_empty());
        let name = name.unwrap_or("index.html");
        Some((content_type(name), self.0.get(name)?.clone()))
    }
}

impl<P: Into<String>, B: Into<Bytes>> FromIterator<(P, B)> for Page {
    fn from_iter<I: IntoIterator<Item = (P, B)>>(files: I) -> Self {
        Self(files.into_iter().map(|(path, bytes)| (path.into(), bytes.into())).collect())
    }
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next().unwrap_or_default() {
        "html" => "text/html; charset=utf-8",
        "js" | "mjs" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "json" | "map" => "application/json",
        "wasm" => "application/wasm",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "webp" => "image/webp",
        "ico" => "image/x-icon",
        "woff2" => "font/woff2",
        "txt" => "text/plain; charset=utf-8",
        _ => "application/octet-stream",
    }
}
