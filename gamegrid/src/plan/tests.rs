use super::drawing::Drawing;
use super::replay::{SNAPSHOTS, Summary, replay};
use super::trace::{Trace, TraceError};
use super::*;

const PLAIN: &str = "0,1,-1.5,2\n0,2,3,1004.25\n10,1,5,6\n";

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let plain = parse(PLAIN).unwrap();
    let samples = Vec::from_iter(plain.samples.iter().map(|it| (it.time, it.player, it.x, it.y)));
    assert_eq!(samples, [(0.0, 0, -1.5, 2.0), (0.0, 1, 3.0, 1004.25), (10.0, 0, 5.0, 6.0)]);
    for text in [
        "0.0\t1.0\t-1.5\t2\n0.0\t2.0\t3\t1004.25\n1e1\t1\t5\t6",
        "\u{feff}Walk, 2024\r\n\r\nTime;ID;X (m);Y (m)\r\n0;1;-1,5;2\r\n;;;\r\n0;2;3;1.004,25\r\n10;1;5;6\r\n",
        "0;1;-1,5;2,0\r0;2;3,0;1004,25\r10;1;5,0;6,0\r",
        "y,note,x,player_id,frame_id\n6,,5,1,10\n\"1,004.25\",\"a, b\",3,2,0\n2,,\u{2212}1.5,1,0\n",
        "# t id x y\n  0   1  -1.5  2\n  0   2   3    1004.25\n# later\n 10   1   5    6\n",
        "#,time,id,x,y\n1,0,1,-1.5,2\n2,0,2,3,1004.25\n3,10,1,5,6\n",
        "id,t,x,y\n#1,0,-1.5,2\n#2,0,3,1004.25\n#a note\n\u{feff}t,id,x,y\n10,#1,5,6\n\u{1a}",
        "Details,,Values,\nt,id,x,y\ns,,m,m\n0,\u{e9}a,-1.5,2\n0,\u{e9}b,3,1004.25\n10,e\u{301}a,5,6",
        "Player positions over time in the park\n0 1 -1.5 2\n0 2 3 1004.25\n10 1 5 6\n",
        "when,who,x,y,\n0,ann,-1.5,2,\n0,bob,3,1004.25,\nwhen,who,x,y,\n10,ann,5,6,\n",
    ] {
        assert_eq!(parse(text).expect(text).samples, plain.samples, "{text}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin_1 = b"0,Jos\xe8,-1.5,2\n0,Jos\xe9,3,1004.25\n10,Jos\xe8,5,6\n";
    for bytes in [&utf16[..], latin_1] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        assert_eq!(Trace::parse(&read(file.path()).unwrap(), None).unwrap().samples, plain.samples);
    }
}

