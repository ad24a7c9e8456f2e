//! Running the binary in a folder of its own.

// Each test binary uses only part of this module.
#![allow(dead_code, unreachable_pub)]

pub mod model;
pub mod server;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_bitgym");

/// Par 3: right, right, right.
pub const CORRIDOR: &str = "U . * G\n# # # #\nL . . .\n";
pub const HOPELESS: &str = "U . L G\n";

/// A temporary folder in which commands run, with its own data folder.
pub struct Sandbox(TempDir);

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        for (name, content) in files {
            std::fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
            sandbox.write(name, content);
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// The sorted names in a folder, including hidden files.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|e| e.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    /// The bytes of each file of a folder.
    pub fn contents(&self, folder: &str) -> Vec<Vec<u8>> {
        self.names(folder).iter().map(|name| self.read(&format!("{folder}/{name}"))).collect()
    }

    /// The binary with these arguments, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
            .env("XDG_DATA_HOME", self.path("home"))
            .env_remove("BITGYM_TOKEN")
            .env_remove("OPENAI_API_KEY");
        command.env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    /// Like `command`, but ignoring no signal except `ignored`, whatever the test runner ignores.
    #[cfg(unix)]
    pub fn stoppable(&self, arguments: &str, ignored: Option<i32>) -> Command {
        use std::os::unix::process::CommandExt;

        use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGINT, SIGTERM};
        let mut command = self.command(arguments);
        let prepare = move || {
            for number in [SIGINT, SIGTERM, SIGHUP] {
                // SAFETY: this installs no handler.
                unsafe {
                    libc::signal(number, if ignored == Some(number) { SIG_IGN } else { SIG_DFL })
                };
            }
            Ok(())
        };
        // SAFETY: `signal` may be called between a fork and an exec.
        unsafe { command.pre_exec(prepare) };
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs a command with `--json`, asserts that it succeeds, and returns its lines.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Vec<Value> {
        self.run(&format!("{arguments} --json")).exits(0).lines()
    }

    #[track_caller]
    pub fn summary(&self, arguments: &str) -> Value {
        self.json(arguments).pop().unwrap()
    }

    /// Asserts that the command exits with 2, prints no result, and has `words` in its error.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &str) {
        let ran = self.run(arguments).exits(2);
        assert!(ran.stdout.is_empty() && ran.stderr.contains(words), "{arguments}: {}", ran.stderr);
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr has `words`.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no `{words}` in: {}", self.stderr);
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Several fields of one line.
pub fn fields(line: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| line[name].clone()).collect()
}

/// One field of every line.
pub fn column(lines: &[Value], field: &str) -> Value {
    lines.iter().map(|line| line[field].clone()).collect()
}

/// Whether `condition` comes true within a time that is ample on a busy machine.
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(60) {
        if condition() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    false
}

pub fn signal(name: &str, process: impl ToString) {
    Ran::of(Command::new("sh").args(["-c", &format!("kill -{name} {}", process.to_string())]))
        .exits(0);
}

/// The path and the type of every field of a value, as in `.spaces.planes[].name is a string`.
pub fn field_paths(value: &Value) -> Vec<String> {
    let under = |name: String, value| {
        field_paths(value).into_iter().map(move |inner| format!("{name}{inner}"))
    };
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, value)| under(format!(".{name}"), value)).collect()
        }
        Value::Array(items) => items
            .iter()
            .flat_map(|item| under("[]".into(), item))
            .chain([" is a list".into()])
            .collect(),
        Value::Null => vec![" may be null".into()],
        Value::Bool(_) => vec![" is a switch".into()],
        Value::Number(_) => vec![" is a number".into()],
        Value::String(_) => vec![" is a string".into()],
    }
}

/// The README and each page of the manual, with its text.
pub fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.is_file()).chain([root.join("README.md")]);
    pages.map(|page| (page.clone(), std::fs::read_to_string(page).unwrap())).collect()
}
