//! Maven and Gradle, which always leave JUnit reports in their build folders.

use std::path::{Path, PathBuf};

use divvy_syntax::Language;

use super::junit::{self, Case};
use super::report::from_stack_trace;
use super::settings::{Lines, Settings};
use super::{Finished, Report, Runner, TestReport, USUAL, has_word, quoted};

/// How far below the root a module is looked for.
const MODULE_DEPTH: usize = 4;
const SOURCE_FOLDERS: &[&str] = &["src/main/java", "src/test/java", "src", "test"];

/// Java ignores `TMPDIR`, and the sandbox closes `/tmp`.
const OWN_TEMPORARY_FOLDER: &str =
    r#"export JAVA_TOOL_OPTIONS="'-Djava.io.tmpdir=${TMPDIR:-/tmp}' $JAVA_TOOL_OPTIONS"; "#;

pub(super) const MAVEN: Runner = Runner {
    preamble: OWN_TEMPORARY_FOLDER,
    names: &["mvnw", "mvn"],
    reporting: |arguments, _| Ok(format!(" --batch-mode --fail-at-end -DtrimStackTrace=false{arguments}")),
    read: |run| {
        read(run, |module| {
            ["surefire", "failsafe"].map(|by| module.join(format!("target/{by}-reports"))).into()
        })
    },
    names_tests: |arguments| {
        has_word(arguments, &["test", "verify", "package", "install"]) && !arguments.contains("skip")
    },
    selecting: |arguments, tests| {
        let pattern = quoted(format!("*#{}", tests.join("+")));
        let lenient = "-DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false";
        (!arguments.contains("-Dtest=")).then(|| format!("{arguments} -Dtest={pattern} {lenient}"))
    },
    language: Some(Language::Java),
    settings: &[Settings {
        paths: "pom.xml .mvn/maven.config",
        lines: Lines::Holding(
            "skip FailureIgnore failure.ignore <exclude> <include> Groups> testSource Assertions>",
        ),
    }],
    ..USUAL
};

pub(super) const GRADLE: Runner = Runner {
    preamble: OWN_TEMPORARY_FOLDER,
    names: &["gradlew", "gradle"],
    // Gradle runs no tests that it thinks are up to date. A daemon would be outside the sandbox, or die with the check.
    reporting: |arguments, _| {
        let clean = if has_word(arguments, &["test"]) { " cleanTest" } else { "" };
        Ok(format!(" --no-daemon --no-build-cache --continue{clean}{arguments}"))
    },
    read: |run| read(run, |module| entries(&module.join("build/test-results")).collect()),
    names_tests: |arguments| has_word(arguments, &["test"]) && !has_word(arguments, &["-x"]),
    language: Some(Language::Java),
    settings: &[Settings {
        paths: "build.gradle build.gradle.kts",
        lines: Lines::Holding("ignoreFailures enabled onlyIf excludeT includeT enableAssertions"),
    }],
    ..USUAL
};

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The root, and the folders below it that could be modules.
fn modules(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let is_module = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.is_dir()
            && !name.starts_with('.')
            && !["src", "target", "build", "node_modules"].contains(&&*name)
    };
    let below = entries(folder).filter(|path| depth > 0 && is_module(path));
    below.flat_map(|path| modules(&path, depth - 1)).chain([folder.to_owned()]).collect()
}

/// Only the reports of this run count, since those of a test that is gone stay behind.
fn read(run: &Finished<'_>, folders: impl Fn(&Path) -> Vec<PathBuf>) -> Option<Report> {
    let mut tests = Vec::new();
    for module in modules(run.root, MODULE_DEPTH) {
        let files = folders(&module).into_iter().flat_map(|folder| entries(&folder));
        let fresh = files.filter(|file| {
            file.extension().is_some_and(|ending| ending == "xml")
                && junit::modified(file) >= Some(run.started)
        });
        let cases = fresh.filter_map(|file| junit::read(&file)).flatten();
        tests.extend(cases.map(|Case { class, name, status, text }| TestReport {
            name: format!("{class}::{}", without_parameters(&name)),
            status,
            detail: from_stack_trace(&text, |frame| own_place(frame, &module, run.root)),
        }));
    }
    Some(tests.into_iter().collect())
}

/// JUnit 5 writes a method as `name()`, and one case of it as `name(int)[1]` or `name{int}[1]`.
fn without_parameters(name: &str) -> String {
    match name.split_once(['(', '{']).filter(|(method, _)| !method.contains([' ', '['])) {
        Some((method, rest)) => {
            format!("{method}{}", rest.split_once([')', '}']).map_or("", |(_, case)| case))
        }
        None => name.to_owned(),
    }
}

/// A frame is `package.Class.method(File.java:LINE)`.
fn own_place(frame: &str, module: &Path, root: &Path) -> Option<String> {
    let (method, place) = frame.rsplit('/').next()?.strip_suffix(')')?.split_once('(')?;
    let (file, line) = place.split_once(':')?;
    let package = method.rsplitn(3, '.').nth(2).unwrap_or_default().replace('.', "/");
    let mut paths = SOURCE_FOLDERS.iter().map(|folder| module.join(folder).join(&package).join(file));
    Some(format!("{}:{line}", paths.find(|path| path.is_file())?.strip_prefix(root).ok()?.display()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_test_keeps_its_method_and_its_case() {
        for (name, expected) in
            [("a()", "a"), ("a(int)[1]", "a[1]"), ("a{int}[2]", "a[2]"), ("a[f(1)]", "a[f(1)]")]
        {
            assert_eq!(super::without_parameters(name), expected);
        }
    }
}
