//! What all the steps of one run share.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use divvy_agent::Sampling;
use divvy_llm_client::{ModelError, ModelInfo};
use divvy_task_model::{ChatMode, Event, Node, NodeStatus, Outcome, State, Status};
use divvy_tools::{Permissions, Services, Toolbox};
use divvy_workspace::{Files, Shell, Store, WriterLock, hash, is_repository};

use crate::attempt::{Methods, Pool};
use crate::bench::Benches;
use crate::confinement;
use crate::error::{Flow, Stop};
use crate::protection::Protection;
use crate::replay::{Replays, replays};
use crate::storage::{Journal, Recorder};
use crate::{Config, Controller, Engine, EngineError, Sessions, Strategy, Technique};

/// Below this size, a model does better with one question than with tools.
pub(crate) const SMALL_MODEL: u64 = 7_000_000_000;
/// A first try takes the likeliest answer, and later ones must differ from it.
const TEMPERATURES: (f64, f64) = (0.2, 0.7);

pub(crate) enum Storage<'a> {
    New,
    Existing(&'a str),
    None,
}

pub(crate) struct Run {
    pub(crate) engine: Engine,
    pub(crate) workspace: PathBuf,
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) shell: Shell,
    pub(crate) store: Store,
    pub(crate) control: Controller,
    pub(crate) waits: crate::person::Waits,
    pub(crate) benches: Benches,
    pub(crate) protection: Protection,
    pub(crate) permissions: Permissions,
    pub(crate) traces: Mutex<crate::suspects::Traces>,
    pub(crate) services: Arc<Services>,
    pub(crate) skill_warnings: Vec<String>,
    pub(crate) toolbox: tokio::sync::OnceCell<Toolbox>,
    /// The checks that may run.
    pub(crate) vetted: Mutex<HashSet<String>>,
    pub(crate) replays: Mutex<Replays>,
    /// Held while the workspace is written or copied.
    pub(crate) merging: tokio::sync::Mutex<()>,
    pub(crate) pool: Mutex<Pool>,
    /// By command: the longest that it has taken to run its tests.
    pub(crate) check_times: Mutex<HashMap<String, Duration>>,
    pub(crate) methods: Mutex<Methods>,
    started: Instant,
    /// By command: the whole output of a check that failed before the work.
    pub(crate) baseline_logs: Mutex<HashMap<String, String>>,
    recorder: Mutex<Recorder>,
    _locks: Vec<WriterLock>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs file work off the threads that stream replies.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Flow<T> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(std::io::Error::other)??)
}

fn made(folder: &Path) -> Result<PathBuf, EngineError> {
    fs::create_dir_all(folder).and_then(|()| dunce::canonicalize(folder)).map_err(|error| {
        EngineError::new(
            format!("{} cannot be used as a folder: {error}", folder.display()),
            "name a folder that you may write to",
        )
    })
}

impl Run {
    /// Also gives the session's id.
    pub(crate) fn open(engine: &Engine, storage: Storage<'_>) -> Result<(Self, String), EngineError> {
        let config = &engine.config;
        let (protection, permissions) = (Protection::new(config)?, confinement::permissions(engine)?);
        let (workspace, scratch) = (made(&config.workdir)?, made(&config.scratch)?);
        let (services, skill_warnings) =
            crate::equipment::services(config, &Shell::new(&workspace, config.environment.clone()))?;
        if config.git_commit && !is_repository(&workspace) {
            return Err(EngineError::new(
                "--git-commit needs a git repository",
                "run `git init` in the workspace, or leave the flag out",
            ));
        }
        let sessions = Sessions::new(&config.datadir);
        let mirrors = scratch.join(&hash(workspace.as_os_str().as_encoded_bytes())[..16]);
        let (locks, id) = match storage {
            Storage::None => (Vec::new(), String::new()),
            Storage::New => (sessions.lock_workspace(&workspace, Some(&mirrors))?, sessions.create()?),
            Storage::Existing(id) => {
                (sessions.lock_workspace(&workspace, Some(&mirrors))?, sessions.find_own(id)?)
            }
        };
        let (journal, history) =
            (!id.is_empty()).then(|| Journal::open(&sessions.folder(&id))).transpose()?.unzip();
        let hidden = confinement::hidden(config, &workspace);
        let mut environment = config.environment.clone();
        environment.retain(|_, value| !config.real_secrets().any(|secret| value.contains(secret)));
        let secrets = config.real_secrets().map(str::to_owned).collect();
        let (mut shell, store) = (Shell::new(&workspace, environment), sessions.store(&id));
        if journal.is_some() {
            shell = confinement::confine(shell, config, mirrors.join("tmp"), &hidden)?;
            store.remove_leftovers();
        }
        let recorder = Recorder::new(journal, &history.unwrap_or_default(), secrets);
        let run = Self {
            engine: engine.clone(),
            hidden,
            shell,
            workspace,
            store,
            control: Controller::default(),
            waits: Default::default(),
            benches: Benches::new(mirrors),
            protection,
            permissions,
            traces: Mutex::default(),
            services,
            skill_warnings,
            toolbox: Default::default(),
            vetted: Mutex::default(),
            replays: Mutex::new(replays(&recorder.state)),
            merging: Default::default(),
            pool: Mutex::default(),
            check_times: Mutex::default(),
            methods: Mutex::default(),
            started: Instant::now(),
            baseline_logs: Mutex::default(),
            recorder: Mutex::new(recorder),
            _locks: locks,
        };
        Ok((run, id))
    }

