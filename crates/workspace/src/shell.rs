//! The shell, and the variables and the sandbox that its commands get.

use std::collections::BTreeMap;
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::credentials::{is_credential, is_secret_name};
use crate::environment::Environment;
use crate::platform;
use crate::sandbox::{Confinement, Sandbox};

pub(crate) const MARK: &str = "DIVVY_SCOPE";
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
pub(crate) const SHARED_BUILDS: &[&str] = &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"];
/// Agents that would act for a command outside the sandbox.
const WAYS_OUT: &[&str] = &["SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "TMUX"];

#[derive(Clone)]
pub struct Shell {
    pub(crate) program: PathBuf,
    environment: Environment,
    /// Values that no log may show.
    secrets: Arc<[String]>,
    pub(crate) confinement: Option<Arc<Confinement>>,
    pub(crate) layout: Arc<Mutex<Layout>>,
}

/// What is learnt about the workspace and its mirrors during a run.
#[derive(Default)]
pub(crate) struct Layout {
    /// The folders that mirrors do not copy, from the root.
    pub(crate) shared: Vec<PathBuf>,
    /// Where the workspace's packages are installed from in editable mode, if Python must be led to the mirror's.
    pub(crate) editable: Vec<PathBuf>,
    /// Grows when a mirror's packages have changed, so that scopes take a new look.
    pub(crate) generation: u64,
    /// What the sandbox has refused, until someone asks.
    pub(crate) refusals: Vec<Refusal>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// What it was, and how to allow it.
    pub text: String,
    /// The host that was asked for, if [`Shell::allow_host`] would help.
    pub host: Option<String>,
}

impl Deref for Shell {
    type Target = Environment;

    fn deref(&self) -> &Environment {
        &self.environment
    }
}

impl Shell {
    /// Commands get `environment` and nothing else.
    pub fn new(workspace: &Path, mut environment: BTreeMap<String, String>) -> Self {
        environment.remove("FORCE_COLOR");
        environment.extend(UNATTENDED.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        let environment = Environment::new(workspace, environment);
        let program = platform::find_shell(|name| environment.find(name));
        Self { program, environment, secrets: Arc::default(), confinement: None, layout: Arc::default() }
    }

    /// Its commands do not get the variables that hold a credential, by their looks or by `holds_key`, apart from the `passed`.
    pub fn without_credentials(mut self, passed: &[String], holds_key: impl Fn(&str) -> bool) -> Self {
        let is_withheld = |name: &String, value: &mut String| {
            !passed.iter().any(|own| own.trim() == name) && (is_credential(name, value) || holds_key(value))
        };
        self.environment.withheld = self.environment.variables.extract_if(.., is_withheld).collect();
        // Git's settings in variables count only as a whole.
        let is_gits = |name: &String| {
            ["KEY_", "VALUE_", "COUNT"].iter().any(|own| name.starts_with(&format!("GIT_CONFIG_{own}")))
        };
        let names_secret = self
            .environment
            .variables
            .iter()
            .any(|(name, value)| is_gits(name) && is_secret_name(&value.to_lowercase()));
        if names_secret || self.environment.withheld.keys().any(is_gits) {
            self.environment.withheld.extend(
                self.environment.variables.extract_if(.., |name, _| is_gits(name) && !passed.contains(name)),
            );
        }
        self
    }

    pub fn with_secrets(self, secrets: Vec<String>) -> Self {
        Self { secrets: secrets.into(), ..self }
    }

    /// A command as a log may show it.
    pub fn without_secrets(&self, command: &str) -> String {
        self.secrets.iter().fold(command.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }

    /// Its commands run in the sandbox. Ask [`Sandbox::kind`] first.
    pub fn confined(mut self, sandbox: Sandbox) -> io::Result<Self> {
        self.environment
            .variables
            .retain(|name, _| !WAYS_OUT.contains(&name.as_str()) && !SHARED_BUILDS.contains(&name.as_str()));
        let (confinement, variables) = Confinement::start(sandbox, &self)?;
        self.environment.variables.extend(variables);
        self.confinement = Some(Arc::new(confinement));
        Ok(self)
    }

    pub fn is_confined(&self) -> bool {
        self.confinement.is_some()
    }

    /// Whether its commands see a mirror at the workspace's own path, and can be kept from a part of a folder.
    pub fn has_namespaces(&self) -> bool {
        self.confinement.as_ref().is_some_and(|own| own.keeper.has_namespaces())
    }

    /// Why its sandbox cannot keep commands to the loopback and the registries.
    pub fn network_fault(&self) -> Option<&str> {
        self.confinement.as_ref()?.keeper.network_fault()
    }

    /// Removes what commands have written outside their project. No command may follow.
    pub fn clear_scratch(&self) {
        self.confinement.iter().for_each(|confinement| confinement.clear());
    }

    pub fn allow_host(&self, host: &str) {
        self.confinement.iter().flat_map(|own| &own.proxy).for_each(|proxy| proxy.allow(host));
    }

    /// What the sandbox has refused since the last call.
    pub fn take_refusals(&self) -> Vec<Refusal> {
        std::mem::take(&mut self.layout.lock().refusals)
    }

    /// Tells it of the folders that mirrors do not copy, or that their content has changed.
    pub fn share(&self, folders: Vec<PathBuf>) {
        let mut layout = self.layout.lock();
        (layout.shared, layout.generation) = (folders, layout.generation + 1);
    }

    /// Whether Python is led to a mirror's code by `PYTHONPATH`, which a check must then extend and not replace.
    pub fn leads_python(&self) -> bool {
        !self.layout.lock().editable.is_empty()
    }

    /// Ends what the commands of a dead run in this workspace have left running. Only for its one writer.
    pub fn end_strays(&self) {
        platform::kill_marked(&format!("{MARK}={}", self.family()));
    }

    pub(crate) fn family(&self) -> String {
        crate::hash(self.workspace.as_os_str().as_encoded_bytes())[..16].to_owned()
    }

    /// `bash`, `sh`, `pwsh` or `powershell`.
    pub fn name(&self) -> &str {
        self.program.file_stem().and_then(|stem| stem.to_str()).unwrap_or("sh")
    }

    pub fn is_posix(&self) -> bool {
        ["bash", "sh"].contains(&self.name())
    }
}
