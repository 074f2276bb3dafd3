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
    all.extend(denial(output).filter(|_| hosts.is_empty()).map(|line| {
        of(format!(
            "divvy's sandbox may have caused `{:.160}`. Commands write only to the project and $TMPDIR, and read little of the home \
             folder; the user can give --writable DIR or --readable DIR. Packages change only by a plain install command",
            line.trim()
        ))
    }));
    all
}

/// The first line that tells of one. A test may have such words in its name.
fn denial(output: &str) -> Option<&str> {
    let tells = |text: &&str| DENIALS.iter().any(|words| text.to_lowercase().contains(words));
    let mut lines = output.lines().filter(tells).peekable();
    let tests = lines.peek().map(|_| divvy_diagnostics::test_results(output))?;
    let titles = tests.keys().filter_map(|name| name.rsplit(" > ").next()?.rsplit("::").next());
    let titles: Vec<&str> = titles.filter(tells).collect();
    lines.find(|line| !titles.iter().any(|title| line.contains(title)))
}

pub(crate) fn thrown_away(folder: &Path) -> Refusal {
    let text = format!(
        "divvy's sandbox has thrown away what a command changed in {}. Packages change only by a plain install command, and a large \
         ignored folder only if the user gives --in-place",
        folder.display()
    );
    Refusal { text, host: None }
}

#[test]
fn the_name_of_a_test_is_no_denial() {
    let pytest = "t.py::test_match[x: Permission denied] PASSED [ 10%]\nt.py::test_save FAILED [ 20%]\n";
    let tap = "TAP version 13\nok 1 - says permission denied\nnot ok 2 - saves\n";
    let real = "E   PermissionError: [Errno 13] Permission denied: '/etc/x'";
    for log in [pytest, tap] {
        assert_eq!(denial(log), None);
        assert_eq!(denial(&format!("{log}{real}\n")), Some(real));
    }
}
