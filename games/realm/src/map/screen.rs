//! Rewrites a Tiled file into one that the `tiled` crate is sure to read, in bounded memory.
//!
//! That crate wants every tileset that a map names, cannot read tiles written as XML elements,
//! inflates data without a limit, and panics later on a layer that is too short. The game needs
//! no pictures, so they are dropped, and each layer's data is counted and passed on as CSV.

use std::io::Read;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::{GzDecoder, ZlibDecoder};
use quick_xml::{
    Reader,
    events::{BytesStart, Event},
};

use super::MAX_TILES;

const MAX_FILE_BYTES: usize = 128 << 20;
/// Over all layers.
const MAX_LAYER_TILES: u64 = 4 * MAX_TILES;
/// Deeper groups could overflow the parser's stack.
const MAX_DEPTH: usize = 64;
const MAX_CHUNK_OFFSET: u64 = 1 << 30;
/// It stands in for all tilesets: every tile's number is at least its first.
const TILESET: &str =
    r#"<tileset firstgid="1" tilecount="0" columns="1" tilewidth="1" tileheight="1"/>"#;
const KEPT: [&str; 8] =
    ["map", "template", "group", "layer", "data", "chunk", "objectgroup", "object"];
/// The bits of a tile's number that do not flip or turn it.
const GID_MASK: u32 = 0x0fff_ffff;

/// Screens a map, or else a template. The error is the cause.
pub(super) fn screen(file: &[u8], is_map: bool) -> Result<Vec<u8>, String> {
    if file.len() > MAX_FILE_BYTES {
        let size = file.len();
        return Err(format!(
            "it is too large: it has {size} bytes, and the limit is {MAX_FILE_BYTES}"
        ));
    }
    let mut reader = Reader::from_reader(file);
    reader.expand_empty_elements(true).trim_text(true);
    let mut screen = Screen { is_map, ..Screen::default() };
    loop {
        let position = reader.buffer_position();
        let bad_xml = |error| malformed(format_args!("{error}, after byte {position}"));
        match reader.read_event().map_err(bad_xml)? {
            Event::Start(tag) if screen.open(&tag)? => {}
            Event::Start(tag) => reader.read_to_end(tag.name()).map(drop).map_err(bad_xml)?,
            Event::Text(text) => screen.text.extend_from_slice(&text),
            Event::CData(text) => screen.text.extend_from_slice(&text),
            Event::End(_) => {
                screen.close()?;
                if screen.path.is_empty() {
                    return Ok(screen.out);
                }
            }
            Event::Eof => return Err(malformed("it ends before a whole <map> element")),
            _ => {}
        }
    }
}

#[derive(Default)]
struct Screen {
    is_map: bool,
    infinite: bool,
    out: Vec<u8>,
    /// The open elements.
    path: Vec<&'static str>,
    layer_name: String,
    encoding: String,
    compression: String,
    /// How many tiles the open layer or chunk must have.
    expected: u64,
    total: u64,
    text: Vec<u8>,
    /// From `<tile>` elements.
    filled: Vec<bool>,
}