#[test]
fn a_header_is_read_by_what_its_titles_mean() {
    for (header, expected) in [
        ("time,zone_id,player_id,x,y", [0, 2, 3, 4]),
        ("time,id,vel_x,vel_y,pos_x,pos_y", [0, 1, 4, 5]),
        ("id,frame,px,py", [1, 0, 2, 3]),
        ("frame_id,TargetX,TargetY,PosX,PosY,playerName,playerID", [0, 6, 3, 4]),
        (",frame,Time (s),login_time,car_id,Y (px),X (px)", [2, 4, 6, 5]),
        ("t,player,player_x,player_y,head_x,head_y", [0, 1, 2, 3]),
        ("Zeit,ID,X,Y", [0, 1, 2, 3]),
        ("time,id,x,z", [0, 1, 2, 3]),
        ("id,time,Ost,Nord", [1, 0, 2, 3]),
    ] {
        let trace = parse(&under(header)).expect(header);
        assert_eq!(trace.columns.indices, expected, "{header}");
    }
    let columns = parse(&under("id,frame,px,py")).unwrap().columns.to_string();
    assert!(columns.starts_with(r#"time is "frame" (column 2), id is "id" (column 1), x"#));
}

#[test]
fn an_unclear_header_is_refused_until_the_flag_names_the_columns() {
    for (header, cause, choice, expected) in [
        (
            "time,id,player_id,x,y",
            r#"id could be "id" (column 2) or "player_id""#,
            "time,Player_ID,x,y",
            [0, 2, 3, 4],
        ),
        ("t,id,head_x,head_y,foot_x,foot_y", "x could be", "t,id,foot_x,foot_y", [0, 1, 4, 5]),
        ("t,id,x,y,x", "x could be", "t,id,5,y", [0, 1, 4, 3]),
        ("time,id,vel_x,vel_y", "no title of the header means x", "1,2,3,4", [0, 1, 2, 3]),
        ("time,zone_id,x,y", "no title of the header means id", "1,2,3,4", [0, 1, 2, 3]),
        ("index,time,x,y", "no title of the header means id", "2,1,3,4", [1, 0, 2, 3]),
        (",time,x,y", "no title of the header means id", "2,1,3,4", [1, 0, 2, 3]),
        ("Spieler,Zeit,Ost,Nord", "means time", "Zeit,Spieler,Ost,Nord", [1, 0, 2, 3]),
        ("1,2,3,4,5", "no header says which is which", "5,4,3,2", [4, 3, 2, 1]),
    ] {
        let error = parse(&under(header)).expect_err(header).to_string();
        assert!(error.contains(cause) && error.contains("--columns"), "{header}: {error}");
        let chosen = Trace::parse(under(header).as_bytes(), Some(&choice.parse().unwrap()));
        assert_eq!(chosen.expect(header).columns.indices, expected);
    }
    for (choice, cause) in
        [("t,id,x,w", "no such column"), ("t,id,x,9", "no such"), ("t,1,x,y", "twice")]
    {
        let chosen = Trace::parse(under("t,id,x,y").as_bytes(), Some(&choice.parse().unwrap()));
        assert!(chosen.unwrap_err().to_string().contains(cause), "{choice}");
    }
    assert!("t,id,x".parse::<Choice>().is_err());
}

#[test]
fn columns_whose_values_speak_against_them_are_refused() {
    let table = |header: &str, row: fn(u32) -> String| {
        (0..120).map(row).fold(header.to_owned(), |text, row| text + "\n" + &row)
    };
    let numbered = |row| format!("{row},{},3,4", row * 5);
    for (text, cause) in [
        (table("id,time,x,y", numbered), r#""id" (column 1) seems to number the rows"#),
        (table("Nummer,time,x,y", numbered), "seems to number the rows, so it is not the id"),
        (table("", numbered), "column 1 seems to number the rows, so it is not the time"),
        (table("t,id,x,y,z", |row| format!("{row},1,{row},1.8,{row}")), "may be the height"),
    ] {
        let error = parse(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        Trace::parse(text.as_bytes(), Some(&"1,2,3,4".parse().unwrap())).unwrap();
    }
    parse(&table("t,id,x,y,z", |row| format!("{row},1,{row},{row},1.8"))).unwrap();
    parse(&table("t,id,x,y", |row| format!("0,{row},1,2"))).unwrap();
}

#[test]
fn the_time_has_the_unit_of_its_title_and_is_never_taken_for_millennia() {
    let unit = |text| parse(text).unwrap().time_unit();
    assert_eq!(unit("time_ms,id,x,y\n5,1,1,1"), Ok(0.001));
    assert_eq!(unit("Time (min),id,x,y\n5,1,1,1"), Ok(60.0));
    assert_eq!(unit("time,id,x,y\n1700000000,1,1,1"), Ok(1.0));
    assert_eq!(unit("time,id,x,y\n1700000000000,1,1,1"), Err(TraceError::UnknownUnit(1.7e12)));
}

#[test]
fn ids_that_differ_by_a_slip_are_pointed_out() {
    assert_eq!(
        parse("0,ann,1,1\n0,bob,1,1\n1,Ann,1,1").unwrap().similar_ids(),
        Some(["Ann", "ann"])
    );
    assert_eq!(parse(PLAIN).unwrap().similar_ids(), None);
}

#[test]
fn a_bad_row_gets_its_line_and_the_cause() {
    for (text, expected) in [
        ("t,id,x,y\r\n\r\n\r\n0,1,east,2\r\n", "line 4: x is \"east\", which is not a number"),
        ("0,1,east,2\n1,1,1,1\n", "line 1: x is \"east\", which is not a number"),
        ("0,1,1,2\n\n1,1,2,NaN\n", "line 3: y is \"NaN\", which is not a number"),
        ("0,1,1,2\nthe,end,of,it\n", "line 2: time is \"the\", which is not a number"),
        ("0,1,1,2\n1,1,2\n", "line 2: y is missing"),
        ("0,,1,2\n1,1,2,2\n", "line 1: id is missing"),
        ("0,1,1,2\n1,1,2,5,3\n", "line 2: it has 5 fields, and the table has 4"),
        ("0,1,1,2,3\n", "line 1: it has 5 values, and no header says which is which"),
        (
            "0;1;1,234;2\n",
            "line 1: the comma in \"1,234\" could start a fraction or group thousands",
        ),
        ("0,ann,1,2\r\r#REF!,ann,1,2\r", "line 3: time is \"#REF!\", which is not a number"),
        (
            "t,id,x,y\n#N/A,#N/A,#N/A,#N/A\n0,1,1,2",
            "line 2: time is \"#N/A\", which is not a number",
        ),
        ("0,ann,1,2\n#####,ann,1,2\n", "line 2: time is \"#####\", which is not a number"),
        ("id,t,x,y\n1,0,1,2\n#REF!,1,1,2\n", "line 3: id is \"#REF!\", which is no player"),
        ("id,t,x,y\n1,0,1,2\nTotal,0,1,2\n", "line 3: id is \"Total\", which is no player"),
        ("t,id,x,y,note\n0,1,1,2,\"a\n1,1,1,2,b\n", "line 2: a quote takes in the rows below it"),
        ("time,id,x,y\n", "it has no rows of data"),
    ] {
        let error = parse(text).expect_err(text).to_string();
        assert_eq!(error.lines().next(), Some(expected));
    }
}

#[test]
fn a_crowd_that_comes_and_goes_splits_and_merges_the_world() {
    let mut text = String::new();
    for second in 0..30 {
        for player in 0..if (10..20).contains(&second) { 16 } else { 2 } {
            text += &format!("{second},{player},{},-7\n", if player % 2 == 0 { -50 } else { 50 });
        }
    }
    let trace = parse(&text).unwrap();
    let replayed = replay(&trace, &options(), 1.0);
    let expected = Summary {
        rows: 200,
        players: 16,
        peak_players: 16,
        peak_servers: 2,
        players_moved: 8 + 1,
        rebalances: 2,
    };
    assert_eq!(replayed.summary, expected);
    assert_eq!(replayed.servers, [(0.0, 1), (11.0, 2), (23.0, 1)]);
    assert_eq!(Drawing(&replayed).to_string().matches("servers 2<").count(), 5);

    // At twenty rows a second, the crowd is gone before the planner's wait is over.
    assert_eq!(replay(&trace, &options(), 0.05).summary.rebalances, 0);
}

#[test]
fn a_player_is_present_between_its_rows_unless_the_gap_is_long() {
    let trace = parse("0,a,0,0\n1,a,0,0\n2,a,0,0\n50,b,9,9\n51,b,9,9\n99,a,0,0\n").unwrap();
    let peak = |absent_after| {
        replay(&trace, &Options { absent_after, ..options() }, 1.0).summary.peak_players
    };
    assert_eq!((peak(None), peak(Some(100.0))), (1, 2));
}

#[test]
fn a_damaged_trace_is_planned_or_refused_at_a_line_that_it_has() {
    const PIECES: [&[u8]; 18] = [
        b",",
        b";",
        b"\t",
        b" ",
        b"\n",
        b"\r",
        b"\"",
        b"#",
        b"-",
        b".",
        b"7",
        b"e307",
        b"e-320",
        b"\xff\xfe",
        b"\xef\xbb\xbf",
        b"\0",
        b"x,y,t,id\n",
        b"-1e308,9,-1e308,1e308\n",
    ];
    let (mut planned, mut refused) = (0, 0);
    for seed in 0..5_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = PLAIN.repeat(random.usize(1..4)).into_bytes();
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..=bytes.len());
            let end = (start + random.usize(..3)).min(bytes.len());
            bytes.splice(start..end, PIECES[random.usize(..PIECES.len())].iter().copied());
        }
        let lines = 1 + bytes.iter().filter(|byte| b"\r\n".contains(byte)).count();
        match Trace::parse(&bytes, None) {
            Ok(trace) => {
                let replayed = replay(&trace, &Options { split_at: 1, ..options() }, 1.0);
                let Summary { rows, players, peak_players, .. } = replayed.summary;
                assert!([1, peak_players, players, rows, lines].is_sorted(), "seed {seed}");
                assert_eq!(replayed.snapshots.len(), SNAPSHOTS, "seed {seed}");
                assert!(!Drawing(&replayed).to_string().contains("NaN"), "seed {seed}");
                planned += 1;
            }
            Err(TraceError::Row { line, .. }) => {
                assert!((1..=lines as u64).contains(&line), "seed {seed}");
                refused += 1;
            }
            Err(_) => {}
        }
    }
    assert!(planned > 300 && refused > 300, "{planned} planned, {refused} refused");
}

fn parse(text: &str) -> Result<Trace, TraceError> {
    Trace::parse(text.as_bytes(), None)
}

/// The header, and one row that fits it.
fn under(header: &str) -> String {
    format!("{header}\n{}", vec!["1"; header.split(',').count()].join(","))
}

fn options() -> Options {
    Options {
        trace: PathBuf::new(),
        split_at: 10,
        json: false,
        svg: None,
        time_unit: None,
        columns: None,
        absent_after: None,
        cells: 64,
    }
}
