//! Which toolchains a project uses, and how to check it when nobody has said.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::Path;

use divvy_workspace::{Files, Shell, is_foreign, is_ignored};

/// Parses each file, and writes nothing. `compileall` would also walk virtual environments.
const PYTHON_SYNTAX: &str = r#"-c "import pathlib; [compile(p.read_bytes(), str(p), 'exec') for p in pathlib.Path().rglob('*.py') if not any(x[0] == '.' or x in ('site-packages', 'node_modules') for x in p.parts)]""#;
const NODE_SYNTAX: &str = r"find . -name node_modules -prune -o \( -name '*.js' -o -name '*.mjs' -o -name '*.cjs' \) -print0 | xargs -0 -n1 node --check";
const COMPILED_ENDINGS: &[&str] = &[".c", ".cc", ".cpp", ".h", ".hpp"];
const NPM_NO_TEST: &str = "no test specified";

#[derive(Debug)]
pub struct Toolchain {
    pub name: &'static str,
    /// The program that must be installed.
    pub program: &'static str,
    /// Files at the root that show it.
    markers: &'static [&'static str],
    /// Endings of sources that show it in a project with no marker.
    endings: &'static [&'static str],
    checks: fn(&Project<'_>) -> Vec<String>,
    /// Whether such a marker below the root's has tests that the root's check may not run.
    pub(crate) stands_apart: fn(&Files, &str) -> bool,
}

/// In the order of precedence.
static TOOLCHAINS: &[Toolchain] = &[
    Toolchain {
        name: "Go",
        program: "go",
        markers: &["go.mod"],
        endings: &[],
        checks: |_| vec!["go test ./...".into()],
        stands_apart: |_, _| true,
    },
    Toolchain {
        name: "Rust",
        program: "cargo",
        markers: &["Cargo.toml"],
        endings: &[],
        checks: rust_checks,
        stands_apart: |files, _| !holds(files, "Cargo.toml", "[workspace"),
    },
    Toolchain {
        name: "Python",
        program: if cfg!(windows) { "py" } else { "python3" },
        markers: &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "manage.py"],
        endings: &[".py"],
        checks: python_checks,
        stands_apart: |files, marker| {
            let settings = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"];
            !marker.ends_with(".txt") && settings.iter().any(|file| holds(files, file, "testpaths"))
        },
    },
    Toolchain {
        name: "Node",
        program: "node",
        markers: &["package.json"],
        endings: &[".js", ".mjs", ".cjs"],
        checks: node_checks,
        stands_apart: |files, marker| holds(files, marker, "\"test\":") && !holds(files, marker, NPM_NO_TEST),
    },
    Toolchain {
        name: "Maven",
        program: "mvn",
        markers: &["pom.xml"],
        endings: &[],
        checks: |project| vec![format!("{} test", project.wrapper_or("mvn", "mvnw"))],
        stands_apart: |_, _| false,
    },
    Toolchain {
        name: "Gradle",
        program: "gradle",
        markers: &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
        endings: &[],
        checks: |project| vec![format!("{} test", project.wrapper_or("gradle", "gradlew"))],
        stands_apart: |_, _| false,
    },
    Toolchain {
        name: "CMake",
        program: "cmake",
        markers: &["CMakeLists.txt"],
        endings: &[],
        checks: cmake_checks,
        stands_apart: |_, _| false,
    },
    Toolchain {
        name: "Rake",
        program: "rake",
        markers: &["Rakefile"],
        endings: &[],
        checks: rake_checks,
        stands_apart: |_, _| false,
    },
    Toolchain {
        name: "Make",
        program: "make",
        markers: &["Makefile", "makefile", "GNUmakefile"],
        endings: &[],
        checks: make_checks,
        stands_apart: |_, _| false,
    },
];

impl Toolchain {
    pub fn all() -> &'static [Self] {
        TOOLCHAINS
    }

    /// A Makefile below the root is mostly a part of the one above it, or builds the documentation.
    pub(crate) fn marked_by(file: &str) -> Option<&'static Self> {
        TOOLCHAINS.iter().find(|toolchain| toolchain.name != "Make" && toolchain.markers.contains(&file))
    }

    pub(crate) fn is_marked(&self, files: &Files) -> bool {
        self.markers.iter().any(|marker| files.exists(marker))
    }

    pub(crate) fn sources(&self, files: &Files) -> impl Iterator<Item = String> + use<> {
        sources(files, self.endings)
    }
}

struct Project<'a> {
    files: &'a Files,
    shell: &'a Shell,
}

impl Project<'_> {
    fn text(&self, path: &str) -> String {
        self.files.read_text(path).unwrap_or_default()
    }

    /// A project's wrapper script has the version that it needs.
    fn wrapper_or(&self, program: &str, wrapper: &str) -> String {
        if self.files.exists(wrapper) { format!("./{wrapper}") } else { program.to_owned() }
    }

    fn sources(&self, endings: &'static [&str]) -> impl Iterator<Item = String> {
        sources(self.files, endings)
    }
}