    pub(crate) fn config(&self) -> &Config {
        &self.engine.config
    }

    pub(crate) fn recorder(&self) -> MutexGuard<'_, Recorder> {
        lock(&self.recorder)
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.recorder().state)
    }

    pub(crate) fn id(&self, index: usize) -> String {
        self.read(|state| state.tree[index].task.id.clone())
    }

    pub(crate) fn outcome(&self, status: Status, reason: String) -> Outcome {
        self.read(|state| state.outcome(status, reason))
    }

    /// An event that cannot be stored halts the run.
    pub(crate) fn emit(&self, event: Event) -> Flow<()> {
        let recorded = self.recorder().record(event);
        recorded.map_err(|error| self.control.halt(Err(error.into())))
    }

    /// Each warning is given once in a session.
    pub(crate) fn warn(&self, text: String) -> Flow<()> {
        if self.read(|state| state.warnings.contains(&text)) {
            Ok(())
        } else {
            self.emit(Event::Warning { text })
        }
    }

    pub(crate) fn files(&self, root: &Path) -> Flow<Files> {
        Ok(Files::open(root, self.hidden.clone())?.with_unreadable(self.permissions.unreadable()))
    }

    pub(crate) fn is_direct(&self) -> bool {
        self.read(|state| state.chat.as_ref().is_some_and(|chat| chat.mode == ChatMode::Direct))
    }

    pub(crate) fn uses(&self, technique: Technique) -> bool {
        !self.config().without.contains(&technique)
    }

    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.config().max_time.map(|limit| limit.saturating_sub(self.started.elapsed()))
    }

    /// How long work that is not needed may take: one share of the time left, where each other open leaf has two.
    /// None once a budget is half spent.
    pub(crate) fn slack(&self, reserve: Duration) -> Duration {
        let (config, used) = (self.config(), self.read(|state| state.run_usage.total));
        let is_tight = config.budget_tokens.is_some_and(|budget| used.tokens.total() > budget / 2)
            || config.max_cost.zip(used.cost_usd).is_some_and(|(budget, cost)| cost > budget / 2.0);
        let left = self.time_left().unwrap_or(Duration::MAX);
        let is_open =
            |node: &&Node| node.is_leaf() && matches!(node.status, NodeStatus::Pending | NodeStatus::Running);
        let others = self.read(|state| state.tree.nodes().iter().filter(is_open).count()).saturating_sub(1);
        if is_tight { Duration::ZERO } else { left.saturating_sub(reserve) / (1 + 2 * others as u32) }
    }

    pub(crate) fn prefers_drafts(&self, info: ModelInfo) -> bool {
        match self.config().strategy {
            Strategy::Draft => true,
            Strategy::Tools => false,
            Strategy::Auto => {
                let is_small = info.parameters.is_some_and(|size| size < SMALL_MODEL);
                is_small || lock(&self.methods).does_better_without_tools
            }
        }
    }

    /// For a node's attempt, counted from 0. No two of a session share a seed.
    pub(crate) fn sampling(&self, index: usize, attempt: u32) -> Sampling {
        let usual = if attempt == 0 { TEMPERATURES.0 } else { TEMPERATURES.1 };
        let offset = (index as u64) * 4096 + u64::from(attempt) * 16;
        // Some servers keep a seed in 31 bits.
        let seed =
            self.config().seed.map(|seed| seed.wrapping_mul(1_000_003).wrapping_add(offset) % (1 << 31));
        Sampling { temperature: self.config().temperature.or(Some(usual)), seed }
    }

    pub(crate) fn stopped_by(&self, error: ModelError) -> Stop {
        match error {
            ModelError::Unavailable(cause) => self.control.pause(cause),
            ModelError::Refused { cause, mend } => Stop::Fatal(EngineError::new(cause, mend)),
            other => {
                Stop::Fatal(EngineError::new(other.to_string(), "try another --model or --action-format"))
            }
        }
    }
}
