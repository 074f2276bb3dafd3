//! A project, a home folder of its own, and a way to run divvy in them.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use divvy_testkit::{Answer, ChatRequest, ScriptedServer, write_files};
use serde_json::{Value, json};

/// What toolchains need to be found. All else is cleared.
const INHERITED: &[&str] = &["PATH", "TMPDIR", "RUSTUP_TOOLCHAIN", "PYENV_VERSION", "GOROOT"];
/// Where they keep things, if that is not set: the variable, and the folder in the real home.
const HOMES: &[(&str, &str)] = &[
    ("RUSTUP_HOME", ".rustup"),
    ("CARGO_HOME", ".cargo"),
    ("PYENV_ROOT", ".pyenv"),
    ("PYTHONUSERBASE", ".local"),
];

pub(crate) const STUB: (&str, &str) =
    ("calc.py", "def add(a, b):\n    \"\"\"The sum.\"\"\"\n    raise NotImplementedError\n");
pub(crate) const TEST: (&str, &str) = (
    "test_calc.py",
    "import unittest\nfrom calc import *\n\nclass T(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n",
);
pub(crate) const RIGHT: &str = "def add(a, b):\n    return a + b\n";

/// One attempt, and no split.
pub(crate) const ONCE: [&str; 2] = ["--max-stall=1", "--split=never"];

/// A mirror at the workspace's path, where the machine can do that, and one at a path of its own.
pub(crate) const MIRRORS: [&str; 2] = ["--namespaces=on", "--namespaces=off"];

pub(crate) fn has_namespaces() -> bool {
    divvy_engine::Sandbox::namespace_fault().is_none()
}

pub(crate) struct Project {
    _folder: tempfile::TempDir,
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::Builder::new().prefix("divvy").tempdir().unwrap();
        let [root, home] = ["project", "home"].map(|name| folder.path().canonicalize().unwrap().join(name));
        [&root, &home].into_iter().for_each(|made| fs::create_dir(made).unwrap());
        write_files(&root, files);
        Self { _folder: folder, root, home }
    }

    /// Writes a plan file outside the project, and gives the flag that names it.
    pub(crate) fn plan(&self, plan: Value) -> String {
        write_files(&self.home, &[("plan.json", &plan.to_string())]);
        format!("--plan-file={}", self.home.join("plan.json").display())
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_divvy"));
        command.args(arguments).current_dir(&self.root).env_clear().env("HOME", &self.home);
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        let real_home = std::env::home_dir().unwrap_or_default();
        command.envs(
            HOMES.iter().map(|(name, folder)| {
                (name, std::env::var_os(name).unwrap_or(real_home.join(folder).into()))
            }),
        );
        command.env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go"));
        // Java does not take its home folder from `HOME`.
        command.env("GRADLE_USER_HOME", self.home.join(".gradle"));
        // No test may look at the usual ports, where a real server may listen.
        command.env("DIVVY_DISCOVER", "unreachable://").env("DIVVY_RETRY_MAX_WAIT", "1ms");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn divvy(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub(crate) fn start(&self, server: &ScriptedServer, arguments: &[&str]) -> Child {
        self.command(&[&["--json", "--base-url", &server.url(), "--model", "scripted"], arguments].concat())
            .spawn()
            .unwrap()
    }

    /// With `--json`, against the server.
    pub(crate) fn run(&self, server: &ScriptedServer, arguments: &[&str]) -> Ran {
        self.start(server, arguments).wait_with_output().unwrap().into()
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub(crate) fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        let ran = Ran::from(
            shell.args(["-ec", script]).current_dir(&self.root).env("HOME", &self.home).output().unwrap(),
        );
        ran.exits(0).out.clone()
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), out, err }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(
            self.code,
            Some(code),
            "{}\n{}",
            self.out
                .lines()
                .filter(|line| !line.contains(r#""event":"text""#))
                .collect::<Vec<_>>()
                .join("\n"),
            self.err
        );
        self
    }

    #[track_caller]
    pub(crate) fn says(&self, words: &str) -> &Self {
        assert!(
            self.out.contains(words) || self.err.contains(words),
            "no `{words}` in\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    /// Every line must be JSON.
    pub(crate) fn events(&self, name: &str) -> Vec<Value> {
        self.out
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["event"] == name)
            .collect()
    }

    /// The last line, once it and the exit code are seen to agree with `status`.
    #[track_caller]
    pub(crate) fn ends(&self, status: &str) -> Value {
        let codes = [
            ("verified", 0),
            ("answered", 0),
            ("planned", 0),
            ("failed", 1),
            ("paused", 3),
            ("unverified", 4),
        ];
        self.exits(codes.iter().find(|(name, _)| *name == status).unwrap().1);
        let last: Value = serde_json::from_str(self.out.lines().last().unwrap()).unwrap();
        assert_eq!((&last["event"], &last["status"]), (&json!("result"), &json!(status)));
        last
    }
}

pub(crate) fn code(code: &str) -> Answer {
    Answer::text(format!("Here it is:\n```\n{code}\n```\n"))
}

pub(crate) fn write(path: &str, content: &str) -> Answer {
    Answer::call("write_file", json!({"path": path, "content": content}))
}

pub(crate) fn bash(command: &str) -> Answer {
    Answer::call("run_bash", json!({"command": command}))
}

pub(crate) fn finish() -> Answer {
    Answer::call("finish", json!({"summary": "Did it."}))
}

pub(crate) fn give_up() -> Answer {
    Answer::call("give_up", json!({"reason": "It is too hard."}))
}

/// A model that runs this command in every attempt, and finishes.
pub(crate) fn running(command: &str) -> ScriptedServer {
    let command = command.to_owned();
    ScriptedServer::start(move |request| if request.turns() == 0 { bash(&command) } else { finish() })
}

pub(crate) fn is_repair(request: &ChatRequest) -> bool {
    request.text().contains("The bug is in this code of")
}

/// The task that a request is about.
pub(crate) fn task_of(request: &ChatRequest) -> String {
    request.text().lines().find_map(|line| Some(line.strip_prefix("Task: ")?.to_owned())).unwrap()
}

/// A model that runs each task's instructions as a command, and finishes.
pub(crate) fn obedient() -> ScriptedServer {
    ScriptedServer::start(obey)
}

pub(crate) fn obey(request: &ChatRequest) -> Answer {
    if request.turns() == 0 { bash(&task_of(request)) } else { finish() }
}

#[track_caller]
pub(crate) fn wait_until(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A model that makes these calls in each attempt, and finishes.
pub(crate) fn calling(calls: Vec<(&'static str, Value)>) -> ScriptedServer {
    ScriptedServer::start(move |request| {
        calls
            .get(request.turns())
            .map_or_else(finish, |(name, arguments)| Answer::call(name, arguments.clone()))
    })
}

/// What each call was answered.
pub(crate) fn answers(server: &ScriptedServer) -> Vec<String> {
    server.requests().iter().skip(1).map(|request| request.last().to_owned()).collect()
}
