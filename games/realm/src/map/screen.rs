//! Guards the `tiled` crate, which does the parsing, from the files that it cannot take.
//!
//! That crate wants every file that a map names, refuses some of what the TMX reference allows,
//! inflates data without a limit, and panics later on a layer that is too short. So each file is
//! copied without what the game has no use for, and with each layer's data counted and as CSV.

use std::{collections::BTreeMap, fmt::Write, io::Read, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::{GzDecoder, ZlibDecoder};
use gamegrid::Assets;
use quick_xml::{
    Reader,
    escape::escape,
    events::{BytesStart, Event},
};

use super::{MAX_TILES, Warnings};

const MAX_FILE_BYTES: usize = 128 << 20;
/// Over all layers.
const MAX_LAYER_TILES: u64 = 4 * MAX_TILES;
/// Deeper groups could overflow the parser's stack.
const MAX_DEPTH: usize = 64;
const MAX_CHUNK_OFFSET: u64 = 1 << 30;
/// For the tiles that belong to no tileset of the map.
const TILESET: &str =
    r#"<tileset firstgid="1" tilecount="0" columns="1" tilewidth="0" tileheight="0"/>"#;
/// Elements that tell only of looks. Those that the crate does not know, it skips by itself.
const DROPPED: [&str; 4] = ["imagelayer", "wangsets", "animation", "transformations"];
/// A bit of a tile's number that turns it on hexagonal maps. The reference says to clear it.
const HEXAGONAL_TURN: u32 = 0x1000_0000;

/// Screens the map, or else a tileset or template. The error is the cause.
pub(super) fn screen(
    assets: &Assets,
    name: &str,
    is_map: bool,
    warnings: &mut Warnings,
) -> Result<String, String> {
    let file = assets.read(name).map_err(|error| error.to_string())?;
    if file.len() > MAX_FILE_BYTES {
        let size = file.len();
        return Err(format!(
            "it is too large: it has {size} bytes, and the limit is {MAX_FILE_BYTES}"
        ));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    let mut reader = Reader::from_str(&text);
    reader.expand_empty_elements(true).trim_text(true);
    let files = Files { assets, name, warnings };
    let mut screen = Screen {
        files,
        is_map,
        map: Attributes::new(),
        out: String::new(),
        path: Vec::new(),
        data: Data::default(),
    };
    loop {
        let position = reader.buffer_position();
        let bad_xml = |error| malformed(format_args!("{error}, after byte {position}"));
        match reader.read_event().map_err(bad_xml)? {
            Event::Start(tag) if screen.open(&tag)? => {}
            Event::Start(tag) => reader.read_to_end(tag.name()).map(drop).map_err(bad_xml)?,
            Event::Text(text) => screen.data.text.extend_from_slice(&text),
            Event::CData(text) => screen.data.text.extend_from_slice(&text),
            Event::End(_) => {
                screen.close()?;
                if screen.path.is_empty() {
                    return Ok(screen.out);
                }
            }
            Event::Eof => return Err(malformed("it ends before its root element does")),
            _ => {}
        }
    }
}

type Attributes = BTreeMap<String, String>;

struct Screen<'a> {
    files: Files<'a>,
    is_map: bool,
    map: Attributes,
    out: String,
    /// The open elements.
    path: Vec<String>,
    data: Data,
}

impl Screen<'_> {
    /// Returns whether the element's content is wanted.
    fn open(&mut self, tag: &BytesStart<'_>) -> Result<bool, String> {
        let name = String::from_utf8_lossy(tag.local_name().into_inner()).into_owned();
        let mut attributes = attributes(tag)?;
        let parent = self.path.last().cloned().unwrap_or_default();
        if self.path.len() >= MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} elements"));
        }
        let is_infinite = self.is_infinite();
        match (parent.as_str(), name.as_str()) {
            ("", "map") if self.is_map => self.map = attributes.clone(),
            ("", _) if self.is_map => {
                return Err(malformed(format_args!("its root is <{name}>, and not <map>")));
            }
            (_, "tileset") => {
                let source = attributes.remove("source").filter(|_| !parent.is_empty());
                if let Some(source) = source.and_then(|source| self.files.find(&source)) {
                    attributes.insert("source".into(), source);
                    self.write(&name, &attributes, "/>");
                    return Ok(false);
                }
                // Without a picture, the count and the columns serve only to reserve memory.
                attributes.extend([("tilecount", "0"), ("columns", "1")].map(owned));
                for (key, zero) in [("tilewidth", "0"), ("tileheight", "0")].map(owned) {
                    attributes.entry(key).or_insert(zero);
                }
            }
            ("tile", "image")
                if ["width", "height"].iter().all(|it| attributes.contains_key(*it)) =>
            {
                attributes.insert("source".into(), String::new());
            }
            (_, "image") => return Ok(false),
            (_, "property") => {
                // The crate refuses some types and values, such as a colour that is not set.
                attributes.retain(|key, _| key == "name" || key == "value");
                self.write(&name, &attributes, "/>");
                return Ok(false);
            }
            (_, "object") => {
                // The crate lets a template's `type` override the object's `class`.
                if let Some(class) = attributes.remove("class") {
                    attributes.entry("type".into()).or_insert(class);
                }
                if let Some(template) = attributes.remove("template") {
                    if !self.is_map {
                        return Err(malformed("a template or tileset names a template"));
                    }
                    attributes.extend(self.files.find(&template).map(|it| ("template".into(), it)));
                }
            }
            (_, "layer") => {
                self.data.layer_name = attributes.get("name").cloned().unwrap_or_default();
                self.fold_position_into_offset(&mut attributes)?;
                if !is_infinite {
                    self.data.expect(&attributes)?;
                }
            }
            ("layer", "data") => {
                self.data.encoding =
                    attributes.insert("encoding".into(), "csv".into()).unwrap_or_default();
                self.data.compression = attributes.remove("compression").unwrap_or_default();
            }
            ("data", "chunk") if is_infinite => {
                size(&attributes, "x", MAX_CHUNK_OFFSET).and(size(
                    &attributes,
                    "y",
                    MAX_CHUNK_OFFSET,
                ))?;
                self.data.expect(&attributes)?;
            }
            ("data" | "chunk", "tile") => {
                self.data.gids.push(number(&attributes, "gid")?);
                return Ok(false);
            }
            (_, "data" | "chunk") => return Ok(false),
            (_, name) if DROPPED.contains(&name) => return Ok(false),
            _ => {}
        }
        self.write(&name, &attributes, ">");
        if parent.is_empty() && self.is_map {
            self.out += TILESET;
        }
        self.path.push(name);
        self.data.text.clear();
        self.data.gids.clear();
        Ok(true)
    }

    fn close(&mut self) -> Result<(), String> {
        let name = self.path.pop().ok_or_else(|| malformed("it starts with a closing tag"))?;
        if name == if self.is_infinite() { "chunk" } else { "data" } {
            for gid in self.data.take()? {
                let _ = write!(self.out, "{},", gid & !HEXAGONAL_TURN);
            }
            self.out.pop();
        } else if name == "data" && !(self.data.text.is_empty() && self.data.gids.is_empty()) {
            return Err(malformed("it is infinite, and a layer has tiles outside its chunks"));
        }
        self.data.text.clear();
        let _ = write!(self.out, "</{name}>");
        Ok(())
    }

    fn write(&mut self, name: &str, attributes: &Attributes, end: &str) {
        let pairs = attributes.iter().map(|(key, value)| format!(r#" {key}="{}""#, escape(value)));
        let _ = write!(self.out, "<{name}{}{end}", pairs.collect::<String>());
    }

    fn is_infinite(&self) -> bool {
        self.map.get("infinite").is_some_and(|flag| flag == "1")
    }

    /// The crate does not read the `x` and `y`, in tiles, that old maps give a layer.
    fn fold_position_into_offset(&self, layer: &mut Attributes) -> Result<(), String> {
        for (position, offset, side) in
            [("x", "offsetx", "tilewidth"), ("y", "offsety", "tileheight")]
        {
            let pixels = number::<f64>(layer, position)? * number::<f64>(&self.map, side)?;
            let pixels = pixels + number::<f64>(layer, offset)?;
            layer.insert(offset.into(), pixels.to_string());
        }
        Ok(())
    }
}

/// The files that one file names.
struct Files<'a> {
    assets: &'a Assets,
    name: &'a str,
    warnings: &'a mut Warnings,
}

