//! The sandbox on macOS. Other systems have none.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::{Bounds, Network, RefusedHosts, Sandbox};
use crate::launcher::Launcher;

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// The last rule that matches decides.
const START: &str =
    r#"(version 1) (allow default) (deny file-write*) (allow file-write* (subpath "/dev/fd"))"#;
const ONLY_LOOPBACK: &str = r#" (deny network-outbound) (allow network-outbound (remote ip "localhost:*"))"#;

/// What all commands of a run share.
pub(crate) struct Keeper {
    pub(crate) launcher: Launcher,
    is_filtered: bool,
}

impl Keeper {
    pub(super) fn kind() -> Option<&'static str> {
        Path::new(PROGRAM).exists().then_some("sandbox-exec")
    }

    pub(super) fn namespace_fault() -> Option<String> {
        Some("only Linux has them".to_owned())
    }

    pub(super) fn start(sandbox: &Sandbox, _: &Path, _: &[PathBuf], _: &RefusedHosts) -> io::Result<Self> {
        Ok(Self { launcher: Launcher::start(|| ())?, is_filtered: sandbox.network != Network::Any })
    }

    pub(crate) fn has_namespaces(&self) -> bool {
        false
    }

    pub(super) fn has_overlays(&self) -> bool {
        false
    }

    pub(crate) fn network_fault(&self) -> Option<&str> {
        None
    }
}

pub(crate) struct Cage {
    arguments: Vec<OsString>,
}

impl Cage {
    /// Paths go in as parameters, so that none can be read as a rule.
    pub(crate) fn new(keeper: &Keeper, bounds: Bounds, _: &Path, _: Option<&Self>) -> io::Result<Self> {
        if bounds.offline {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let lists = [
            ("deny file-read-data", &bounds.closed),
            ("allow file-read-data", &bounds.readable),
            ("allow file-read-data file-write* network-outbound", &bounds.writable),
            ("allow network-outbound", &bounds.sockets),
            ("deny file-write*", &bounds.read_only),
            ("allow file-write*", &bounds.reopened),
            ("deny file-read-data file-write* network-outbound", &bounds.secret),
        ];
        let mut profile = [START, if keeper.is_filtered { ONLY_LOOPBACK } else { "" }].concat();
        let mut arguments = Vec::new();
        let rules = lists.into_iter().flat_map(|(rule, paths)| paths.iter().map(move |path| (rule, path)));
        for (number, (rule, path)) in rules.enumerate() {
            profile += &format!(r#" ({rule} (subpath (param "P{number}")))"#);
            let mut parameter = OsString::from(format!("P{number}="));
            parameter.push(path);
            arguments.extend(["-D".into(), parameter]);
        }
        // A program lists the folders above its own to learn where it is.
        profile += " (allow file-read-data (vnode-type DIRECTORY))";
        arguments.extend(["-p".into(), profile.into()]);
        Ok(Self { arguments })
    }

    pub(crate) fn written_in_vain(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::empty()
    }

    pub(crate) fn command(&self, program: &Path) -> io::Result<Command> {
        let mut command = Command::new(PROGRAM);
        command.args(&self.arguments).arg(program);
        Ok(command)
    }
}
