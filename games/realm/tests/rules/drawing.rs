//! A map plays as Tiled draws it. The maps here have 4 by 3 tiles of 10 pixels.

use gamegrid::Assets;
use gamegrid_realm::map::{Map, Site, centre_of, tile_of};

const NO_WALLS: &str = ".... .... ....";
const COLLIDES: &str =
    r#"<properties><property name="Collides" type="bool" value="true"/></properties>"#;

fn assets(body: &str) -> Assets {
    let head = r#"version="1.10" orientation="orthogonal" width="4" height="3" tilewidth="10" tileheight="10""#;
    Assets::new().with("maps/isle.tmx", format!("<map {head}>{body}</map>"))
}

/// It has one tile, in the second column of the second row.
fn layer(attributes: &str, gid: u32) -> String {
    let data = format!(r#"<data encoding="csv">0,0,0,0,0,{gid},0,0,0,0,0,0</data>"#);
    format!(r#"<layer {attributes} width="4" height="3">{data}</layer>"#)
}

fn tileset(side: u32, attributes: &str, body: &str) -> String {
    format!(
        r#"<tileset firstgid="1" tilewidth="{side}" tileheight="{side}" {attributes}>
        <image source="tiles.png"/>{body}</tileset>"#
    )
}

fn picture(assets: &Assets) -> String {
    let map = Map::load(assets).unwrap();
    let row = |y| (0..4).map(|x| if map.is_open(centre_of((x, y))) { '.' } else { '#' }).collect();
    [0, 1, 2].map::<_, String>(row).join(" ")
}

fn warnings(assets: &Assets) -> String {
    Map::load(assets).unwrap().warnings().collect::<Vec<_>>().join("\n")
}

#[test]
fn a_wall_of_tiles_lies_where_it_is_drawn() {
    let wall = |attributes: &str| layer(&format!(r#"name="collision" {attributes}"#), 1);
    let nested =
        format!(r#"<group offsetx="20"><group offsety="-10">{}</group></group>"#, wall(""));
    for (body, expected) in [
        (nested, "...# .... ...."),
        (wall(r#"offsetx="-10" offsety="10""#), ".... .... #..."),
        (wall(r#"offsetx="4" offsety="-6""#), ".#.. .... ...."),
        (wall(r#"offsetx="5" offsety="5""#), ".... .#.. ...."),
        (wall(r#"x="1" y="1""#), ".... .... ..#."),
        (tileset(10, "", r#"<tileoffset x="10" y="0"/>"#) + &wall(""), ".... ..#. ...."),
        (tileset(20, "", "") + &wall(""), ".##. .##. ...."),
        (tileset(20, r#"tilerendersize="grid""#, "") + &wall(""), ".... .#.. ...."),
        (tileset(2, "", "") + &wall(""), ".... .#.. ...."),
    ] {
        assert_eq!(picture(&assets(&body)), expected, "{body}");
    }
}

#[test]
fn a_wall_of_shapes_lies_where_it_is_drawn() {
    for (object, expected) in [
        (r#"x="11" y="9" width="20" height="12">"#, ".... .##. ...."),
        (r#"x="20" y="0" width="30" height="10" rotation="90">"#, ".#.. .#.. .#.."),
        (r#"x="0" y="11" width="40" height="2">"#, ".... #### ...."),
        (r#"x="31" y="21" width="2" height="2">"#, ".... .... ...#"),
        (r#"x="0" y="0" width="40" height="30"><ellipse/>"#, ".##. #### .##."),
        (r#"x="0" y="0"><polygon points="0,0 32,0 0,32"/>"#, "###. ##.. #..."),
        (r#"x="2" y="2"><polyline points="0,0 30,0 30,26"/>"#, "#### ...# ...#"),
        (r#"x="5" y="5"><point/>"#, NO_WALLS),
        (r#"gid="1" x="10" y="30" width="20" height="10">"#, ".... .... .##."),
    ] {
        let body =
            format!(r#"<objectgroup name="Collisions"><object {object}</object></objectgroup>"#);
        assert_eq!(picture(&assets(&body)), expected, "{object}");
    }
}

#[test]
fn each_way_to_mark_a_wall_gives_the_same_wall() {
    let (plain, square) = (layer("", 1), r#"x="10" y="10" width="10" height="10""#);
    let shaped = r#"<tile id="0"><objectgroup><object x="1" y="6" width="3" height="3"/></objectgroup></tile>"#;
    let unset_colour = r#"<properties><property name="tint" type="color" value=""/></properties>"#;
    for body in [
        layer(r#"class="collision""#, 1),
        layer(r#"name="collision""#, 0x1000_0001),
        format!(r#"<group name="Collision">{unset_colour}{plain}</group>"#),
        plain.replace("<data", &format!("{COLLIDES}<data")),
        tileset(10, "", &format!(r#"<tile id="4">{COLLIDES}</tile>"#)) + &layer("", 5),
        tileset(10, "", r#"<tile id="0" type="collision"/>"#) + &plain,
        tileset(10, r#"tilecount="4000000000""#, shaped) + &plain,
        format!(r#"<tileset firstgid="1" source="..\sets\a.tsx"></tileset>{plain}"#),
        format!(r#"<objectgroup><object {square}>{COLLIDES}</object></objectgroup>"#),
        format!(r#"<objectgroup><object {square} template="../wall.tx"/></objectgroup>"#),
    ] {
        let assets = assets(&body)
            .with("sets/a.tsx", tileset(10, "", shaped))
            .with("wall.tx", r#"<template><object type="collision"/></template>"#);
        assert_eq!(picture(&assets), ".... .#.. ....", "{body}");
        assert_eq!(warnings(&assets), "", "{body}");
    }
    let excepted = plain.replace("<data", &format!("{}<data", COLLIDES.replace("true", "false")));
    assert_eq!(picture(&assets(&(tileset(10, "", shaped) + &excepted))), NO_WALLS);
}

#[test]
fn a_tiles_collision_shape_flips_with_it() {
    let top_right =
        r#"<tile id="0"><objectgroup><object x="10" width="10" height="10"/></objectgroup></tile>"#;
    for (flips, expected) in [
        (0, "..#. .... ...."),
        (0x8000_0000, ".#.. .... ...."),
        (0x4000_0000, ".... ..#. ...."),
        (0x2000_0000, ".... .#.. ...."),
        (0xa000_0000, ".... ..#. ...."),
    ] {
        let body = tileset(20, "", top_right) + &layer("", flips | 1);
        assert_eq!(picture(&assets(&body)), expected, "{flips:x}");
    }
}

#[test]
fn a_site_lies_at_the_centre_of_its_object_as_drawn() {
    let shop = r#"<tile id="0" type="shop"/>"#;
    for (alignment, object, expected) in [
        ("bottomleft", r#"name="shop" x="10" width="50" height="10" rotation="90">"#, (0, 2)),
        ("bottomleft", r#"name="shop"><polygon points="30,20 40,20 40,30"/>"#, (3, 2)),
        ("bottomleft", r#"name="shop" width="50" height="30"><text>Shop</text>"#, (2, 1)),
        ("bottomleft", r#"gid="1" x="20" y="20">"#, (2, 1)),
        ("topright", r#"gid="1" x="20" y="20" width="10" height="10">"#, (1, 2)),
        ("center", r#"gid="1" x="35" y="5" width="30" height="30">"#, (3, 0)),
        ("bottomleft", r#"class="shop" template="blank.tx" x="35" y="25">"#, (3, 2)),
    ] {
        let body = tileset(10, &format!(r#"objectalignment="{alignment}""#), shop)
            + &format!("<objectgroup><object {object}</object></objectgroup>");
        let assets = assets(&body).with("maps/blank.tx", "<template><object/></template>");
        let map = Map::load(&assets).unwrap();
        assert_eq!(
            Vec::from_iter(map.sites(Site::Shop).iter().copied().map(tile_of)),
            [expected],
            "{object}"
        );
    }
}

#[test]
fn what_may_play_otherwise_than_meant_is_said() {
    let wall = layer(r#"name="collision""#, 1);
    let with_object = |it: &str| format!("{wall}<objectgroup><object {it}/></objectgroup>");
    for (body, expected) in [
        (layer(r#"name="Trees""#, 1), "no wall was found"),
        (layer(r#"name="collision" offsetx="900""#, 1), "no wall was found"),
        (layer(r#"name="Walls""#, 1) + &wall, r#""Walls" does not mark a wall"#),
        (
            format!(r#"<tileset firstgid="1" source="gone.tsx"/>{wall}"#),
            r#""gone.tsx" are left out"#,
        ),
        (with_object(r#"template="a.tj""#), "it is JSON"),
        (with_object(r#"name="shop" x="15" y="15""#), "the shop at (1, 1) is in a wall"),
    ] {
        let warnings = warnings(&assets(&body).with("maps/a.tj", "{}"));
        assert!(warnings.contains(expected), "{body}: {warnings}");
    }
    assert_eq!(warnings(&Assets::new()), "");
}

#[test]
fn a_map_in_utf_16_is_read() {
    let plain = assets(&layer(r#"name="collision""#, 1));
    let text = format!("\u{feff}{}", str::from_utf8(plain.read("maps/isle.tmx").unwrap()).unwrap());
    let bytes = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(picture(&Assets::new().with("isle.tmx", bytes)), ".... .#.. ....");
}
