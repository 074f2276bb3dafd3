//! The sandbox on macOS. Other systems have none.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use tokio::process::Command;

use super::Bounds;

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// The last rule that matches decides.
const START: &str =
    r#"(version 1) (allow default) (deny file-write*) (allow file-write* (subpath "/dev/fd"))"#;

pub(crate) struct Cage {
    arguments: Vec<OsString>,
}

impl Cage {
    pub(super) fn kind() -> Option<&'static str> {
        Path::new(PROGRAM).exists().then_some("sandbox-exec")
    }

    pub(super) fn namespace_fault() -> Option<String> {
        Some("only Linux has them".to_owned())
    }

    /// Paths go in as parameters, so that none can be read as a rule.
    pub(crate) fn new(bounds: Bounds, _root: &Path) -> io::Result<Self> {
        if bounds.offline {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let lists = [
            ("allow file-write*", &bounds.writable),
            ("deny file-write*", &bounds.read_only),
            ("allow file-write*", &bounds.reopened),
            ("deny file-read-data file-write*", &bounds.secret),
        ];
        let (mut profile, mut arguments) = (START.to_owned(), Vec::new());
        let rules = lists.into_iter().flat_map(|(rule, paths)| paths.iter().map(move |path| (rule, path)));
        for (number, (rule, path)) in rules.enumerate() {
            profile += &format!(r#" ({rule} (subpath (param "P{number}")))"#);
            let mut parameter = OsString::from(format!("P{number}="));
            parameter.push(path);
            arguments.extend(["-D".into(), parameter]);
        }
        arguments.extend(["-p".into(), profile.into()]);
        Ok(Self { arguments })
    }

    pub(crate) fn command(&self, program: &Path) -> io::Result<Command> {
        let mut command = Command::new(PROGRAM);
        command.args(&self.arguments).arg(program);
        Ok(command)
    }
}
