use std::fs;

use secrecy::ExposeSecret;

use super::*;
use crate::cli::{
    flags::{Command as Chosen, Dev},
    values::parse_filter,
};

fn parse_with(line: &str, variables: &[(&str, &str)], file: &str) -> Result<Chosen, String> {
    let config = tempfile::NamedTempFile::new().unwrap();
    fs::write(&config, file).unwrap();
    let mut arguments: Vec<OsString> = line.split(' ').map(Into::into).collect();
    arguments.extend(["--config".into(), config.path().into()]);
    let find = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
    parse(arguments, &find, &[]).map(|flags| flags.command).map_err(|failure| failure.text)
}

fn dev(line: &str, variables: &[(&str, &str)], file: &str) -> Dev {
    match parse_with(line, variables, file) {
        Ok(Chosen::Dev(dev)) => dev,
        other => panic!("{:?}", other.err()),
    }
}

#[test]
fn a_flag_beats_a_variable_which_beats_a_table_which_beats_a_shared_key() {
    let (variables, file) = ([("GAMEGRID_NODES", "7")], "nodes = 5\n[dev]\nnodes = 6");
    assert_eq!(dev("game dev --nodes 8", &variables, file).nodes, 8);
    assert_eq!(dev("game dev", &variables, file).nodes, 7);
    assert_eq!(dev("game dev", &[], file).nodes, 6);
    assert_eq!(dev("game dev", &[], "nodes = 5\nslots = 2").nodes, 5);
    assert_eq!(dev("game dev", &[], "split_at = 9").world.split_at, Some(9));
}

#[test]
fn required_flags_lists_and_switches_can_come_from_any_layer() {
    let variables =
        [("GAMEGRID_ALLOW_GUESTS", "1"), ("GAMEGRID_ALLOWED_ORIGINS", "https://a, https://b")];
    let file = "store = './here'\netcd = ['http://a:1', 'http://b:1']";
    let Ok(Chosen::Gateway(gateway)) = parse_with("game gateway", &variables, file) else {
        panic!("it does not parse");
    };
    assert!(gateway.allow_guests);
    assert_eq!(gateway.limits.allowed_origins, ["https://a", "https://b"]);
    assert_eq!(gateway.cluster.store.expose_secret(), "./here");
    assert_eq!(gateway.cluster.etcd, ["http://a:1", "http://b:1"]);
}

#[test]
fn the_flags_of_admin_reach_its_subcommands() {
    let Ok(Chosen::Admin(admin)) =
        parse_with("game admin status", &[("GAMEGRID_JSON", "true")], "[admin]\nadmin = 'a:1'")
    else {
        panic!("it does not parse");
    };
    assert!(admin.json);
    assert_eq!(admin.admin, ["http://a:1"]);
}

#[test]
fn an_error_names_the_flag_variable_or_key() {
    let error = |line, variables: &[_], file| parse_with(line, variables, file).err().unwrap();
    for (error, name) in [
        (error("game dev --nodes 0", &[], ""), "--nodes"),
        (error("game dev --node 1", &[], ""), "--node"),
        (error("game gateway", &[], ""), "--store"),
        (error("game dev", &[("GAMEGRID_SPLIT_AT", "many")], ""), "GAMEGRID_SPLIT_AT"),
        (error("game dev", &[], "nodes = -1"), "`nodes`"),
        (error("game dev", &[], "nodes = [1]"), "`nodes`"),
        (error("game dev", &[], "log-format = 'xml'"), "text, json"),
        (error("game dev", &[], "nodse = 1"), "`nodse`"),
        (error("game dev", &[], "[gateway]\nnodes = 1"), "`gateway.nodes`"),
        (error("game dev", &[], "nodes ="), "line 1"),
    ] {
        assert!(error.contains(name) && error.contains("\nhelp: "), "{name} in {error}");
    }
}

#[test]
fn a_value_is_understood_as_people_write_it() {
    let variables =
        [("HOME", "/home/ann"), ("GAMEGRID_DATA", "~/w\r\n"), ("GAMEGRID_NODES", " 3\n")];
    let origins = "allowed_origins = ['HTTPS://B:443/', 'http://c:80,http://c:8080', '*']";
    let flags = dev("game dev --assets=~ --listen 127.0.0.1:5\n", &variables, origins);
    assert_eq!((flags.data.as_str(), flags.nodes), ("/home/ann/w", 3));
    assert_eq!(
        (flags.content.assets, flags.listen.as_str()),
        (Some("/home/ann".into()), "127.0.0.1:5")
    );
    assert_eq!(flags.limits.allowed_origins, ["https://b", "http://c", "http://c:8080", "*"]);
    assert_eq!(dev("game dev", &[], "\u{feff}nodes = 2.0\n[bots]\ncount = 5").nodes, 2);

    let services = [("GAMEGRID_SERVICE", "shop=http://a/?ids=1,2&k=3,x=4, bank=https://b\n")];
    let services = dev("game dev", &services, "").services.service;
    assert_eq!(Vec::from_iter(services.iter().map(|it| it.name())), ["shop", "bank"]);

    assert!(parse_with("game plan --trace t --split-at 1", &[], "time-unit = 0.04").is_ok());
    let line = "game zone-node --store ./w --etcd http://a:1,";
    let Ok(Chosen::ZoneNode(node)) = parse_with(line, &[], "[zone_node]\nslots = 3") else {
        panic!("it does not parse");
    };
    assert_eq!((node.slots, node.cluster.etcd.len()), (Some(3), 1));
}

