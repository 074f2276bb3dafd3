//! Everything that a run depends on, besides its models and tools.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use divvy_agent::ActionFormat;
use divvy_methods::{Strategy, Technique};
use divvy_task_model::{Limits, Prices};
use serde_json::Value;

use crate::buffers::Buffers;

/// From this length, a key is in no other text by chance.
const DISTINCT_KEY: usize = 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Split {
    /// Where the code shows a cut, the goal is large, or a leaf stalls.
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// Created if it is missing.
    pub workdir: PathBuf,
    /// Where sessions are kept.
    pub datadir: PathBuf,
    /// Where mirrors are kept. It must not lie inside any project.
    pub scratch: PathBuf,
    /// All that commands and checks get. A variable that holds a credential is left out.
    pub environment: BTreeMap<String, String>,
    /// The names of those that they get all the same.
    pub passed_variables: Vec<String>,
    /// Never written to an event, the journal or a transcript.
    pub secrets: Vec<String>,
    /// Files that are neither mirrored nor open to file tools.
    pub hidden: Vec<PathBuf>,
    /// Project rules for a workspace that has no `AGENTS.md` or `CLAUDE.md` of its own.
    pub guidance: String,
    pub split: Split,
    pub strategy: Strategy,
    pub action_format: ActionFormat,
    pub without: Vec<Technique>,
    pub parallel: usize,
    /// Work in the workspace itself, one leaf at a time, and take back what fails.
    pub in_place: bool,
    pub git_commit: bool,
    /// Commands that run after each edit, in the sandbox, and at the end of each run, outside it.
    pub after_edit: Vec<String>,
    pub after_run: Vec<String>,
    /// Globs of files that no leaf may change.
    pub protect: Vec<String>,
    pub allow_test_edits: bool,
    /// None of the project's own checks are run.
    pub only_checks: bool,
    /// Confine commands and checks, where the machine can.
    pub sandbox: bool,
    /// Further folders that they may write.
    pub writable: Vec<PathBuf>,
    /// Further places in the home folder that they may read.
    pub readable: Vec<PathBuf>,
    /// They may reach any host. Otherwise only loopback, the package registries and the `allowed_hosts`.
    pub network: bool,
    pub allowed_hosts: Vec<String>,
    pub no_network: bool,
    /// Use Linux's namespaces, where the machine has them.
    pub namespaces: bool,
    /// Let tools reach the public web.
    pub web: bool,
    /// With `{query}` in it. Without one, DuckDuckGo is asked.
    pub search_url: Option<String>,
    /// `host` or `host:port`, which the web tools may reach though it is not public.
    pub local_hosts: Vec<String>,
    /// Needs the feature `browser`.
    pub browser: bool,
    pub browser_path: Option<PathBuf>,
    /// Folders that hold skills. Of two with one name, the later wins.
    pub skills: Vec<PathBuf>,
    /// By name, in the usual shape of `mcpServers`. Needs the feature `mcp`.
    pub mcp_servers: BTreeMap<String, Value>,
    /// Rules such as `deny bash(curl *)`.
    pub permissions: Vec<String>,
    /// Do not ask before a plug-in's call, a command where there is no sandbox, or a step of a direct chat.
    pub yolo: bool,
    /// Someone answers [`Event::Requested`](crate::Event::Requested). Otherwise a run pauses where it would ask.
    pub attended: bool,
    /// A person reviews the plan, and leaves may ask them questions.
    pub guided: bool,
    /// A person sees each leaf's diff before it merges.
    pub approves_diffs: bool,
    /// Chats get the tool `explore`.
    pub explore: bool,
    /// The model is known not to, so a chat does without a foreman.
    pub cannot_call_tools: bool,
    pub limits: Limits,
    /// Model calls in one attempt of the tool loop.
    pub max_steps: u32,
    pub check_timeout: Duration,
    /// This and the two budgets count from the start of the run, or from its resumption.
    pub max_time: Option<Duration>,
    pub budget_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub prices: Prices,
    /// Without one, the tool loop sends none.
    pub temperature: Option<f64>,
    pub seed: Option<u64>,
    /// The frontend's own settings, which are kept with the session.
    pub remembered: Value,
    /// Where an editor is the frontend: no file is changed that it holds with unsaved changes.
    pub buffers: Option<Arc<dyn Buffers>>,
}

impl Config {
    pub fn new(
        workdir: impl Into<PathBuf>,
        scratch: impl Into<PathBuf>,
        environment: BTreeMap<String, String>,
    ) -> Self {
        let workdir = workdir.into();
        Self {
            datadir: workdir.join(".divvy"),
            workdir,
            scratch: scratch.into(),
            environment,
            passed_variables: Vec::new(),
            secrets: Vec::new(),
            hidden: Vec::new(),
            guidance: String::new(),
            split: Split::default(),
            strategy: Strategy::default(),
            action_format: ActionFormat::default(),
            without: Vec::new(),
            parallel: 1,
            in_place: false,
            git_commit: false,
            after_edit: Vec::new(),
            after_run: Vec::new(),
            protect: Vec::new(),
            allow_test_edits: false,
            only_checks: false,
            sandbox: true,
            writable: Vec::new(),
            readable: Vec::new(),
            network: false,
            allowed_hosts: Vec::new(),
            no_network: false,
            namespaces: true,
            web: false,
            search_url: None,
            local_hosts: Vec::new(),
            browser: false,
            browser_path: None,
            skills: Vec::new(),
            mcp_servers: BTreeMap::new(),
            permissions: Vec::new(),
            yolo: false,
            attended: false,
            guided: false,
            approves_diffs: false,
            explore: true,
            cannot_call_tools: false,
            limits: Limits::default(),
            max_steps: 100,
            check_timeout: Duration::from_secs(300),
            max_time: None,
            budget_tokens: None,
            max_cost: None,
            prices: Prices::default(),
            temperature: None,
            seed: None,
            remembered: Value::Null,
            buffers: None,
        }
    }

    pub(crate) fn uses(&self, technique: Technique) -> bool {
        !self.without.contains(&technique)
    }

    pub(crate) fn real_secrets(&self) -> impl Iterator<Item = &str> {
        self.secrets
            .iter()
            .map(|secret| secret.trim())
            .filter(|secret| divvy_workspace::is_real_secret(secret))
    }

    /// The folder that holds the mirrors of this workspace, given as its real path.
    pub(crate) fn mirrors_of(&self, workspace: &Path) -> PathBuf {
        let scratch = dunce::canonicalize(&self.scratch).unwrap_or_else(|_| self.scratch.clone());
        scratch.join(&divvy_workspace::hash(workspace.as_os_str().as_encoded_bytes())[..16])
    }

    /// A short key that is a part of a path or of a longer word is there by chance.
    pub(crate) fn holds_secret(&self, value: &str) -> bool {
        let joins = |c: char| c.is_alphanumeric() || "/\\._-".contains(c);
        self.real_secrets().any(|key| {
            value.match_indices(key).any(|(at, _)| {
                key.len() >= DISTINCT_KEY
                    || !(value[..at].ends_with(joins) || value[at + key.len()..].starts_with(joins))
            })
        })
    }
}
