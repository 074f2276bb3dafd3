//! Saying that it was the sandbox which made a command fail, and how to allow what it wanted.

use std::path::Path;

use crate::{Refusal, Shell};

const DENIALS: &[&str] =
    &["permission denied", "operation not permitted", "read-only file system", "resource busy"];

/// For a command that has failed with this output. So many hosts had been refused before it began.
pub(crate) fn behind(shell: &Shell, output: &str, asked: usize) -> Vec<Refusal> {
    let of = |text: String| Refusal { text, host: None };
    let needed = shell.withheld.keys().filter(|name| name.contains('_') && output.contains(*name));
    let mut all: Vec<Refusal> = needed
        .map(|name| {
            of(format!("divvy keeps the variable {name} from commands; the user can give --pass-env {name}"))
        })
        .collect();
    let Some(confinement) = &shell.confinement else { return all };
    let hosts = confinement.refused.since(asked);
    all.extend(hosts.iter().take(3).map(|host| match host.contains(' ') {
        true => of(format!("divvy's sandbox kept a command from {host}; the user can give --network")),
        false => Refusal {
            text: format!("divvy's sandbox kept a command from {host}; the user can give --allow-host {host}, or --network"),
            host: Some(host.clone()),
        },
    }));
    let denial = output.lines().find(|line| DENIALS.iter().any(|words| line.to_lowercase().contains(words)));
    all.extend(denial.filter(|_| hosts.is_empty()).map(|line| {
        of(format!(
            "divvy's sandbox may have caused `{:.160}`. Commands write only to the project and $TMPDIR, and read little of the home \
             folder; the user can give --writable DIR or --readable DIR. Packages change only by a plain install command",
            line.trim()
        ))
    }));
    all
}

pub(crate) fn thrown_away(folder: &Path) -> Refusal {
    let text = format!(
        "divvy's sandbox has thrown away what a command changed in {}. Packages change only by a plain install command, and a large \
         ignored folder only if the user gives --in-place",
        folder.display()
    );
    Refusal { text, host: None }
}
