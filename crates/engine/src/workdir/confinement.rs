//! Keeping a run inside: the sandbox, the user's rules, and asking where neither decides.

use std::fs;
use std::path::{Path, PathBuf};

use divvy_task_model::Topic;
use divvy_tools::{Permission, Permissions, Rule, Toolbox};
use divvy_workspace::{Files, Sandbox, Shell};

use crate::config::Config;
use crate::error::{EngineError, Flow};
use crate::person::{Leave, Person};
use crate::workdir::root::Workdir;

/// Files at the top of the workspace are searched for the key up to this size.
const SEARCHED_BYTES: u64 = 64 << 10;

pub(crate) fn permissions(config: &Config, toolbox: &Toolbox) -> Result<Permissions, EngineError> {
    let rules = config
        .permissions
        .iter()
        .map(|text| Rule::parse(text, toolbox).map_err(|fault| broken_rule(text, &fault)));
    Ok(Permissions::new(
        rules.collect::<Result<_, _>>()?,
        config.environment.get("HOME").map_or("", String::as_str),
    ))
}

/// Whether the rule allows or denies, if it is one for the built-in tools.
pub fn rule_allows(text: &str) -> Result<bool, EngineError> {
    Rule::parse(text, &Default::default())
        .map(|rule| rule.allows())
        .map_err(|fault| broken_rule(text, &fault))
}

fn broken_rule(text: &str, fault: &str) -> EngineError {
    let shown: String = text.trim().chars().take(80).collect();
    EngineError::new(
        format!("`{shown}` is no rule: {fault}"),
        "write one such as `allow bash(git *)` or `deny write_file(*.lock)`",
    )
}

/// What is in the workspace and is open to no tool: divvy's own folders, and files that hold a key.
pub(crate) fn hidden(config: &Config, workspace: &Path) -> Vec<PathBuf> {
    let own = [
        config.datadir.clone(),
        config.datadir.join("sessions"),
        config.datadir.join("locks"),
        config.scratch.clone(),
    ];
    let all = own
        .iter()
        .chain(&config.hidden)
        .flat_map(dunce::canonicalize)
        .chain(files_with_key(config, workspace));
    all.filter(|path| path.starts_with(workspace) && path != workspace).collect()
}

impl Config {
    /// The workspace as a model's tools see it.
    pub fn files(&self) -> Result<Files, EngineError> {
        let rules = self.permissions.iter().flat_map(|text| Rule::parse(text, &Default::default()));
        let (workspace, permissions) =
            (dunce::canonicalize(&self.workdir)?, Permissions::new(rules.collect(), ""));
        Ok(Files::open(&workspace, hidden(self, &workspace))?.with_unreadable(permissions.unreadable()))
    }
}

fn files_with_key(config: &Config, workspace: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(workspace)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|_| config.real_secrets().next().is_some());
    let small = entries
        .filter(|entry| entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= SEARCHED_BYTES));
    let holds_key = |path: &PathBuf| {
        fs::read(path).is_ok_and(|bytes| config.holds_secret(&String::from_utf8_lossy(&bytes)))
    };
    small.map(|entry| entry.path()).filter(holds_key).collect()
}

/// For the workspace's one writer. It starts by clearing away what a dead run has left.
pub(crate) fn confine(
    shell: Shell,
    config: &Config,
    temporary: PathBuf,
    hidden: &[PathBuf],
) -> Result<Shell, EngineError> {
    shell.end_strays();
    _ = fs::remove_dir_all(&temporary);
    fs::create_dir_all(&temporary)?;
    let is_confined = config.sandbox && Sandbox::kind().is_some();
    let fault =
        || if is_confined { Sandbox::namespace_fault() } else { Some("there is no sandbox".to_owned()) };
    if let Some(fault) = config.no_network.then(fault).flatten() {
        return Err(EngineError::new(
            format!("--no-network needs the sandbox and a network namespace: {fault}"),
            "run divvy in a container that has no network, or leave the flag out",
        ));
    }
    for folder in config.writable.iter().filter(|folder| !folder.exists()) {
        fs::create_dir_all(folder)
            .map_err(|error| EngineError::from(error).at(format!("--writable {}", folder.display())))?;
    }
    let (writable, secret) = (config.writable.iter().cloned().collect(), [hidden, &config.hidden].concat());
    Ok(if is_confined {
        shell.confined(Sandbox { temporary, writable, secret, offline: config.no_network })
    } else {
        shell
    })
}

pub(crate) async fn warn_of_gaps(workdir: &Workdir) -> Flow<()> {
    if !workdir.shell.is_confined() {
        let asks = if workdir.config.yolo { "" } else { "; each of the model's needs your leave, or --yolo" };
        workdir
            .log
            .warn(format!("there is no sandbox, so commands and checks run with your rights{asks}"))?;
    } else if cfg!(target_os = "linux")
        && workdir.is_in_place().await?
        && Sandbox::namespace_fault().is_some()
    {
        workdir.log.warn("this machine has no mount namespaces, so in place commands can reach .git, the sessions, the installed packages and any key in the workspace".into())?;
    }
    Ok(())
}

/// For a command that the model wrote.
pub(crate) async fn leave_to_run(
    workdir: &Workdir,
    person: &Person,
    node: &str,
    command: &str,
) -> Flow<Leave> {
    match workdir.permissions.of_command(command) {
        Permission::Denied(why) => Ok(Leave::Refused(why)),
        Permission::Allowed => Ok(Leave::Given),
        _ if workdir.shell.is_confined() && !workdir.log.is_direct() => Ok(Leave::Given),
        _ => person.ask_leave(node, Topic::Command, command.to_owned()).await,
    }
}
