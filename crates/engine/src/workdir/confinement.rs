//! Keeping a run inside: the sandbox, the user's rules, and asking where neither decides.

use std::fs;
use std::path::{Path, PathBuf};

use divvy_task_model::{Event, Topic};
use divvy_tools::{Permission, Permissions, Rule, Toolbox};
use divvy_workspace::{Files, Network, Refusal, Sandbox, Shell};

use crate::config::Config;
use crate::error::{EngineError, Flow};
use crate::person::{Leave, Person};
use crate::workdir::root::Workdir;

/// Files at the top of the workspace are searched for the key up to this size.
const SEARCHED_BYTES: u64 = 64 << 10;
const TOLD_REFUSALS: usize = 8;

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
/// An app's tests may need its `.env`, so that is only masked.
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
        .chain(files_with_key(config, workspace).into_iter().filter(|path| !path.ends_with(".env")));
    all.filter(|path| path.starts_with(workspace) && path != workspace).collect()
}

impl Config {
    /// The workspace as a frontend may show it, where nothing is masked.
    pub fn files(&self) -> Result<Files, EngineError> {
        let rules = self.permissions.iter().flat_map(|text| Rule::parse(text, &Default::default()));
        let (workspace, permissions) =
            (dunce::canonicalize(&self.workdir)?, Permissions::new(rules.collect(), ""));
        Ok(Files::open(&workspace, [hidden(self, &workspace), files_with_key(self, &workspace)].concat())?
            .with_unreadable(permissions.unreadable()))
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
    scratch: &Path,
    hidden: &[PathBuf],
) -> Result<Shell, EngineError> {
    shell.end_strays();
    let is_confined = config.sandbox && Sandbox::kind().is_some();
    let fault = || match (is_confined, config.namespaces) {
        (true, true) => Sandbox::namespace_fault(),
        (true, false) => Some("namespaces are switched off".to_owned()),
        (false, _) => Some("there is no sandbox".to_owned()),
    };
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
    let hosts = config.allowed_hosts.iter().map(|host| host.trim().to_owned());
    let sandbox = Sandbox {
        scratch: scratch.to_owned(),
        writable: config.writable.iter().cloned().collect(),
        readable: [&config.readable[..], &config.skills].concat(),
        secret: [hidden, &config.hidden].concat(),
        network: match (config.no_network, config.network) {
            (true, _) => Network::None,
            (_, true) => Network::Any,
            _ => Network::Registries(hosts.collect()),
        },
        without_namespaces: !config.namespaces,
    };
    Ok(if is_confined { shell.confined(sandbox)? } else { shell })
}

pub(crate) fn warn_of_gaps(workdir: &Workdir) -> Flow<()> {
    let Workdir { shell, log, config, .. } = workdir;
    if !shell.is_confined() {
        let asks = if config.yolo { "" } else { "; each of the model's needs your leave, or --yolo" };
        return log.warn(format!(
            "there is no sandbox, so commands and checks run with your rights, and can reach any host{asks}"
        ));
    }
    if let Some(fault) = shell.network_fault() {
        log.warn(format!("commands and checks can reach any host on this machine, since {fault}"))?;
    }
    if cfg!(target_os = "linux") && workdir.is_in_place() && !shell.has_namespaces() {
        log.warn("this machine has no mount namespaces, so in place commands can reach .git, the sessions, the installed packages and any key in the workspace".into())?;
    }
    Ok(())
}

/// Tells the user of each once, and gives the hosts that were asked for.
pub(crate) fn note_refusals(workdir: &Workdir) -> Flow<Vec<String>> {
    let mut hosts = Vec::new();
    for Refusal { text, host, .. } in workdir.shell.take_refusals() {
        if workdir.log.read(|state| state.refusals.len() < TOLD_REFUSALS && !state.refusals.contains(&text)) {
            workdir.log.emit(Event::Refused { text })?;
        }
        hosts.extend(host);
    }
    Ok(hosts)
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
