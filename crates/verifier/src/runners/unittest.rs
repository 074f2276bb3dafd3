//! Python's unittest, which writes no report, and Django's runner, which is built on it.

use std::io;
use std::path::Path;

use divvy_syntax::Language;

use super::{Runner, quoted, without_quiet};

pub(super) struct Unittest;

impl Runner for Unittest {
    fn names(&self) -> &'static [&'static str] {
        &["-m unittest discover", "-m unittest"]
    }

    fn reporting(&self, arguments: &str, _folder: &Path) -> io::Result<String> {
        Ok(format!(" -v{}", without_quiet(arguments)))
    }

    fn selecting(&self, arguments: &str, tests: &[&str]) -> Option<String> {
        Some(tests.iter().fold(arguments.to_owned(), |all, test| format!("{all} -k {}", quoted(test))))
    }

    fn language(&self) -> Option<Language> {
        Some(Language::Python)
    }

    fn loaded(&self) -> &'static [&'static str] {
        &["sitecustomize.py", "usercustomize.py", "unittest.py", "unittest/", "doctest.py"]
    }
}

pub(super) struct Django;

impl Runner for Django {
    fn names(&self) -> &'static [&'static str] {
        &["manage.py test"]
    }

    /// It would ask before it replaces a test database that an earlier run has left.
    fn reporting(&self, arguments: &str, _folder: &Path) -> io::Result<String> {
        Ok(format!("{} --noinput --verbosity=2", arguments.replace(" --failfast", "")))
    }

    fn selecting(&self, arguments: &str, tests: &[&str]) -> Option<String> {
        Unittest.selecting(arguments, tests)
    }
}

/// Whether a part of a command is Python and a script that runs its own tests, all or some.
pub(super) fn is_script(part: &str, root: &Path) -> bool {
    let words: Vec<&str> = part.split_whitespace().collect();
    let (["python" | "python3" | "py", script] | ["python" | "python3" | "py", script, "-k", ..]) = words[..]
    else {
        return false;
    };
    std::fs::read_to_string(root.join(script)).is_ok_and(|text| text.contains("unittest.main()"))
}
