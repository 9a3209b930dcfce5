//! Random values, and random edits of them, are read and written alike in every language.
//!
//! A client program gets a connection's messages, one a line in hexadecimal. For each it prints
//! lines of a word, a path and a text, and then `end`:
//!
//! | Word | Says |
//! |---|---|
//! | `part`, `emit`, `news` | What the member at the path is, as in [`Description`] |
//! | `changed` | That the part's change event has named the path |
//! | `input` | The part's value, written as an input |

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use fastrand::Rng;
use gamegrid_proto::client::v1::{self, notice::Kind};
use gamegrid_schema::{Agreement, Declarations, Schema, Translation, encode_into, generate};
use gamegrid_world::Stored;
use prost::Message;

use crate::{
    arbitrary::{Arbitrary, Description, hex},
    zoo::{earlier, later},
};

const RELEASES: [(&str, Declarations); 2] =
    [("earlier", earlier::SCHEMA), ("later", later::SCHEMA)];
const STEPS: usize = 400;

struct Step {
    zoo: later::Zoo,
    act: later::Act,
    news: Vec<later::Slot>,
}

fn steps() -> Vec<Step> {
    let mut rng = Rng::with_seed(15);
    let mut zoo = later::Zoo::random(&mut rng);
    let step = |index| {
        if index % 20 == 0 {
            zoo = Arbitrary::random(&mut rng);
        }
        (0..rng.u8(..4)).for_each(|_| zoo.edit(&mut rng));
        Step {
            zoo: zoo.clone(),
            act: Arbitrary::random(&mut rng),
            news: Arbitrary::random(&mut rng),
        }
    };
    (0..STEPS).map(step).collect()
}

/// `None` for a client of the game's own release.
fn agreement(client: Declarations) -> Option<Agreement> {
    let (game, client) = (Schema::trace(later::SCHEMA).unwrap(), Schema::trace(client).unwrap());
    (game != client).then(|| game.agree(&client.to_bytes()).unwrap())
}

fn bytes_of(zoo: &later::Zoo) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_into(zoo, &mut bytes).unwrap();
    bytes
}

#[test]
fn rust_reads_what_was_written_and_an_earlier_release_reads_what_it_knows() {
    let (client, agreement) = (Schema::trace(earlier::SCHEMA).unwrap(), agreement(earlier::SCHEMA));
    let translation = Translation::new(&client, &agreement.unwrap().for_client).unwrap();
    for Step { mut zoo, act, news } in steps() {
        assert_eq!(later::ZOO.decode(&bytes_of(&zoo)).unwrap().description(), zoo.description());

        // The store's encoding goes by names, so it skips added fields by itself. It loses `Some(None)`.
        zoo.maybe = zoo.maybe.filter(Option::is_some);
        let expected = Stored::encode(1, &(&zoo, &act, &news)).unwrap().decode().unwrap();
        let zoo = translation.part(3, &bytes_of(&zoo)).unwrap();
        let act = translation.emit(&later::ACT.encode(&act)).unwrap();
        let news = translation.publication("news/x", &later::NEWS.encode(&news)).unwrap();
        let read = (
            earlier::ZOO.decode(&zoo),
            earlier::ACT.decode(&act),
            earlier::NEWS.decode("news", &news),
        );
        assert_eq!(read, expected);
    }
}

#[test]
fn typescript_reads_and_writes_as_rust_does() {
    for (release, declarations) in RELEASES {
        let code = generate::typescript(&Schema::trace(declarations).unwrap());
        assert_recorded(&format!("tests/clients/generated/{release}.ts"), &code);
    }
    for (release, declarations) in RELEASES {
        let mut node = Command::new("node");
        check(node.args(["xtask/web/run.js", "tests/clients/zoo.ts", release]), declarations);
    }
}

#[test]
fn csharp_reads_and_writes_as_rust_does() {
    for ((_, declarations), name) in RELEASES.into_iter().zip(["Earlier", "Later"]) {
        let namespace = format!("Gamegrid.Tests.{name}");
        let code = generate::csharp(&Schema::trace(declarations).unwrap(), &namespace);
        assert_recorded(&format!("clients/csharp/Tests~/Generated/{name}.cs"), &code);
    }
    let dotnet = |arguments: &[&str]| {
        let mut command = Command::new("sh");
        command.arg("xtask/dotnet").args(arguments);
        command
    };
    run(&mut dotnet(&["build", "--verbosity", "quiet", "clients/csharp/Tests~"]), String::new());
    for (release, declarations) in RELEASES {
        let program = "clients/csharp/Build~/bin/Tests/debug/Tests.dll";
        check(&mut dotnet(&[program, "zoo", release]), declarations);
    }
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Generated code is committed, so that each language's compiler and linters see it.
fn assert_recorded(path: &str, code: &str) {
    let file = root().join(path);
    if fs::read_to_string(&file).is_ok_and(|recorded| recorded == code) {
        return;
    }
    assert!(std::env::var_os("RECORD").is_some(), "{path} is stale: run this test with RECORD=1");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, code).unwrap();
}

