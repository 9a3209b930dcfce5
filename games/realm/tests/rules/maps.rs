use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{
    Compression,
    write::{GzEncoder, ZlibEncoder},
};
use gamegrid::Assets;
use gamegrid_realm::{
    Deed, SECOND,
    map::{Map, Site, centre_of, tile_of},
};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::{
    economy::play,
    scene::{Scene, World},
};

/// Three by two. The last tile is flipped.
const GIDS: [u32; 6] = [0, 7, 0, 0, 0, 0x8000_0001];
const PICTURE: &str = ".#. ..#";

fn map(width: u32, height: u32, body: &str) -> String {
    format!(
        r#"<?xml version="1.0"?><map version="1.10" orientation="orthogonal" width="{width}"
        height="{height}" tilewidth="32" tileheight="16">{body}</map>"#
    )
}

fn layer(name: &str, data: &str) -> String {
    format!(r#"<layer name="{name}" width="3" height="2">{data}</layer>"#)
}

fn csv() -> String {
    format!("<data encoding=\"csv\">\n{}\n</data>", GIDS.map(|gid| gid.to_string()).join(",\n"))
}

fn base64(compression: &str, bytes: &[u8]) -> String {
    let mut packed = Vec::new();
    match compression {
        "zlib" => ZlibEncoder::new(&mut packed, Compression::fast()).write_all(bytes).unwrap(),
        "gzip" => GzEncoder::new(&mut packed, Compression::fast()).write_all(bytes).unwrap(),
        "zstd" => packed = compress_to_vec(bytes, CompressionLevel::Fastest),
        _ => packed.extend(bytes),
    }
    let text = BASE64_STANDARD.encode(packed);
    format!(r#"<data encoding="base64" compression="{compression}"> {text} </data>"#)
}

fn infinite(second_x: i32) -> String {
    let chunk = |x| format!(r#"<chunk x="{x}" y="-16" width="2" height="1">0,1</chunk>"#);
    let data = format!(r#"<data encoding="csv">{}{}</data>"#, chunk(-32), chunk(second_x));
    let start = r#"<objectgroup><object name="Start" x="-950" y="-200"/></objectgroup>"#;
    map(3, 2, &(layer("collision", &data) + start)).replace("<map", r#"<map infinite="1""#)
}

fn assets(text: &str) -> Assets {
    Assets::new().with("maps/Isle.TMX", text)
}

fn picture(text: &str) -> String {
    let map = Map::load(&assets(text)).unwrap();
    let row = |y| (0..3).map(|x| if map.is_open(centre_of((x, y))) { '.' } else { '#' }).collect();
    [row(0), row(1)].map(|row: String| row).join(" ")
}

#[test]
fn every_encoding_gives_the_same_walls() {
    let bytes = GIDS.map(u32::to_le_bytes).concat();
    let elements = GIDS.map(|gid| format!(r#"<tile gid="{gid}"/>"#).replace(r#" gid="0""#, ""));
    let plain = [csv(), format!("<data>{}</data>", elements.join("\n"))];
    for data in plain.into_iter().chain(["", "zlib", "gzip", "zstd"].map(|it| base64(it, &bytes))) {
        assert_eq!(picture(&map(3, 2, &layer("collision", &data))), PICTURE, "{data}");
    }
}

#[test]
fn a_collision_layer_blocks_in_any_case_and_any_group() {
    let hidden = layer("CoLLision", &csv()).replace("<layer", r#"<layer visible="0""#);
    assert_eq!(picture(&map(3, 2, &format!("<group><group>{hidden}</group></group>"))), PICTURE);
}

#[test]
fn missing_tilesets_images_and_templates_do_not_matter() {
    let extras = r#"<tileset firstgid="1" source="../gone.tsx"/>
        <tileset firstgid="5" name="t"><image source="gone.png"/><tile id="0"/></tileset>
        <imagelayer><image source="gone.png"/></imagelayer>
        <objectgroup name="Collision"><object template="gone.tx" x="40" y="1"/></objectgroup>"#;
    assert_eq!(picture(&map(3, 2, &(extras.to_owned() + &layer("collision", &csv())))), PICTURE);
}

#[test]
fn objects_place_sites_by_class_name_or_template() {
    let objects = r#"<group offsetx="64"><objectgroup>
        <object class="SHOP" x="0" y="0" width="64" height="32"/>
        <object template="../den.tx" x="320" y="160"/>
        <object name="boss" x="1e9" y="-1e9"/></objectgroup></group>"#;
    let template = r#"<template><object type="spawner"/></template>"#;
    let map = Map::load(&assets(&map(20, 20, objects)).with("den.tx", template)).unwrap();
    let tiles = |site| map.sites(site).iter().copied().map(tile_of).collect::<Vec<_>>();
    assert_eq!(
        [Site::Shop, Site::Spawner, Site::Boss].map(tiles),
        [[(3, 1)], [(12, 10)], [(19, 0)]]
    );
}

#[test]
fn an_infinite_map_spans_its_chunks() {
    let map = Map::load(&assets(&infinite(16))).unwrap();
    assert_eq!(map.world_size(), (6_400, 1_600));
    assert_eq!([0, 1, 48, 49].map(|x| map.is_open(centre_of((x, 0)))), [true, false, true, false]);
    assert_eq!(tile_of(map.sites(Site::Start)[0]), (2, 3));
}

#[test]
fn maps_of_any_size_and_without_objects_are_played() {
    let walled = map(3, 2, &layer("collision", &csv()));
    for text in [map(1, 1, ""), walled, map(700, 1, ""), map(1_000, 1_000, ""), infinite(16)] {
        let mut world = World::load(&assets(&text)).unwrap();
        play(&mut world, 16, 30 * SECOND, 1);
        let sum = world.audited();
        assert!(sum.count(Deed::Looted) > 0 && sum.count(Deed::PortalTaken) > 0, "{text}: {sum:?}");
    }
}

#[test]
fn a_bad_map_is_named_with_its_cause() {
    let good = map(3, 2, &layer("collision", &csv()));
    let with_data = |data: &str| map(3, 2, &layer("collision", data));
    let cases = [
        (String::new(), "malformed: it ends before"),
        ("<html></html>".into(), "its root is <html>"),
        (good[..good.len() - 20].into(), "malformed"),
        (good.replace("orthogonal", "isometric"), "isometric, and only orthogonal"),
        (good.replace(r#"tilewidth="32""#, ""), "tilewidth"),
        (good.replace('7', "seven"), "no number"),
        (
            with_data(r#"<data encoding="csv">0,0</data>"#),
            r#""collision", the data has 2 of its 6"#,
        ),
        (with_data(r#"<data encoding="base64">?</data>"#), "the data is bad"),
        (with_data(&base64("lzma", &[0; 24])), r#"compression "lzma" is unknown"#),
        (with_data(&base64("zlib", &vec![0; 1 << 20])), "more than its 6 tiles"),
        (with_data(r#"<data encoding="csv">1,1,1,1,1,1</data>"#), "blocks every tile"),
        (map(3, 2, r#"<objectgroup><object name="shop" x="NaN"/></objectgroup>"#), "no number"),
        (good.replace("<map", r#"<map infinite="1""#), "tiles outside its chunks"),
        (map(0, 5, ""), "it is empty"),
        (map(100_000, 100_000, ""), "too large: it has 100000 by 100000 tiles"),
        (good.replace(r#""3""#, r#""9000000""#), "too large"),
        (infinite(900_000_000), "too large"),
        (map(3, 2, &("<group>".repeat(5_000) + &"</group>".repeat(5_000))), "nests more than"),
    ];
    for (text, cause) in cases {
        let error = Map::load(&assets(&text)).err().expect(cause).to_string();
        assert!(error.contains("maps/Isle.TMX") && error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn assets_must_hold_exactly_one_map() {
    let error = |assets: Assets| Map::load(&assets).err().unwrap().to_string();
    assert!(error(Assets::new().with("isle.tmj", "")).contains("no .tmx file"));
    assert!(error(assets("").with("b.tmx", "")).contains(r#""b.tmx" and "maps/Isle.TMX""#));
}
