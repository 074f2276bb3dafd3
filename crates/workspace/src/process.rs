//! Shell commands that cannot hang on a terminal, and that end with their attempt.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::background::{Activity, Background};
use crate::capture::Capture;
use crate::group::Group;
use crate::platform;
use crate::sandbox::{Cage, Sandbox};

const UNATTENDED: &[(&str, &str)] = &[
    ("CI", "1"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("CARGO_TERM_COLOR", "never"),
    ("RUST_BACKTRACE", "0"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONUNBUFFERED", "1"),
];
/// These would make a mirror reuse what was built from other code.
const SHARED_BUILDS: &[&str] = &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"];
/// Agents that would act for a command outside the sandbox.
const WAYS_OUT: &[&str] = &["SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX"];
const REFUSALS: &[&str] =
    &["Permission denied", "permission denied", "Operation not permitted", "Read-only file system"];
const SANDBOX_NOTE: &str = "\n[In the sandbox, commands write only to the project, $TMPDIR and what --writable names. \
    Installed packages change only by a plain install command.]\n";
const MARK: &str = "DIVVY_SCOPE";
/// A background child keeps the pipe open, so the output counts as whole after this much silence.
const SILENCE: Duration = Duration::from_millis(150);
const MAX_SILENCES: usize = 8;

#[derive(Debug, Clone)]
pub struct Shell {
    program: PathBuf,
    workspace: PathBuf,
    environment: BTreeMap<String, String>,
    sandbox: Option<Arc<Mutex<Sandbox>>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// `None` after a time-out or a signal.
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    /// Both streams, with paths relative to the root.
    pub text: String,
}

impl Shell {
    /// Commands get `environment` and nothing else. The workspace's own `.venv` comes first on the path.
    pub fn new(workspace: &Path, mut environment: BTreeMap<String, String>) -> Self {
        environment.remove("FORCE_COLOR");
        environment.extend(UNATTENDED.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        let workspace = dunce::canonicalize(workspace).unwrap_or_else(|_| workspace.to_owned());
        let mut shell = Self { program: PathBuf::new(), workspace, environment, sandbox: None };
        let own = [".venv/bin", "venv/bin", ".venv/Scripts"].map(|folder| shell.workspace.join(folder));
        let folders = own.into_iter().filter(|folder| folder.is_dir()).chain(shell.search_path());
        if let Ok(path) = std::env::join_paths(folders) {
            shell.environment.retain(|name, _| !name.eq_ignore_ascii_case("PATH"));
            shell.environment.insert("PATH".into(), path.to_string_lossy().into_owned());
        }
        shell.program = platform::find_shell(|name| shell.find(name));
        shell
    }

    /// Its commands run in the sandbox. Ask [`Sandbox::kind`] first.
    pub fn confined(mut self, sandbox: Sandbox) -> Self {
        self.environment
            .retain(|name, _| !WAYS_OUT.contains(&name.as_str()) && !SHARED_BUILDS.contains(&name.as_str()));
        self.environment.insert("TMPDIR".into(), sandbox.temporary.to_string_lossy().into_owned());
        self.sandbox = Some(Arc::new(Mutex::new(sandbox.with_usual_places(&self))));
        self
    }

    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    pub fn is_confined(&self) -> bool {
        self.sandbox.is_some()
    }

    /// For the scopes that have not yet run a command.
    pub fn allow_writing(&self, folders: Vec<PathBuf>) {
        if let Some(sandbox) = &self.sandbox {
            lock(sandbox).writable.extend(folders);
        }
    }

    pub fn environment(&self) -> &BTreeMap<String, String> {
        &self.environment
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str)
    }

    /// Ends what the commands of a dead run in this workspace have left running. Only for its one writer.
    pub fn end_strays(&self) {
        platform::kill_marked(&format!("{MARK}={}", self.family()));
    }

    fn family(&self) -> String {
        crate::hash(self.workspace.as_os_str().as_encoded_bytes())[..16].to_owned()
    }

    /// `bash`, `sh`, `pwsh` or `powershell`.
    pub fn name(&self) -> &str {
        self.program.file_stem().and_then(|stem| stem.to_str()).unwrap_or("sh")
    }

    pub fn is_posix(&self) -> bool {
        ["bash", "sh"].contains(&self.name())
    }

    pub fn find(&self, program: &str) -> Option<PathBuf> {
        let names = || platform::PROGRAM_ENDINGS.iter().map(|ending| format!("{program}{ending}"));
        self.search_path()
            .into_iter()
            .find_map(|folder| names().map(|name| folder.join(name)).find(|file| file.is_file()))
    }

    /// What Python is called here. On Windows, `python3` is mostly a stub that opens the store.
    pub fn python(&self) -> &'static str {
        let name = if cfg!(windows) { "py" } else { "python3" };
        // `py` would pass over the project's own environment.
        if self.find(name).is_some() && !self.workspace.join(".venv/Scripts").is_dir() {
            name
        } else {
            "python"
        }
    }

    fn search_path(&self) -> Vec<PathBuf> {
        let path = self.environment.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        path.map(|(_, path)| std::env::split_paths(path).collect()).unwrap_or_default()
    }

    /// A place to run commands in `root`, which is the workspace or a mirror of it.
    pub fn scope(&self, root: &Path) -> Processes {
        static SCOPES: AtomicU64 = AtomicU64::new(0);
        let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let mark = format!("{}-{started}-{}.", self.family(), SCOPES.fetch_add(1, Ordering::Relaxed));
        Processes {
            shell: self.clone(),
            root: root.to_owned(),
            mark,
            groups: Mutex::default(),
            started: Mutex::default(),
            cage: Mutex::default(),
            spares_packages: false,
        }
    }
}

/// Dropping it kills all that its commands started.
pub struct Processes {
    shell: Shell,
    root: PathBuf,
    mark: String,
    /// Those of commands that have ended and left something running. `None` until a command has run.
    groups: Mutex<Option<Vec<Group>>>,
    started: Mutex<Vec<Background>>,
    /// Built for the first command.
    cage: Mutex<Option<Cage>>,
    spares_packages: bool,
}

/// Dropping it kills the command.
pub struct Dialogue {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _group: Group,
}

impl Dialogue {
    pub async fn say(&mut self, line: &str) -> io::Result<()> {
        self.input.write_all(format!("{line}\n").as_bytes()).await
    }

    /// Its next line, or so much of one as fits the limit of a file. `None` once it has ended.
    pub async fn hear(&mut self) -> Option<String> {
        let mut line = Vec::new();
        let read = (&mut self.output).take(crate::MAX_FILE_BYTES).read_until(b'\n', &mut line).await.ok()?;
        (read > 0).then(|| String::from_utf8_lossy(&line).into_owned())
    }
}

impl Processes {
    /// In the sandbox, its commands can only read the installed packages.
    pub fn sparing_packages(mut self) -> Self {
        self.spares_packages = true;
        self
    }

    pub fn shell(&self) -> &Shell {
        &self.shell
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a command has left something running.
    pub fn has_background(&self) -> bool {
        lock(&self.groups).iter().flatten().any(Group::lives)
            || lock(&self.started).iter_mut().any(Background::lives)
    }

    pub async fn run(&self, command: &str, limit: Duration) -> io::Result<Output> {
        let (reader, writer) = io::pipe()?;
        let mut group = self.spawn(command, [Stdio::null(), writer.try_clone()?.into(), writer.into()])?;
        let (capture, mut closed) = read_in_background(reader)?;
        let status = timeout(limit, group.child.inner_mut().wait()).await.ok().transpose()?;
        if status.is_some() && group.lives() {
            lock(&self.groups).get_or_insert_default().push(group);
        } else {
            drop(group);
        }
        for _ in 0..MAX_SILENCES {
            let seen = lock(&capture).total;
            if timeout(SILENCE, &mut closed).await.is_ok() || lock(&capture).total == seen {
                break;
            }
        }
        let mut text = self.with_relative_paths(&lock(&capture).text());
        let has_failed = status.is_some_and(|status| !status.success());
        if has_failed && self.shell.is_confined() && REFUSALS.iter().any(|words| text.contains(words)) {
            text += SANDBOX_NOTE;
        }
        Ok(Output { exit_code: status.and_then(|status| status.code()), timed_out: status.is_none(), text })
    }

    fn with_relative_paths(&self, text: &str) -> String {
        let root = self.root.to_string_lossy();
        swap_path(&text.replace(&format!("{root}{}", std::path::MAIN_SEPARATOR), ""), &root, ".")
    }

    /// Starts a command and does not wait for it. Gives its number, from 1.
    pub fn start(&self, command: &str) -> io::Result<usize> {
        let (reader, writer) = io::pipe()?;
        let group = self.spawn(command, [Stdio::null(), writer.try_clone()?.into(), writer.into()])?;
        let mut started = lock(&self.started);
        started.push(Background::new(group, read_in_background(reader)?.0));
        Ok(started.len())
    }

    /// How a started command stands, and what it has printed since the last look. `None` for an unknown number.
    pub fn look_at(&self, number: usize) -> Option<(Activity, String)> {
        let (activity, text) = lock(&self.started).get_mut(number.checked_sub(1)?)?.look();
        Some((activity, self.with_relative_paths(&text)))
    }

    /// Kills a started command, and all that it has started.
    pub fn stop(&self, number: usize) {
        lock(&self.started).get_mut(number.wrapping_sub(1)).into_iter().for_each(Background::stop);
    }

    /// Kills all that its commands have started.
    pub fn stop_all(&self) {
        lock(&self.started).iter_mut().for_each(Background::stop);
        if lock(&self.groups).take().is_some() {
            platform::kill_marked(&format!("{MARK}={}", self.mark));
        }
    }

    /// Starts a command that is spoken to line by line.
    pub fn converse(&self, command: &str) -> io::Result<Dialogue> {
        let mut group = self.spawn(command, [Stdio::piped(), Stdio::piped(), Stdio::null()])?;
        let pipes = group.child.stdin().take().zip(group.child.stdout().take());
        let (input, output) = pipes.ok_or_else(|| io::Error::other("the command has no pipes"))?;
        Ok(Dialogue { input, output: BufReader::new(output), _group: group })
    }

    fn spawn(&self, command: &str, [input, output, errors]: [Stdio; 3]) -> io::Result<Group> {
        let Shell { program, workspace, environment, sandbox } = &self.shell;
        let in_mirror = *workspace != self.root;
        // The workspace's own path would lead a mirror's commands to the old code.
        let localised =
            |text: &str| swap_path(text, &workspace.to_string_lossy(), &self.root.to_string_lossy());
        let variables =
            environment.iter().filter(|(name, _)| !(in_mirror && SHARED_BUILDS.contains(&name.as_str())));
        let flags: &[&str] =
            if self.shell.is_posix() { &["-c"] } else { &["-NoProfile", "-NonInteractive", "-Command"] };
        let mut shell = match (sandbox, &mut *lock(&self.cage)) {
            (None, _) => tokio::process::Command::new(program),
            (_, Some(cage)) => cage.command(program)?,
            (Some(sandbox), cage) => {
                let bounds = lock(sandbox).bounds(&self.root, !in_mirror, self.spares_packages);
                cage.insert(Cage::new(bounds, &self.root)?).command(program)?
            }
        };
        shell.args(flags).arg(localised(command)).current_dir(&self.root).env_clear();
        shell.envs(variables.map(|(name, value)| (name, localised(value))));
        shell.env("PWD", &self.root).env(MARK, &self.mark);
        shell.stdin(input).stdout(output).stderr(errors);
        lock(&self.groups).get_or_insert_default();
        Group::start(shell).map_err(crate::at(program))
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.stop_all();
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Goes on reading after the command has ended, so that a server left running never blocks on its log.
fn read_in_background(
    mut reader: io::PipeReader,
) -> io::Result<(Arc<Mutex<Capture>>, oneshot::Receiver<()>)> {
    let capture = Arc::<Mutex<Capture>>::default();
    let (open, closed) = oneshot::channel();
    let weak = Arc::downgrade(&capture);
    std::thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = reader.read(&mut buffer) {
            if let Some(capture) = weak.upgrade() {
                lock(&capture).push(&buffer[..count]);
            }
        }
        drop(open);
    })?;
    Ok((capture, closed))
}

/// Replaces `old` where it is a whole path, or the start of one.
fn swap_path(text: &str, old: &str, new: &str) -> String {
    let in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let (mut swapped, mut from) = (String::new(), 0);
    for (at, _) in text.match_indices(old) {
        let (before, after) = (&text[..at], &text[at + old.len()..]);
        let is_in_url = before.ends_with(['}', ')']) || before.ends_with(in_name);
        if !is_in_url && !after.starts_with(in_name) && !text[at..].starts_with(&format!("{new}/")) {
            swapped.extend([&text[from..at], new]);
            from = at + old.len();
        }
    }
    swapped + &text[from..]
}