impl Files<'_> {
    /// The path at which the crate gets a tileset or template, if it can have it.
    fn find(&mut self, relative: &str) -> Option<String> {
        let mut parts: Vec<&str> = self.name.split('/').collect();
        for part in [".."].into_iter().chain(relative.split(['/', '\\'])) {
            match part {
                ".." => drop(parts.pop()),
                "." | "" => {}
                _ => parts.push(part),
            }
        }
        let name = parts.join("/");
        let cause = match self.assets.read(&name) {
            Ok(file) if !file.trim_ascii_start().starts_with(b"{") => {
                return Some(format!("/{name}"));
            }
            Ok(_) => "is JSON: save it as XML",
            Err(_) => "is not in the assets folder: put it there",
        };
        self.warnings
            .insert(format!("any walls and sites from {relative:?} are left out, as it {cause}"));
        None
    }
}

/// The tiles of the open layer or chunk.
#[derive(Default)]
struct Data {
    layer_name: String,
    encoding: String,
    compression: String,
    /// How many tiles it must have.
    expected: u64,
    /// Of all layers so far.
    total: u64,
    text: Vec<u8>,
    /// From `<tile>` elements.
    gids: Vec<u32>,
}

impl Data {
    fn take(&mut self) -> Result<Vec<u32>, String> {
        self.total += self.expected;
        if self.total > MAX_LAYER_TILES {
            return Err(format!("it is too large: its layers have over {MAX_LAYER_TILES} tiles"));
        }
        let gids = self.decode();
        gids.map_err(|cause| malformed(format_args!("in the layer {:?}, {cause}", self.layer_name)))
    }

