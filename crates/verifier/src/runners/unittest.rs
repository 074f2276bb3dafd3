//! Python's unittest, which writes no report, and Django's runner, which is built on it.

use std::path::Path;

use divvy_syntax::Language;

use super::{Runner, USUAL, quoted, without_quiet};

pub(super) const UNITTEST: Runner = Runner {
    names: &["-m unittest discover", "-m unittest"],
    reporting: |arguments, _| Ok(format!(" -v{}", without_quiet(arguments))),
    selecting: |arguments, tests| {
        Some(tests.iter().fold(arguments.to_owned(), |all, test| format!("{all} -k {}", quoted(test))))
    },
    language: Some(Language::Python),
    loaded: &["sitecustomize.py", "usercustomize.py", "unittest.py", "unittest/", "doctest.py"],
    ..USUAL
};

pub(super) const DJANGO: Runner = Runner {
    names: &["manage.py test"],
    // It would ask before it replaces a test database that an earlier run has left.
    reporting: |arguments, _| Ok(format!("{} --noinput --verbosity=2", arguments.replace(" --failfast", ""))),
    selecting: UNITTEST.selecting,
    ..USUAL
};

/// Whether a part of a command is Python and a script that runs its own tests, all or some.
pub(super) fn is_script(part: &str, root: &Path) -> bool {
    let words: Vec<&str> = part.split_whitespace().collect();
    let (["python" | "python3" | "py", script] | ["python" | "python3" | "py", script, "-k", ..]) = words[..]
    else {
        return false;
    };
    std::fs::read_to_string(root.join(script)).is_ok_and(|text| text.contains("unittest.main()"))
}
