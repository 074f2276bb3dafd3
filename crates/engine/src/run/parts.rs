//! Opening a run, and putting its parts together.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use divvy_methods::Methods;
use divvy_tools::Toolbox;
use divvy_workspace::{Shell, WriterLock, hide_arguments, is_repository, known_secrets, make_private};

use crate::checks::checker::Checker;
use crate::config::Config;
use crate::error::EngineError;
use crate::models::roles::{Models, Roles};
use crate::person::Person;
use crate::secrets::Secrets;
use crate::storage::history;
use crate::storage::journal::Journal;
use crate::storage::log::Log;
use crate::storage::recorder::Recorder;
use crate::storage::sessions::Sessions;
use crate::tool_use::equipment::{Equipment, services};
use crate::tool_use::worker::Workers;
use crate::workdir::confinement::{confine, hidden, permissions};
use crate::workdir::in_place::rescue_dead_run;
use crate::workdir::protection::protected_files;
use crate::workdir::root::{Copies, Workdir};

/// What every run of an engine starts from.
#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) config: Config,
    pub(crate) roles: Roles,
    pub(crate) toolbox: Toolbox,
    /// Why each was left out.
    pub(crate) refused_tools: Vec<String>,
}

pub(crate) enum Storage<'a> {
    /// With this id, if one is given.
    New(Option<&'a str>),
    Existing(&'a str),
    None,
}

pub(crate) struct Run {
    /// First, so that the next run need not wait while the sandbox is taken down.
    _locks: Vec<WriterLock>,
    pub(crate) workers: Workers,
    pub(crate) methods: Methods,
}

impl Deref for Run {
    type Target = Workers;

    fn deref(&self) -> &Workers {
        &self.workers
    }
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
    pub(crate) fn open(setup: &Setup, storage: Storage<'_>) -> Result<(Self, String), EngineError> {
        let config = &setup.config;
        let (protected, permissions) = (protected_files(config)?, permissions(config, &setup.toolbox)?);
        let (workspace, _) = (made(&config.workdir)?, made(&config.scratch)?);
        let (services, mut warnings) = services(config, &Shell::new(&workspace, config.environment.clone()))?;
        if config.git_commit && !is_repository(&workspace) {
            return Err(EngineError::new(
                "--git-commit needs a git repository",
                "run `git init` in the workspace, or leave the flag out",
            ));
        }
        let (sessions, mirrors) = (Sessions::of(config), config.mirrors_of(&workspace));
        let (locks, id) = match storage {
            Storage::None => (Vec::new(), String::new()),
            Storage::New(id) => (sessions.lock_workspace(&workspace, Some(&mirrors))?, sessions.create(id)?),
            Storage::Existing(id) => {
                (sessions.lock_workspace(&workspace, Some(&mirrors))?, sessions.find_own(id)?)
            }
        };
        let (journal, history) =
            (!id.is_empty()).then(|| Journal::open(&sessions.folder(&id))).transpose()?.unzip();
        let hidden = hidden(config, &workspace);
        let shell = Shell::new(&workspace, config.environment.clone());
        let secrets = Secrets::new(config.real_secrets(), known_secrets(&shell));
        let mut shell = shell
            .with_secrets(secrets.values())
            .without_credentials(&config.passed_variables, |value| config.holds_secret(value));
        let mut store = sessions.store(&id);
        if journal.is_some() {
            make_private(&mirrors)?;
            hide_arguments(&secrets.values());
            let spare = mirrors.join("contents");
            store.remove_leftovers();
            store = store.with_spare(spare.clone())?;
            shell = confine(
                shell,
                config,
                &mirrors,
                &[&hidden[..], &[spare, history::folder(&mirrors)]].concat(),
            )?;
        }
        let recorder = Recorder::keeping(secrets, journal, &history.unwrap_or_default())?;
        let workdir = Workdir {
            config: Arc::new(config.clone()),
            log: Arc::new(Log::new(recorder, store)),
            path: workspace,
            scratch: mirrors,
            hidden,
            shell,
            permissions,
            protected,
            services,
            copies: Copies::default(),
        };
        if workdir.log.recorder().is_stored() {
            rescue_dead_run(&workdir, &sessions, &id)?;
        }
        warnings.extend(setup.refused_tools.clone());
        Ok((Self::assemble(setup, Arc::new(workdir), warnings, locks), id))
    }

    fn assemble(
        setup: &Setup,
        workdir: Arc<Workdir>,
        tool_warnings: Vec<String>,
        locks: Vec<WriterLock>,
    ) -> Self {
        let (config, log) = (workdir.config.clone(), workdir.log.clone());
        let workers = Workers {
            checker: Checker::new(workdir.clone()),
            models: Models::new(config.clone(), log.clone(), setup.roles.clone()),
            person: Person::new(config.clone(), log.clone()),
            equipment: Equipment::new(workdir.clone(), setup.toolbox.clone(), tool_warnings),
            config,
            log,
            workdir,
        };
        Self { methods: Methods::new(&workers.config.without), workers, _locks: locks }
    }
}