fn holds(files: &Files, path: &str, text: &str) -> bool {
    files.read_text(path).is_ok_and(|own| own.contains(text))
}

fn sources(files: &Files, endings: &'static [&str]) -> impl Iterator<Item = String> + use<> {
    let all = files.walk("", None).into_iter().flatten().take_while(move |_| !endings.is_empty());
    all.filter(move |path| is_source(path, endings))
}

fn is_source(path: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| path.ends_with(ending)) && !is_foreign(path, &[])
}

/// The first toolchain whose marker file is at the root, else the first whose sources are there.
/// A Makefile is often only a front for one of the others, so their sources outrank it.
pub fn detect(files: &Files) -> Option<&'static Toolchain> {
    let compiled = || sources(files, COMPILED_ENDINGS).count();
    // A C library may have a package.json only to be listed, or a requirements.txt for its documentation.
    let is_idle = |toolchain: &Toolchain| {
        !toolchain.endings.is_empty()
            && toolchain.sources(files).next().is_none()
            && !files.exists("tsconfig.json")
            && compiled() > 0
    };
    let marked = TOOLCHAINS.iter().filter(|toolchain| toolchain.is_marked(files));
    let marked = marked.clone().find(|toolchain| !is_idle(toolchain)).or(marked.clone().next());
    // The scripts of a C project's test framework do not make it a Python project.
    let all = LazyCell::new(|| Vec::from_iter(files.walk("", None).into_iter().flatten()));
    let own = |toolchain: &Toolchain| {
        all.iter().filter(|path| is_source(path, toolchain.endings)).collect::<Vec<_>>()
    };
    let by_tests = || {
        TOOLCHAINS.iter().find(|toolchain| {
            let own = own(toolchain);
            own.iter().any(|path| is_test_path(path)) && (marked.is_none() || own.len() >= compiled())
        })
    };
    let by_sources = || TOOLCHAINS.iter().find(|toolchain| !own(toolchain).is_empty());
    marked.filter(|toolchain| toolchain.name != "Make").or_else(by_tests).or(marked).or_else(by_sources)
}

/// For the project at the root of `files`.
pub(crate) fn own_checks(files: &Files, shell: &Shell) -> Vec<String> {
    detect(files).map(|toolchain| (toolchain.checks)(&Project { files, shell })).unwrap_or_default()
}

pub fn is_test_path(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.split('.').next().unwrap_or(name);
    folders.split('/').any(|folder| ["test", "tests", "__tests__", "testdata"].contains(&folder))
        || ["test", "tests", "conftest"].contains(&stem)
        || stem.starts_with("test_")
        || stem.ends_with("_test")
        || stem.ends_with("_unittest")
        || name.contains(".test.")
        || name.contains(".spec.")
}

fn rust_checks(project: &Project<'_>) -> Vec<String> {
    let is_workspace = project.text("Cargo.toml").contains("[workspace");
    vec![if is_workspace { "cargo test --workspace" } else { "cargo test" }.into()]
}

fn python_checks(project: &Project<'_>) -> Vec<String> {
    let tests = project.sources(&[".py"]).filter(|path| is_test_path(path));
    let mut tests = tests
        .map(|path| (project.text(&path), path))
        .filter(|(text, _)| text.contains("def test"))
        .peekable();
    let python = project.shell.python();
    if tests.peek().is_none() {
        return vec![format!("{python} {PYTHON_SYNTAX}")];
    }
    let wants_pytest = ["pytest.ini", "conftest.py"].iter().any(|name| project.files.exists(name))
        || project.text("pyproject.toml").contains("tool.pytest");
    let runner = match () {
        () if wants_pytest => None,
        () if project.text("manage.py").contains("django") => Some("manage.py test".to_owned()),
        () => unittest_call(project, tests),
    };
    let has_source_folder =
        project.files.is_dir("src") && !project.files.exists("src/__init__.py") && project.shell.is_posix();
    let search_path = match (has_source_folder, project.shell.leads_python()) {
        (true, true) => "PYTHONPATH=src:$PYTHONPATH ",
        (true, false) => "PYTHONPATH=src ",
        (false, _) => "",
    };
    vec![format!("{search_path}{python} {}", runner.as_deref().unwrap_or("-m pytest"))]
}