fn check(program: &mut Command, client: Declarations) {
    let (steps, agreement) = (steps(), agreement(client));
    let printed = run(program, messages(&steps, agreement.as_ref()));
    let known = |mut description: Description| {
        description.retain(|path, _| agreement.is_none() || !path.contains("/added"));
        description
    };
    let (reports, mut before) =
        (Vec::from_iter(printed.split_terminator("end\n")), Description::new());
    assert_eq!(reports.len(), STEPS);
    for (index, (Step { zoo, act, news }, report)) in steps.iter().zip(reports).enumerate() {
        let mut said = BTreeMap::<_, Description>::new();
        for line in report.lines() {
            let [word, path, text] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            said.entry(word).or_default().insert(path.into(), text.into());
        }
        let mut take = |word| said.remove(word).unwrap_or_default();
        let after = known(zoo.description());
        assert_eq!(differences(&take("part"), &after), [""; 0], "the part in step {index}");
        assert_eq!(take("emit"), known(act.description()), "step {index}");
        assert_eq!(take("news"), known(news.description()), "step {index}");

        let mut input = unhex(&take("input")[""]);
        if let Some(agreement) = &agreement {
            input = agreement.inputs.input(&input, usize::MAX);
        }
        let echo = known(later::ECHO.decode(&input).unwrap().description());
        assert_eq!(differences(&echo, &after), [""; 0], "the input in step {index}");

        let (named, changed) = (take("changed"), differences(&before, &after));
        for path in named.keys() {
            assert!(changed.contains(path), "{path} has not changed in step {index}");
        }
        let leads_to =
            |outer: &str, inner: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
        let is_outermost =
            |path: &&String| !changed.iter().any(|it| it != *path && leads_to(it, path));
        for path in changed.iter().filter(is_outermost) {
            let is_named = named.keys().any(|it| leads_to(it, path) || leads_to(path, it));
            assert!(is_named, "no event has named {path} in step {index}");
        }
        before = after;
    }
}

fn differences(one: &Description, other: &Description) -> Vec<String> {
    one.keys()
        .chain(other.keys())
        .filter(|path| one.get(*path) != other.get(*path))
        .cloned()
        .collect()
}

fn unhex(text: &str) -> Vec<u8> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

fn messages(steps: &[Step], agreement: Option<&Agreement>) -> String {
    let notice = |kind| v1::Notice { kind: Some(kind) };
    let publication = |topic: &str, payload: Vec<u8>| {
        let (topic, payload) = (topic.into(), payload.into());
        notice(Kind::Publication(v1::Publication { topic, payload, ..Default::default() }))
    };
    let emit = |payload: Vec<u8>| v1::Emit { payload: payload.into(), ..Default::default() };
    let mut welcome = Some(notice(Kind::Welcome(v1::Welcome {
        version: 1,
        entity_id: vec![1; 16].into(),
        resume_token: "token".into(),
        rules: Some(v1::Rules { tick_rate: 20, ..Default::default() }),
        limits: Some(v1::Limits { acknowledge_every: 20, ..Default::default() }),
        translation: agreement.map(|it| it.for_client.clone()).unwrap_or_default().into(),
        ..Default::default()
    })));
    let line = |(Step { zoo, act, news }, tick): (&Step, u64)| {
        // The player's entity enters, or changes, with one part.
        let mut record =
            if tick == 1 { [&[0, 0x21], &[1; 16][..]].concat() } else { vec![0, 0x20] };
        let part = bytes_of(zoo);
        encode_into(&(1_u8, later::ZOO.number(), part.len() as u32 + 1), &mut record).unwrap();
        record.extend(part);
        // Each value is followed by what must not be taken for one.
        let emits = vec![emit(later::ACT.encode(act)), emit(vec![1, 0]), emit(vec![2, 0, 0])];
        let publications = [
            publication("news/local", later::NEWS.encode(news)),
            publication("newsletter", vec![0]),
            publication("news", "An operator's text".into()),
        ];
        let update = v1::Update { tick, entities: record.into(), emits, ..Default::default() };
        let notices = welcome.take().into_iter().chain(publications).collect();
        let message = v1::ServerMessage { update: Some(update), notices, ..Default::default() };
        hex(message.encode_to_vec()) + "\n"
    };
    steps.iter().zip(1..).map(line).collect()
}

fn run(program: &mut Command, input: String) -> String {
    let child = program.current_dir(root()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let help = "help: `cargo xtask test` installs it";
    let mut child = child.unwrap_or_else(|error| panic!("{program:?}: {error}\n{help}"));
    let mut stdin = child.stdin.take().unwrap();
    thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let end = &printed[printed.floor_char_boundary(printed.len().saturating_sub(4_000))..];
    assert!(output.status.success(), "{program:?} has failed after:\n{end}");
    printed
}
