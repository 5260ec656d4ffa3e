//! Child processes, folders and ports, none of which outlive the test program.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, mem, thread};

use serde_json::Value;
use tempfile::TempDir;

use super::wait::{Attempt, WAIT_TIMEOUT, eventually, eventually_within};

/// Finds a program in `KUBEBUILDER_ASSETS` or on PATH.
pub fn program(name: &str) -> PathBuf {
    let assets = env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let path = env::var_os("PATH").unwrap_or_default();
    let mut folders = assets.into_iter().chain(env::split_paths(&path));
    folders
        .find_map(|folder| Some(folder.join(name)).filter(|file| file.is_file()))
        .unwrap_or_else(|| {
            panic!("{name} is not in KUBEBUILDER_ASSETS or on PATH; see docs/testing.md")
        })
}

/// A command that cannot reach the developer's own cluster or proxy.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env("KUBECONFIG", "/nonexistent/kubeconfig");
    command.env_remove("KUBERNETES_SERVICE_HOST");
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        command.env_remove(name);
    }
    command
}

/// Runs a command to its end.
#[track_caller]
pub fn run(command: &mut Command) -> Output {
    Process::spawn(command).wait()
}

/// Runs a command to its end, with `input` on its stdin.
#[track_caller]
pub fn run_with_input(command: &mut Command, input: impl AsRef<[u8]>) -> Output {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
    stdin.rewind().unwrap();
    Process::spawn_with(command, stdin.into()).wait()
}

/// What a finished command left behind.
#[derive(Debug)]
pub struct Output {
    pub command: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Stdout, if the command succeeded.
    pub fn result(self) -> Result<String, Box<Self>> {
        if self.status.success() {
            Ok(self.stdout)
        } else {
            Err(Box::new(self))
        }
    }

    /// Stdout of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        self.result().expect("the command should succeed")
    }

    /// Stdout of a command that must have succeeded, as JSON.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).expect("the command should print JSON")
    }

    /// Stderr of a command that must have failed.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(!self.status.success(), "should have failed: {self:#?}");
        self.stderr
    }
}

/// A running child, killed on drop. A failing test prints the end of its log.
pub struct Process {
    command: String,
    _reaper: Reaper,
    child: Child,
    logs: Scratch,
}

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_with(command, Stdio::null())
    }

    #[track_caller]
    fn spawn_with(command: &mut Command, stdin: Stdio) -> Self {
        let logs = Scratch::new();
        command.stdin(stdin);
        command.stdout(File::create(logs.join("stdout")).unwrap());
        command.stderr(File::create(logs.join("stderr")).unwrap());
        let words: Vec<_> = command.get_args().collect();
        let description = format!("{:?} {words:?}", command.get_program());
        let child = command.spawn().expect(&description);
        Self {
            command: description,
            _reaper: Reaper::new(r#"kill -KILL "$1""#, child.id().to_string()),
            child,
            logs,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Everything written to stdout so far.
    pub fn stdout(&self) -> String {
        self.logs.read("stdout")
    }

    /// Everything written to stderr so far.
    pub fn stderr(&self) -> String {
        self.logs.read("stderr")
    }

    /// Sends a signal such as `TERM`, `STOP` or `CONT`.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.id());
        run(Command::new("sh").args(["-c", &script])).ok();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits for the process to end by itself.
    #[track_caller]
    pub fn wait(mut self) -> Output {
        let what = format!("the end of {}", self.command);
        let status = eventually(&what, || self.child.try_wait().unwrap());
        Output {
            command: self.command.clone(),
            status,
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }

    /// Polls like [`eventually`], but fails at once if the process ends.
    #[track_caller]
    pub fn until<A: Attempt>(
        &mut self,
        what: &str,
        mut attempt: impl FnMut(&Self) -> A,
    ) -> A::Value {
        // Long enough to load the largest benchmark.
        eventually_within(5 * WAIT_TIMEOUT, what, || {
            assert!(self.is_running(), "ended before {what}: {}", self.command);
            attempt(self)
        })
    }

    /// Resident memory in MiB. Linux only.
    pub fn memory_mib(&self) -> f64 {
        self.status_mib("VmRSS:")
    }

    /// The most resident memory so far, in MiB. Linux only.
    pub fn peak_memory_mib(&self) -> f64 {
        self.status_mib("VmHWM:")
    }

    /// User and system time so far. Linux only.
    pub fn cpu_time(&self) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id())).unwrap();
        let (_, after_name) = stat.rsplit_once(')').unwrap();
        let times = after_name.split_whitespace().skip(11).take(2);
        let ticks: u64 = times.map(|ticks| ticks.parse::<u64>().unwrap()).sum();
        Duration::from_millis(10 * ticks)
    }

    fn status_mib(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let mut words = status.split_whitespace().skip_while(|word| *word != field);
        let kib: f64 = words.nth(1).expect(field).parse().unwrap();
        kib / 1024.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let log = self.stdout() + &self.stderr();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- the end of the log of {:.120}", self.command);
            for line in &lines[lines.len().saturating_sub(20)..] {
                eprintln!("{line:.400}");
            }
        }
    }
}

/// A temporary folder.
pub struct Scratch {
    folder: TempDir,
    _reaper: Reaper,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("queuelens-").unwrap();
        let _reaper = Reaper::new(r#"sleep 1; rm -rf "$1""#, folder.path());
        Self { folder, _reaper }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The path of a file in the folder, as a string, ready to be an argument.
    pub fn join(&self, name: &str) -> String {
        self.path().join(name).display().to_string()
    }

    /// Writes a file and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.join(name);
        fs::write(&path, content).expect(&path);
        path
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.join(name)).unwrap()).into_owned()
    }
}

/// Runs a shell script if this program ends without dropping the value, as happens to statics
/// and when the program is killed. The shell learns of the end when its stdin closes.
struct Reaper(Child);

impl Reaper {
    fn new(script: &str, argument: impl AsRef<OsStr>) -> Self {
        let shell = Command::new("sh")
            .args([
                "-c",
                &format!("trap '' INT TERM; read -r _; {script}"),
                "sh",
            ])
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        Self(shell.expect("sh should start"))
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A loopback port that stays ours until this program ends, even while nothing listens on it.
///
/// It lies below the range that the kernel hands out, and a file lock keeps other tests off it.
pub fn free_port() -> u16 {
    let locks = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ports");
    fs::create_dir_all(&locks).unwrap();
    eventually("a free port", || {
        let port = fastrand::u16(12_000..32_000);
        let lock = File::create(locks.join(port.to_string())).ok()?;
        lock.try_lock().ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        mem::forget(lock);
        Some(port)
    })
}
