//! Shell commands that cannot hang on a terminal, and that end with their attempt.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::background::{Activity, Background};
use crate::capture::Capture;
use crate::dependencies::Family;
use crate::group::Group;
use crate::known_secrets::is_registrys;
use crate::sandbox::{Cage, Purpose};
use crate::shell::{MARK, SHARED_BUILDS};
use crate::{Refusal, Shell, platform, refusals};

/// A background child keeps the pipe open, so the output counts as whole after this much silence.
const SILENCE: Duration = Duration::from_millis(150);
const MAX_SILENCES: usize = 8;
const SHOWING: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// `None` after a time-out or a signal.
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    /// Both streams, with paths relative to the root.
    pub text: String,
}

/// Dropping it kills all that its commands started.
pub struct Processes {
    shell: Shell,
    root: PathBuf,
    mark: String,
    /// Those of commands that have ended and left something running. `None` until a command has run.
    groups: Mutex<Option<Vec<Group>>>,
    started: Mutex<Vec<Background>>,
    /// Built for the first command, and again when the layout has a later generation.
    cage: Mutex<Option<(Cage, u64)>>,
    /// The paths in `/tmp` that its commands have named.
    mentioned: Mutex<BTreeSet<PathBuf>>,
    purpose: Purpose,
    own_variables: Vec<(&'static str, String)>,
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

impl Shell {
    /// A place to run commands in `root`, which is the workspace or a mirror of it.
    pub fn scope(&self, root: &Path) -> Processes {
        Processes::new(self.clone(), root)
    }
}

impl Processes {
    pub(crate) fn new(shell: Shell, root: &Path) -> Self {
        static SCOPES: AtomicU64 = AtomicU64::new(0);
        let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        Self {
            mark: format!("{}-{started}-{}.", shell.family(), SCOPES.fetch_add(1, Ordering::Relaxed)),
            shell,
            root: root.to_owned(),
            groups: Mutex::default(),
            started: Mutex::default(),
            cage: Mutex::default(),
            mentioned: Mutex::default(),
            purpose: Purpose::Check,
            own_variables: Vec::new(),
        }
    }

    /// For a model's commands. In the sandbox they cannot change the installed packages, even in place.
    pub fn sparing_packages(mut self) -> Self {
        self.purpose = Purpose::Model;
        self
    }

    /// For a plain install command, which may change these packages, and gets its registry's credentials.
    pub fn installing(mut self, family: Family) -> Self {
        self.purpose = Purpose::Install(family);
        self
    }

    pub fn with_variable(mut self, name: &'static str, value: String) -> Self {
        self.own_variables.push((name, value));
        self
    }

    /// The path by which its commands know the root.
    pub fn seen_root(&self) -> &Path {
        if self.shell.has_namespaces() { self.shell.workspace() } else { &self.root }
    }

    pub fn shell(&self) -> &Shell {
        &self.shell
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a command has left something running.
    pub fn has_background(&self) -> bool {
        self.groups.lock().iter().flatten().any(Group::lives)
            || self.started.lock().iter_mut().any(Background::lives)
    }

    pub async fn run(&self, command: &str, limit: Duration) -> io::Result<Output> {
        self.run_showing(command, limit, |_| {}).await
    }

    /// `show` gets whole lines of the output as they come.
    pub async fn run_showing(
        &self,
        command: &str,
        limit: Duration,
        show: impl Fn(&str),
    ) -> io::Result<Output> {
        let asked = self.shell.confinement.as_ref().map_or(0, |own| own.refused.count());
        let (reader, writer) = io::pipe()?;
        let mut group = self.spawn(command, [Stdio::null(), writer.try_clone()?.into(), writer.into()])?;
        let (capture, mut closed) = read_in_background(reader)?;
        let (waited, mut shown) = (&mut group, 0);
        let ending = async {
            loop {
                if let Ok(status) = timeout(SHOWING, waited.child.inner_mut().wait()).await {
                    return status;
                }
                let lines = capture.lock().new_lines(&mut shown);
                if !lines.is_empty() {
                    show(&self.with_relative_paths(&lines));
                }
            }
        };
        let status = timeout(limit, ending).await.ok().transpose()?;
        if status.is_some() && group.lives() {
            self.groups.lock().get_or_insert_default().push(group);
        } else {
            drop(group);
        }
        for _ in 0..MAX_SILENCES {
            let seen = capture.lock().total;
            if timeout(SILENCE, &mut closed).await.is_ok() || capture.lock().total == seen {
                break;
            }
        }
        let mut text = self.with_relative_paths(&capture.lock().text());
        let mut refused = self.thrown_away();
        if status.is_none_or(|status| !status.success()) {
            refused.extend(refusals::behind(&self.shell, &text, asked));
        }
        text.extend(refused.iter().map(|refusal| format!("\n[{}]\n", refusal.text)));
        self.shell.layout.lock().refusals.append(&mut refused);
        Ok(Output { exit_code: status.and_then(|status| status.code()), timed_out: status.is_none(), text })
    }

    /// A model must not go on believing in such a change, so its next command sees those folders as they were.
    fn thrown_away(&self) -> Vec<Refusal> {
        let mut cage = self.cage.lock();
        let Some((cage, generation)) = cage.as_mut().filter(|_| self.purpose == Purpose::Model) else {
            return Vec::new();
        };
        let inside = cage.written_in_vain().filter_map(|folder| folder.strip_prefix(&self.root).ok());
        let refused: Vec<Refusal> = inside.map(refusals::thrown_away).collect();
        if !refused.is_empty() {
            *generation = u64::MAX;
        }
        refused
    }

    fn with_relative_paths(&self, text: &str) -> String {
        [self.seen_root(), &self.root].iter().fold(text.to_owned(), |text, root| {
            let root = root.to_string_lossy();
            swap_path(&text.replace(&format!("{root}{}", std::path::MAIN_SEPARATOR), ""), &root, ".")
        })
    }

    /// Starts a command and does not wait for it. Gives its number, from 1.
    pub fn start(&self, command: &str) -> io::Result<usize> {
        let (reader, writer) = io::pipe()?;
        let group = self.spawn(command, [Stdio::null(), writer.try_clone()?.into(), writer.into()])?;
        let mut started = self.started.lock();
        started.push(Background::new(group, read_in_background(reader)?.0));
        Ok(started.len())
    }

    /// How a started command stands, and what it has printed since the last look. `None` for an unknown number.
    pub fn look_at(&self, number: usize) -> Option<(Activity, String)> {
        let (activity, text) = self.started.lock().get_mut(number.checked_sub(1)?)?.look();
        Some((activity, self.with_relative_paths(&text)))
    }

    /// Kills a started command, and all that it has started.
    pub fn stop(&self, number: usize) {
        self.started.lock().get_mut(number.wrapping_sub(1)).into_iter().for_each(Background::stop);
    }

    /// Kills all that its commands have started.
    pub fn stop_all(&self) {
        self.started.lock().iter_mut().for_each(Background::stop);
        if self.groups.lock().take().is_some() {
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
        let flags: &[&str] =
            if self.shell.is_posix() { &["-c"] } else { &["-NoProfile", "-NonInteractive", "-Command"] };
        let mut shell = self.caged_shell(command)?;
        shell.args(flags).arg(self.localised(command)).current_dir(&self.root).env_clear();
        shell.envs(self.variables()).stdin(input).stdout(output).stderr(errors);
        self.groups.lock().get_or_insert_default();
        let launcher = self.shell.confinement.as_ref().map(|own| &own.keeper.launcher);
        Group::start(shell, launcher).map_err(crate::at(&self.shell.program))
    }

    fn caged_shell(&self, command: &str) -> io::Result<tokio::process::Command> {
        let Shell { program, confinement, layout, .. } = &self.shell;
        let Some(confinement) = confinement else { return Ok(tokio::process::Command::new(program)) };
        let (shared, generation) = {
            let layout = layout.lock();
            (layout.shared.clone(), layout.generation)
        };
        let mut held = self.cage.lock();
        let (mut mentioned, words) =
            (self.mentioned.lock(), command.split(|c: char| c.is_whitespace() || "'\"=:;<>()".contains(c)));
        let in_tmp = words
            .map(Path::new)
            .filter(|path| path.starts_with("/tmp") && !path.starts_with(confinement.scratch()));
        let is_known = in_tmp.filter(|path| mentioned.insert(path.to_path_buf())).count() == 0;
        if let Some((cage, _)) = held.as_ref().filter(|(_, own)| *own == generation && is_known) {
            return cage.command(program);
        }
        let named = self.shell.environment().values().flat_map(std::env::split_paths).collect();
        let mut bounds =
            confinement.bounds((self.shell.workspace(), &self.root), &shared, named, self.purpose);
        bounds.mentioned = mentioned.iter().cloned().collect();
        let (scratch, earlier) = (confinement.layers().join(&self.mark), held.as_ref().map(|(cage, _)| cage));
        std::fs::create_dir_all(&scratch)?;
        let cage = Cage::new(&confinement.keeper, bounds, &scratch, earlier)?;
        held.insert((cage, generation)).0.command(program)
    }

    /// Where a mirror is seen at its own path, the workspace's would lead to the old code.
    fn localised(&self, text: &str) -> String {
        swap_path(text, &self.shell.workspace().to_string_lossy(), &self.seen_root().to_string_lossy())
    }

    fn variables(&self) -> BTreeMap<&str, String> {
        let (shell, root) = (&self.shell, self.seen_root());
        let in_mirror = shell.workspace() != self.root;
        let is_granted = |(name, _): &(&String, &String)| matches!(self.purpose, Purpose::Install(family) if is_registrys(name, family, shell));
        let all = shell.environment().iter().chain(shell.withheld.iter().filter(is_granted));
        let all = all.filter(|(name, _)| !(in_mirror && SHARED_BUILDS.contains(&name.as_str())));
        let mut all: BTreeMap<&str, String> =
            all.map(|(name, value)| (name.as_str(), self.localised(value))).collect();
        let text = |path: &Path| path.to_string_lossy().into_owned();
        all.extend([("PWD", text(root)), (MARK, self.mark.clone())]);
        all.extend(self.own_variables.iter().cloned());
        // A check is to see the repository as the user does.
        all.extend(
            (in_mirror && self.purpose == Purpose::Check).then(|| ("GIT_NO_REPLACE_OBJECTS", "1".to_owned())),
        );
        if in_mirror && shell.confinement.as_ref().is_some_and(|own| own.is_in_cargo_workspace()) {
            all.insert(SHARED_BUILDS[0], text(&root.join("target")));
        }
        if shell.leads_python() {
            let own: Vec<PathBuf> =
                shell.layout.lock().editable.iter().map(|folder| root.join(folder)).collect();
            let given = all.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
            let joined = std::env::join_paths(given.chain(own)).unwrap_or_default();
            all.insert("PYTHONPATH", joined.to_string_lossy().into_owned());
        }
        all
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.stop_all();
        if let Some((confinement, _)) = self.shell.confinement.as_ref().zip(self.cage.lock().take().map(drop))
        {
            _ = crate::mirror::remove(&confinement.layers().join(&self.mark));
        }
    }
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
                capture.lock().push(&buffer[..count]);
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
