//! Cores, processor time and memory, from Linux's `/proc`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{self, Command},
    time::Instant,
};

/// The two cores that the benchmarks use.
pub struct Cores {
    server: u32,
    clients: u32,
    allowed: String,
}

#[derive(Clone, Copy)]
pub enum On {
    Server,
    Clients,
    Both,
    /// Wherever the benchmark was allowed to run when it started.
    Any,
}

/// What a process has used until a moment.
pub struct Usage {
    pub at: Instant,
    pub cpu_seconds: f64,
    /// The name and the time of each thread, by its folder.
    threads: BTreeMap<PathBuf, (String, f64)>,
    pub resident_mib: f64,
}

impl Cores {
    /// The first and the last that this process may use.
    pub fn find() -> Result<Self, String> {
        let allowed = field("/proc/self/status", "Cpus_allowed_list").unwrap_or_default();
        let mut ends = allowed.split([',', '-']).filter_map(|core| core.parse().ok());
        let (first, last) = (ends.next(), ends.next_back());
        first.zip(last).map(|(server, clients)| Self { server, clients, allowed }).ok_or_else(|| {
            "these benchmarks need two cores, on Linux\nhelp: `cargo xtask bench faults` does not"
                .into()
        })
    }

    /// Moves the main thread, and so the threads and processes that it starts from now on.
    pub fn enter(&self, on: On) {
        let Self { server, clients, allowed } = self;
        let list = match on {
            On::Server => server.to_string(),
            On::Clients => clients.to_string(),
            On::Both => format!("{server},{clients}"),
            On::Any => allowed.clone(),
        };
        let pid = process::id().to_string();
        let ended = Command::new("taskset").args(["-pc", &list, &pid]).output();
        let ended = ended.expect("taskset, of the package util-linux, is installed");
        assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    }

    /// Starts something on other cores, and returns to that of the clients.
    pub fn start<T>(&self, on: On, start: impl FnOnce() -> T) -> T {
        self.enter(on);
        let started = start();
        self.enter(On::Clients);
        started
    }
}

impl Usage {
    pub fn of(pid: u32) -> Self {
        let folder = format!("/proc/{pid}");
        let (_, cpu_seconds) = stat(folder.as_ref()).expect("the process is running");
        let at = Instant::now();
        let tasks = fs::read_dir(format!("{folder}/task")).into_iter().flatten().flatten();
        let threads = tasks.filter_map(|task| Some((task.path(), stat(&task.path())?))).collect();
        let resident = field(&format!("{folder}/status"), "VmRSS");
        let kib = resident.and_then(|text| text.strip_suffix(" kB")?.parse::<f64>().ok());
        Self { at, cpu_seconds, threads, resident_mib: kib.expect("it has memory") / 1_024.0 }
    }

    /// The most time that one thread has had since `earlier`.
    pub fn busiest_since(&self, earlier: &Self) -> f64 {
        let since = |(id, now): (&PathBuf, &(String, f64))| {
            now.1 - earlier.threads.get(id).map_or(0.0, |then| then.1)
        };
        self.threads.iter().map(since).fold(0.0, f64::max)
    }

    /// The time since `earlier` of the threads that still run and whose name is `wanted`.
    pub fn threads_since(&self, earlier: &Self, wanted: fn(&str) -> bool) -> f64 {
        let threads = self.threads.iter().filter(|(_, (name, _))| wanted(name));
        threads.map(|(id, now)| now.1 - earlier.threads.get(id).map_or(0.0, |then| then.1)).sum()
    }
}

pub fn processor() -> String {
    field("/proc/cpuinfo", "model name").unwrap_or_else(|| "an unknown processor".into())
}

/// The unit of the times in `/proc`, on every architecture that Rust supports.
const USER_HZ: f64 = 100.0;

/// The name, and the time in user and kernel mode together.
fn stat(folder: &Path) -> Option<(String, f64)> {
    let text = fs::read_to_string(folder.join("stat")).ok()?;
    let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
    let times = rest.split_whitespace().skip(11).take(2).map(|time| time.parse::<f64>().ok());
    Some((name.to_owned(), times.sum::<Option<f64>>()? / USER_HZ))
}

fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}