/// `None` unless one call of unittest runs all these tests, each of which is a text and its path.
fn unittest_call(project: &Project<'_>, tests: impl Iterator<Item = (String, String)>) -> Option<String> {
    let only_pytest_runs =
        |line: &str| line.starts_with("def test") || (line.starts_with("class Test") && !line.contains('('));
    let folder_of = |(text, path): (String, String)| {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let is_unittest = text.contains("TestCase") && !text.contains("pytest") && name.starts_with("test");
        (is_unittest && !text.lines().any(only_pytest_runs)).then(|| folder.to_owned())
    };
    let folders: BTreeSet<String> = tests.map(folder_of).collect::<Option<_>>()?;
    let is_discovered = |folder: &String| {
        folder.is_empty() || (!folder.contains('/') && project.files.exists(&format!("{folder}/__init__.py")))
    };
    if folders.iter().all(is_discovered) {
        return Some("-m unittest".to_owned());
    }
    let is_plain = |folder: &&String| folder.chars().all(|c| c.is_ascii_alphanumeric() || "_/".contains(c));
    let only = folders.first().filter(|_| folders.len() == 1).filter(is_plain)?;
    Some(format!("-m unittest discover -s {only}"))
}

/// Its default task may do anything, so only one that runs tests is called.
fn rake_checks(project: &Project<'_>) -> Vec<String> {
    let rules = project.text("Rakefile");
    let tasks = [("spec", ["RSpec", "task :spec"]), ("test", ["TestTask", "task :test"])];
    let task = tasks.into_iter().find(|(_, signs)| signs.iter().any(|sign| rules.contains(sign)));
    let bundler = if project.files.exists("Gemfile") { "bundle exec " } else { "" };
    task.map(|(task, _)| format!("{bundler}rake {task}")).into_iter().collect()
}

fn node_checks(project: &Project<'_>) -> Vec<String> {
    let manifest: serde_json::Value =
        serde_json::from_str(project.text("package.json").trim_start_matches('\u{feff}')).unwrap_or_default();
    let has_tests = project.sources(&[".js", ".mjs", ".cjs"]).any(|path| is_test_path(&path));
    let types = (project.files.exists("tsconfig.json")
        && project.files.root().join("node_modules/.bin/tsc").exists())
    .then_some("npx tsc --noEmit");
    let tests = match manifest["scripts"]["test"].as_str() {
        Some(script) if !script.contains(NPM_NO_TEST) => Some(by_own_manager(project)),
        _ if has_tests => Some("node --test"),
        _ => (types.is_none() && project.shell.is_posix()).then_some(NODE_SYNTAX),
    };
    let builds =
        |name: &str| manifest["scripts"][name].as_str().is_some_and(|script| script.contains("build"));
    let needs_build = manifest["scripts"]["build"].is_string()
        && !["pretest", "test"].into_iter().any(builds)
        && tests_read_output(project, manifest["main"].as_str().unwrap_or("index.js"));
    let build =
        if needs_build { by_own_manager(project).replace("test", "run build && ") } else { String::new() };
    types.map(str::to_owned).into_iter().chain(tests.map(|tests| build + tests)).collect()
}

/// Whether a test imports a file that git ignores. That is built from the sources, and is never delivered.
fn tests_read_output(project: &Project<'_>, main: &str) -> bool {
    let mut tests = project.sources(&[".js", ".mjs", ".cjs", ".ts"]).filter(|path| is_test_path(path));
    tests.any(|test| {
        let (text, folder) = (project.text(&test), test.rsplit_once('/').map_or(".", |(folder, _)| folder));
        let imports = text.lines().filter(|line| line.contains("require(") || line.contains("from "));
        let near = imports.flat_map(|line| line.split(['"', '\''])).filter(|name| name.starts_with('.'));
        near.flat_map(|name| divvy_task_model::normalise_path(&format!("{folder}/{name}/{main}")))
            .any(|path| is_ignored(project.files.root(), Path::new(&path)))
    })
}

/// npm cannot run the scripts of every project that another manager has installed.
fn by_own_manager(project: &Project<'_>) -> &'static str {
    let managers = [("pnpm-lock.yaml", "pnpm", "pnpm test"), ("yarn.lock", "yarn", "yarn test")];
    let is_own = |(lock, program, _): &(&str, &str, &str)| {
        project.files.exists(lock) && project.shell.find(program).is_some()
    };
    managers.into_iter().find(is_own).map_or("npm test", |(.., check)| check)
}

/// A debug build keeps the tests' assertions. Without CMake, a Makefile beside its list will do.
fn cmake_checks(project: &Project<'_>) -> Vec<String> {
    if project.shell.find("cmake").is_none() && project.files.exists("Makefile") {
        return make_checks(project);
    }
    let build = "cmake -B cmake-build -DCMAKE_BUILD_TYPE=Debug && cmake --build cmake-build";
    vec![format!("{build} && ctest --test-dir cmake-build")]
}

fn make_checks(project: &Project<'_>) -> Vec<String> {
    let rules = ["GNUmakefile", "makefile", "Makefile"].map(|name| project.text(name)).concat();
    let target = ["test", "check"].into_iter().find(|target| {
        rules
            .lines()
            .any(|line| line.split(':').next().map(str::trim_end) == Some(target) && line.contains(':'))
    });
    vec![target.map_or("make".into(), |target| format!("make {target}"))]
}