    fn expect(&mut self, tag: &Attributes) -> Result<(), String> {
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

    fn decode(&mut self) -> Result<Vec<u32>, String> {
        self.text.retain(|byte| !byte.is_ascii_whitespace());
        let gids = match self.encoding.as_str() {
            "" => std::mem::take(&mut self.gids),
            "csv" => {
                let text = String::from_utf8_lossy(&self.text);
                let gids = text.split_terminator(',').map(str::parse::<u32>);
                gids.collect::<Result<_, _>>()
                    .map_err(|error| format!("a tile is no number: {error}"))?
            }
            "base64" => {
                let bytes = self.inflate().map_err(|error| format!("the data is bad: {error}"))?;
                bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
            }
            other => return Err(format!("the encoding {other:?} is unknown")),
        };
        match (gids.len() as u64, self.expected) {
            (found, expected) if found == expected => Ok(gids),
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

fn attributes(tag: &BytesStart<'_>) -> Result<Attributes, String> {
    let pairs = tag.attributes().map(|attribute| {
        let attribute = attribute.map_err(malformed)?;
        let key = String::from_utf8_lossy(attribute.key.local_name().into_inner()).into_owned();
        Ok((key, attribute.unescape_value().map_err(malformed)?.into_owned()))
    });
    pairs.collect()
}

fn owned((key, value): (&str, &str)) -> (String, String) {
    (key.into(), value.into())
}

/// It is 0 if it is not there.
fn number<T: Default + FromStr>(tag: &Attributes, name: &str) -> Result<T, String> {
    let Some(text) = tag.get(name) else { return Ok(T::default()) };
    text.parse().map_err(|_| malformed(format_args!("a `{name}` is {text:?}, and no number")))
}

/// The magnitude of a number that must be there.
fn size(tag: &Attributes, name: &str, limit: u64) -> Result<u64, String> {
    let number = tag.get(name).and_then(|text| text.parse::<i64>().ok());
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