#[test]
fn no_filter_silences_the_log_by_mistake() {
    for (text, filter) in [
        ("warning", "warn"),
        ("INFO, gamegrid-link=Warning", "info,gamegrid_link=warn"),
        ("gamegrid_link=debug", "warn,gamegrid_link=debug"),
        ("off,gamegrid_store", "off,gamegrid_store"),
    ] {
        assert_eq!(parse_filter(text).as_deref(), Ok(filter));
    }
    for text in ["verbose", "", "info,critical", "gamegrid=loud"] {
        assert!(parse_filter(text).is_err(), "{text}");
    }
}

#[test]
fn a_value_that_would_be_misread_is_refused_by_name() {
    for (line, file, name) in [
        ("game verify", "store = 'host=db dbname=world'", "`store`"),
        ("game verify", "store = 'db.example.com:5432/world'", "`store`"),
        ("game gateway --store localhost", "", "--store"),
        ("game dev", "data = 'host=db dbname=world'", "`data`"),
        ("game dev", "data = '$HOME/w'", "`data`"),
        ("game dev", "data = '~bob/w'", "`data`"),
        ("game dev", "data = \"C:\\temp\"", "`data`"),
        ("game dev", "data = 1.10", "in quotes"),
        ("game dev", "allowed-origins = 'play.example.com'", "`allowed-origins`"),
        ("game dev", "allowed-origins = 'https://*.example.com'", "`allowed-origins`"),
        ("game dev", "allowed-origins = 'https://example.com/play'", "`allowed-origins`"),
        ("game dev", "allowed-origins = 'wss://example.com'", "`allowed-origins`"),
        ("game dev --service a=http://a,b=localhost:80", "", "--service"),
        ("game dev --trusted-proxies 10.0.0.0/33", "", "--trusted-proxies"),
        ("game gateway", "token-issuer = 'https://id.example.com'", "needs a prefix"),
        ("game dev --allowed-origins=", "", "--allowed-origins"),
        ("game gateway --redirect-url example.com", "", "--redirect-url"),
        ("game dev", "split-at = 1\nsplit_at = 2", "both `split-at` and `split_at`"),
        ("game admin status", "dev.admin = 'a:1'\ncoordinator.admin = 'b:1'", "`dev.admin`"),
    ] {
        let error = parse_with(line, &[], file).err().expect(name);
        assert!(error.contains(name) && error.contains("\nhelp: "), "{name} in {error}");
    }
}

#[test]
fn a_tool_goes_by_the_settings_of_the_world_that_it_works_on() {
    let file = "data = './w'\n[dev]\nassets = 'art'\nadmin = 'a:1'\nlisten = 'a:2'\n\
                [gateway]\ntoken-audience = 'realm'";
    let lines = ["game verify", "game admin status", "game bots", "game token ann"];
    let [Chosen::Verify(verify), Chosen::Admin(admin), Chosen::Bots(bots), Chosen::Token(token)] =
        lines.map(|line| parse_with(line, &[], file).unwrap())
    else {
        panic!("they are other commands");
    };
    assert_eq!((verify.store.expose_secret(), verify.content.assets), ("./w", Some("art".into())));
    assert_eq!([admin.admin, bots.url], [["http://a:1"], ["ws://a:2"]]);
    assert_eq!([bots.token_audience, token.token_audience].map(Option::unwrap), ["realm"; 2]);
}

#[test]
fn no_message_repeats_a_secret_wherever_it_was_given() {
    for (command, long, value) in [
        ("dev", "service", "shop=https://me:hunter2@localhost/"),
        ("dev", "service", "shop=https://me:a,hunter2@localhost/"),
        ("dev", "service", "https://localhost/?key=hunter2"),
        ("dev", "data", "postgres://me:hunter2@db/world"),
        ("dev", "data", "Host=h;Password=hunter2"),
        ("verify", "store", "Host=h;Password=hunter2"),
        ("verify", "store", "hunter2"),
        ("verify", "store", "postgres://db/world&password=hunter2"),
        ("gateway", "etcd", "http://me:hunter2@etcd:2379"),
        ("gateway", "etcd", "http://me:hunter2,x@etcd:2379"),
        ("gateway", "redirect-url", "wss://me:hunter2@gateway"),
        ("admin", "admin", "http://me:hunter2@localhost:1"),
        ("bots", "url", "ws://me:hunter2@localhost:1"),
    ] {
        let (line, variable) = (format!("game {command}"), variable_name(long));
        let line = if command == "admin" { line + " status" } else { line };
        for (error, name) in [
            (parse_with(&format!("{line} --{long} {value}"), &[], ""), long),
            (parse_with(&line, &[(&variable, value)], ""), &variable),
            (parse_with(&line, &[], &format!("{long} = '{value}'")), long),
            (parse_with(&line, &[], &format!("\n{long} = '{value}")), "line 2"),
            (parse_with(&line, &[], &format!("{long} = {value}")), "line 1"),
        ] {
            let error = error.err().expect(value);
            assert!(error.contains(name) && !error.contains("hunter2"), "{value}: {error}");
        }
    }
    for line in ["game verify", "game", "game admin", "game dev --check"] {
        let error = parse_with(&format!("{line} postgres://me:hunter2@db"), &[], "").err().unwrap();
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn the_manual_lists_every_flag() {
    fn check(command: &Command, manual: &str) {
        for long in command.get_arguments().filter_map(Arg::get_long) {
            assert!(manual.contains(&format!("`--{long}")), "--{long} is not in the manual");
        }
        command.get_subcommands().for_each(|inner| check(inner, manual));
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md");
    check(&command(), &fs::read_to_string(path).unwrap());
}
