use std::{
    fs,
    io::Write,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{PATIENCE, wait_for};

/// A running program, whose output goes to files.
pub struct Process {
    child: Child,
    line: String,
    output: NamedTempFile,
    log: NamedTempFile,
}

/// What a program left behind.
#[derive(Debug)]
pub struct Ended {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub output: String,
    pub log: String,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self::spawn(command.stdin(Stdio::null()))
    }

    /// Starts a process that reads what [`write_line`](Self::write_line) gives it.
    pub fn start_with_input(command: &mut Command) -> Self {
        Self::spawn(command.stdin(Stdio::piped()))
    }

    pub fn write_line(&mut self, line: &str) {
        let input = self.child.stdin.as_mut().expect("it was started with input");
        writeln!(input, "{line}").expect("it reads its input");
    }

    fn spawn(command: &mut Command) -> Self {
        let file = || NamedTempFile::new().expect("a temporary file can be made");
        let handle = |file: &NamedTempFile| file.reopen().expect("the file is there");
        let (output, log) = (file(), file());
        let arguments: Vec<_> = command.get_args().map(|it| it.to_string_lossy()).collect();
        let line = arguments.join(" ");
        command.stdout(handle(&output)).stderr(handle(&log));
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self { child, line, output, log }
    }

    /// Starts a process that Ctrl-C in the terminal does not reach.
    pub fn start_apart(command: &mut Command) -> Self {
        Self::start(command.process_group(0))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&mut self, signal: Signal) {
        assert!(self.is_running(), "`{}` has already ended", self.line);
        kill_process(Pid::from_child(&self.child), signal).expect("a child can be signalled");
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Its standard output so far.
    pub fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap_or_default()
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// Like [`wait_for`], but it fails at once if the process ends.
    #[track_caller]
    pub fn wait_for<T>(&mut self, what: &str, mut probe: impl FnMut(&Self) -> Option<T>) -> T {
        wait_for(what, || {
            let was_running = self.is_running();
            let answer = probe(self);
            assert!(was_running || answer.is_some(), "`{}` ended before {what}", self.line);
            answer
        })
    }

    #[track_caller]
    pub fn wait(&mut self) -> Ended {
        let deadline = Instant::now() + PATIENCE;
        while self.is_running() {
            assert!(Instant::now() < deadline, "`{}` does not end", self.line);
            thread::sleep(Duration::from_millis(10));
        }
        let code = self.child.wait().expect("the child has ended").code();
        Ended { code, output: self.output(), log: self.log() }
    }

    #[track_caller]
    pub fn end_with(&mut self, signal: Signal) -> Ended {
        self.signal(signal);
        self.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if thread::panicking() {
            eprintln!("---- {} ----\n{}{}", self.line, self.output(), self.log());
        }
    }
}

impl Ended {
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "{}{}", self.output, self.log);
        self
    }

    /// What a command that succeeded printed for `--json`.
    #[track_caller]
    pub fn json(self) -> Value {
        let Self { output, .. } = self.success();
        serde_json::from_str(&output).unwrap_or_else(|error| panic!("{error}: {output}"))
    }

    /// Asserts a failure with an `error:` that holds `words`, and a `help:`.
    #[track_caller]
    pub fn failure(self, words: &str) -> Self {
        assert!(matches!(self.code, Some(1 | 2)), "it ended with {:?}: {}", self.code, self.log);
        let error = self.log.find("error: ").map_or("", |start| &self.log[start..]);
        assert!(error.contains(words) && error.contains("\nhelp: "), "{words:?} in {}", self.log);
        self
    }
}
