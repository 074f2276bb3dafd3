//! pytest, called by itself or by tox.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use divvy_task_model::TestStatus;

use super::junit::{self, Case};
use super::settings::{Lines, Settings};
use super::{Runner, TestReport, USUAL, is_about_output, quoted};

pub(super) const PYTEST: Runner = Runner {
    names: &["pytest"],
    reporting,
    read: |run| {
        let cases = junit::read(&run.folder.join(junit::FILE))?;
        // A file that is skipped whole has no tests to name.
        let named = cases.iter().filter(|case| !case.class.is_empty() || case.status == TestStatus::Failed);
        named.map(|case| Some(TestReport::new(node_id(case, run.root)?, case.status))).collect()
    },
    selecting: |arguments, tests| {
        let are_words =
            tests.iter().all(|test| test.chars().all(|c| c.is_alphanumeric() || "_ ".contains(c)));
        are_words.then(|| format!("{arguments} -k {}", quoted(tests.join(" or "))))
    },
    loading_only,
    leaving_out,
    settings: &[Settings {
        paths: "pytest.ini pytest.toml pyproject.toml setup.cfg tox.ini",
        lines: Lines::Setting("addopts testpaths python_files python_functions python_classes norecursedirs"),
    }],
    loaded: &["pytest.py", "pytest/"],
    ..USUAL
};

/// `-rap` names the tests in the output too, for when the user's own `--junitxml` outranks ours. The time of `-rA` grows
/// with the square of their number.
fn reporting(arguments: &str, folder: &Path) -> io::Result<String> {
    let cache = match arguments.contains("no:cacheprovider") {
        true => String::new(),
        false => format!(" -o cache_dir={}", quoted(folder)),
    };
    // It then names each test as that starts, which shows the one that never ends.
    let naming = if arguments.contains(" -v") || arguments.contains(" -- ") { "" } else { " --verbosity=1" };
    // With `-x`, one old failure would hide all later tests.
    let to_the_end = if arguments.contains(" -- ") { "" } else { " --maxfail=0" };
    Ok(format!(" -rap {}{cache}{arguments}{naming}{to_the_end}", report_flags(folder)))
}

/// Any other flag may take the next word as its value, or choose tests by itself.
fn loading_only(arguments: &str, files: &BTreeSet<&str>) -> Option<String> {
    let (flags, paths): (Vec<&str>, Vec<&str>) =
        arguments.split_whitespace().partition(|word| is_about_output(word));
    let is_plain = |path: &&str| {
        !path.starts_with('-') && path.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
    };
    let is_chosen = |file: &&str| {
        paths.is_empty()
            || paths.iter().any(|path| Path::new(".").join(file).starts_with(Path::new(".").join(path)))
    };
    let files: Vec<&str> = files.iter().copied().filter(is_chosen).collect();
    let words = shlex::try_join(flags.iter().chain(&files).copied()).ok()?;
    (paths.iter().all(is_plain) && !files.is_empty()).then(|| format!(" {words}"))
}

fn leaving_out(arguments: &str, other: &str, root: &Path) -> Option<String> {
    let mut words = shlex::split(other)?;
    words.retain(|word| !is_about_output(word));
    let flags =
        words.iter().map(|path| root.join(path).exists().then(|| format!(" --ignore={}", quoted(path))));
    flags.collect::<Option<String>>().map(|flags| arguments.to_owned() + &flags)
}

/// With the newer family of reports, a test that records a property would get a warning.
fn report_flags(folder: &Path) -> String {
    let file = quoted(folder.join(junit::FILE));
    format!("--continue-on-collection-errors --junitxml={file} -o junit_family=xunit1")
}

/// The report joins a test's folders, file and classes with dots, so only the files tell where one ends.
/// `None` if pytest counts from another folder than the root.
fn node_id(case: &Case, root: &Path) -> Option<String> {
    let dotted = if case.class.is_empty() { &case.name } else { &case.class };
    let parts: Vec<&str> = dotted.split('.').collect();
    let mut splits = (1..=parts.len()).rev().map(|at| (parts[..at].join("/") + ".py", &parts[at..]));
    let (file, classes) = splits.find(|(file, _)| root.join(file).is_file())?;
    Some(match case.class.is_empty() {
        true => format!("(load) {file}"),
        false => [&[file.as_str()], classes, &[case.name.as_str()]].concat().join("::"),
    })
}

/// Where it runs several environments, the tests are named as in the last.
pub(super) const TOX: Runner = Runner {
    names: &["tox run", "tox"],
    reporting: |arguments, folder| {
        let setting = format!("testenv.set_env+=PYTEST_ADDOPTS={}", report_flags(folder));
        Ok(format!(" --override {}{arguments}", quoted(setting)))
    },
    read: PYTEST.read,
    // Its environments may run anything.
    names_tests: |_| false,
    settings: &[Settings {
        paths: "tox.ini tox.toml",
        lines: Lines::Setting("commands ignore_outcome envlist env_list"),
    }],
    ..USUAL
};