impl Screen {
    /// Returns whether the element is kept.
    fn open(&mut self, tag: &BytesStart<'_>) -> Result<bool, String> {
        let name = String::from_utf8_lossy(tag.name().into_inner());
        let root = if self.is_map { "map" } else { "template" };
        if self.path.is_empty() && name != root {
            return Err(malformed(format_args!("its root is <{name}>, and not <{root}>")));
        } else if self.path.len() >= MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} elements"));
        } else if name == "tile" {
            let gid = attribute(tag, "gid")?.map_or(Ok(0), |gid| gid.parse()).map_err(malformed)?;
            self.filled.push(is_filled(gid));
        }
        let Some(name) = KEPT.into_iter().find(|kept| *kept == name) else { return Ok(false) };
        let parent = self.path.last().copied();
        match name {
            "map" => self.infinite = attribute(tag, "infinite")?.is_some_and(|flag| flag == "1"),
            "layer" => {
                self.layer_name = attribute(tag, "name")?.unwrap_or_default();
                if !self.infinite {
                    self.expect(tag)?;
                }
            }
            "chunk" if self.infinite => {
                size(tag, "x", MAX_CHUNK_OFFSET).and(size(tag, "y", MAX_CHUNK_OFFSET))?;
                self.expect(tag)?;
            }
            "data" if parent == Some("layer") => {
                self.encoding = attribute(tag, "encoding")?.unwrap_or_default();
                self.compression = attribute(tag, "compression")?.unwrap_or_default();
            }
            "chunk" | "data" => return Ok(false),
            "object" if !self.is_map && attribute(tag, "template")?.is_some() => {
                return Err(malformed("a template names another template"));
            }
            _ => {}
        }
        let head = if name == "data" { br#"data encoding="csv""# } else { &tag[..] };
        self.out.extend([b"<", head, b">"].concat());
        if parent.is_none() && self.is_map {
            self.out.extend(TILESET.as_bytes());
        }
        self.path.push(name);
        self.text.clear();
        self.filled.clear();
        Ok(true)
    }

    fn close(&mut self) -> Result<(), String> {
        let name = self.path.pop().ok_or_else(|| malformed("it starts with a closing tag"))?;
        if name == if self.infinite { "chunk" } else { "data" } {
            self.total += self.expected;
            if self.total > MAX_LAYER_TILES {
                return Err(format!(
                    "it is too large: its layers have over {MAX_LAYER_TILES} tiles"
                ));
            }
            let filled = self.decode().map_err(|cause| {
                malformed(format_args!("in the layer {:?}, {cause}", self.layer_name))
            })?;
            self.out.extend(filled.iter().flat_map(|&filled| [b'0' + u8::from(filled), b',']));
            self.out.pop();
        }
        self.out.extend(["</", name, ">"].concat().as_bytes());
        Ok(())
    }

    fn expect(&mut self, tag: &BytesStart<'_>) -> Result<(), String> {
        let (width, height) = (size(tag, "width", MAX_TILES)?, size(tag, "height", MAX_TILES)?);
        self.expected = width * height;
        match self.expected {
            0 => Err(format!("it is empty: a layer has {width} by {height} tiles")),
            1..=MAX_TILES => Ok(()),
            _ => Err(format!(
                "it is too large: it has {width} by {height} tiles, and the limit is {MAX_TILES}"
            )),
        }
    }

    fn decode(&mut self) -> Result<Vec<bool>, String> {
        self.text.retain(|byte| !byte.is_ascii_whitespace());
        let filled = match self.encoding.as_str() {
            "" => std::mem::take(&mut self.filled),
            "csv" => {
                let text = String::from_utf8_lossy(&self.text);
                let gids = text.split_terminator(',').map(|gid| gid.parse().map(is_filled));
                gids.collect::<Result<_, _>>()
                    .map_err(|error| format!("a tile is no number: {error}"))?
            }
            "base64" => {
                let bytes = self.inflate().map_err(|error| format!("the data is bad: {error}"))?;
                bytes.as_chunks().0.iter().map(|gid| is_filled(u32::from_le_bytes(*gid))).collect()
            }
            other => return Err(format!("the encoding {other:?} is unknown")),
        };
        match (filled.len() as u64, self.expected) {
            (found, expected) if found == expected => Ok(filled),
            (found, expected) if found < expected => {
                Err(format!("the data has {found} of its {expected} tiles"))
            }
            (_, expected) => Err(format!("the data has more than its {expected} tiles")),
        }
    }

    /// Stops one tile past the expected end.
    fn inflate(&self) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let packed = BASE64_STANDARD.decode(&self.text)?;
        let reader: Box<dyn Read> = match self.compression.as_str() {
            "" => Box::new(&packed[..]),
            "zlib" => Box::new(ZlibDecoder::new(&packed[..])),
            "gzip" => Box::new(GzDecoder::new(&packed[..])),
            "zstd" => Box::new(ruzstd::decoding::StreamingDecoder::new(&packed[..])?),
            other => return Err(format!("the compression {other:?} is unknown").into()),
        };
        let mut bytes = Vec::new();
        reader.take(4 * (self.expected + 1)).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn is_filled(gid: u32) -> bool {
    gid & GID_MASK != 0
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Result<Option<String>, String> {
    let found = tag.try_get_attribute(name).map_err(malformed)?;
    Ok(found.map(|found| String::from_utf8_lossy(&found.value).into_owned()))
}

/// The magnitude of a number that must be there.
fn size(tag: &BytesStart<'_>, name: &str, limit: u64) -> Result<u64, String> {
    let number = attribute(tag, name)?.and_then(|text| text.parse::<i64>().ok());
    match number.map(i64::unsigned_abs) {
        None => Err(malformed(format_args!("a layer or chunk has no number as its `{name}`"))),
        Some(size) if size > limit => {
            Err(format!("it is too large: a `{name}` is {size} tiles, and the limit is {limit}"))
        }
        Some(size) => Ok(size),
    }
}

fn malformed(cause: impl std::fmt::Display) -> String {
    format!("it is malformed: {cause}")
}
