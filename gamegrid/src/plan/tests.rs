use super::drawing::Drawing;
use super::replay::{SNAPSHOTS, Summary, replay};
use super::trace::{Trace, TraceError};
use super::*;

const PLAIN: &str = "0,1,-1.5,2\n0,2,3,1004.25\n10,1,5,6\n";

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let plain = Trace::parse(PLAIN.as_bytes()).unwrap();
    let samples = Vec::from_iter(plain.samples.iter().map(|it| (it.time, it.player, it.x, it.y)));
    assert_eq!(samples, [(0.0, 0, -1.5, 2.0), (0.0, 1, 3.0, 1004.25), (10.0, 0, 5.0, 6.0)]);
    for text in [
        "0.0\t1.0\t-1.5\t2\n0.0\t2.0\t3\t1004.25\n1e1\t1\t5\t6",
        "\u{feff}Walk, 2024\r\n\r\nTime;ID;X (m);Y (m)\r\n0;1;-1,5;2\r\n;;;\r\n0;2;3;1.004,25\r\n10;1;5;6\r\n",
        "0;1;-1,5;2,0\r0;2;3,0;1004,25\r10;1;5,0;6,0\r",
        "y,note,x,player_id,frame_id\n6,,5,1,10\n\"1,004.25\",\"a, b\",3,2,0\n2,,\u{2212}1.5,1,0\n",
        "# t id x y\n  0   1  -1.5  2\n  0   2   3    1004.25\n# later\n 10   1   5    6\n",
        "when,who,x,y,\n0,ann,-1.5,2,\n0,bob,3,1004.25,\nwhen,who,x,y,\n10,ann,5,6,\n",
    ] {
        assert_eq!(Trace::parse(text.as_bytes()).as_ref(), Ok(&plain), "{text}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(Trace::parse(&utf16), Ok(plain));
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
        ("time,id,x,y\n", "it has no rows of data"),
    ] {
        let error = Trace::parse(text.as_bytes()).unwrap_err().to_string();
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
    let trace = Trace::parse(text.as_bytes()).unwrap();
    let replayed = replay(&trace, &options());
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
    assert_eq!(replay(&trace, &Options { time_unit: 0.05, ..options() }).summary.rebalances, 0);
}

#[test]
fn a_player_is_present_between_its_rows_unless_the_gap_is_long() {
    let trace = Trace::parse(b"0,a,0,0\n1,a,0,0\n2,a,0,0\n50,b,9,9\n51,b,9,9\n99,a,0,0\n").unwrap();
    let peak =
        |absent_after| replay(&trace, &Options { absent_after, ..options() }).summary.peak_players;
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
        match Trace::parse(&bytes) {
            Ok(trace) => {
                let replayed = replay(&trace, &Options { split_at: 1, ..options() });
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
            Err(TraceError::Empty) => {}
        }
    }
    assert!(planned > 300 && refused > 300, "{planned} planned, {refused} refused");
}

fn options() -> Options {
    Options {
        trace: PathBuf::new(),
        split_at: 10,
        json: false,
        svg: None,
        time_unit: 1.0,
        absent_after: None,
        cells: 64,
    }
}
