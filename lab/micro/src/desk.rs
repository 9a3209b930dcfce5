//! Times `admin list` and `admin export` on a running `dev`, as its parked characters grow tenfold.

use std::{
    error::Error,
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
    thread,
    time::Instant,
};

use gamegrid_cluster::{Dev, Program, Signal};
use gamegrid_lab_report::{markdown, write_docs};
use gamegrid_store::{Command, Mode, Replacement, RequestId, open};
use gamegrid_world::{Key, Pos, edit::Edit};

const LISTS: [&str; 4] = ["", "--after KEY", "--status live", "--status stateless"];
/// They share SQLite's syncs.
const WRITERS: u32 = 16;

pub fn run(program: &str, characters: u32, writes_docs: bool) -> Result<(), Box<dyn Error>> {
    let (program, folder) = (Program::new(program), tempfile::tempdir()?);
    let (data, template) = (folder.path().join("world"), folder.path().join("template.json"));
    let data = data.to_str().ok_or("the temporary folder's name is no text")?;
    let start = || {
        let dev = Dev::start(&program, data, "--nodes 1");
        (program.clone().with("GAMEGRID_ADMIN", &dev.admin), dev)
    };
    let (admin, mut dev) = start();
    admin.run("admin send template hello").success();
    fs::write(&template, admin.run("admin get template").success().output)?;
    admin.run(&format!("admin put {} --pos 1,1 --state {}", name(0), template.display())).success();
    dev.process.end_with(Signal::TERM).success();

    let lists = LISTS.map(|flags| format!("`{}`, ms", format!("list {flags}").trim_end()));
    let export =
        ["`export`, s", "Its output, MiB", "Its peak memory, MiB", "Growth of `dev`'s peak, MiB"];
    let titles = ["Parked".to_owned()].into_iter().chain(lists).chain(export.map(String::from));
    let (mut table, mut parked) = (markdown::header(titles.collect()), 1);
    for count in [characters / 10, characters] {
        park(data, std::mem::replace(&mut parked, count)..count)?;
        let (admin, mut dev) = start();
        let mut cells = vec![count.to_string()];
        cells.extend(LISTS.map(|flags| {
            let line = format!("admin list --json {}", flags.replace("KEY", &name(count / 2)));
            format!("{:.0}", median_seconds(&admin, &line) * 1e3)
        }));
        cells.extend(measure_export(&admin, dev.process.id(), count)?);
        table += &markdown::row(cells);
        dev.process.end_with(Signal::TERM).success();
    }
    print!("{table}");
    if writes_docs {
        write_docs("support.md", &[("desk", table)], &[])?;
    }
    Ok(())
}

fn name(number: u32) -> String {
    format!("parked:{number:08}")
}

/// Copies the first parked character, in the stopped world.
fn park(data: &str, numbers: std::ops::Range<u32>) -> Result<(), Box<dyn Error>> {
    let store = open(data, Mode::Exclusive)?;
    store.secret()?.adopt()?;
    let state = store.key(&Key::new(name(0))?)?.and_then(|info| info.state).ok_or("no template")?;
    let put = |number| {
        let key = Key::new(name(number)).expect("it is short and plain");
        let edit = Box::new(Edit { pos: Some(Pos::new(1, 1)), ..Edit::default() });
        let replacement = Some(Replacement { old: None, new: state.clone() });
        let id = RequestId::new(key.as_str(), &[]);
        store.command(id, &Command::Put { key, edit, replacement }, 0).expect("the store takes it");
    };
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            let share = numbers.clone().filter(move |number| number % WRITERS == writer);
            scope.spawn(|| share.for_each(put));
        }
    });
    Ok(())
}

/// Of the whole command, from its start to its end.
fn median_seconds(admin: &Program, line: &str) -> f64 {
    let mut times = [(); 9].map(|()| {
        let began = Instant::now();
        assert!(admin.command(line).output().expect("it starts").status.success(), "{line}");
        began.elapsed()
    });
    times.sort_unstable();
    times[4].as_secs_f64()
}

fn measure_export(admin: &Program, dev: u32, count: u32) -> Result<[String; 4], Box<dyn Error>> {
    // This sets the peak back to the present size.
    fs::write(format!("/proc/{dev}/clear_refs"), "5")?;
    let (before, began) = (peak_mib(dev), Instant::now());
    let mut export =
        admin.command("admin export --prefix parked:").stdout(Stdio::piped()).spawn()?;
    let (mut lines, mut bytes, mut peak) = (0, 0, 0.0);
    for line in BufReader::new(export.stdout.take().ok_or("no output")?).lines() {
        (lines, bytes) = (lines + 1, bytes + line?.len() + 1);
        if lines % 100 == 1 {
            peak = peak_mib(export.id()).max(peak);
        }
    }
    assert!(export.wait()?.success() && lines == count, "{lines} of {count} were exported");
    let mib = bytes as f64 / f64::from(1 << 20);
    Ok([began.elapsed().as_secs_f64(), mib, peak, peak_mib(dev) - before]
        .map(|it| format!("{it:.1}")))
}

/// 0 once the process has ended.
fn peak_mib(process: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    kib.and_then(|kib| kib.trim().parse::<f64>().ok()).unwrap_or(0.0) / 1_024.0
}
