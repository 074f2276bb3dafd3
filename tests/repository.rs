//! The repository's own rules.

use std::fs;
use std::path::Path;

use crate::harness::Project;

/// A crate uses only the rows below its own.
const LAYERS: &[&[&str]] = &[
    &["cli", "bench", "desktop"],
    &["serve"],
    &["settings"],
    &["engine"],
    &["agent", "repair"],
    &["tools", "verifier", "local-model"],
    &["workspace", "syntax", "llm-client"],
    &["task-model", "diagnostics"],
    &["testkit"],
];
const OUTSIDE_WORLD: &[&str] = &[
    "println!",
    "eprint",
    "env::var",
    "home_dir",
    "io::stdin",
    "io::stdout",
    " stdin()",
    " stdout()",
    "current_dir()",
];
const INPUT_AND_OUTPUT: &[&str] = &["std::fs", "std::net", "std::process", "tokio"];

fn top() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn layer(name: &str) -> usize {
    LAYERS.iter().position(|row| row.contains(&name)).unwrap_or_else(|| panic!("{name} has no layer"))
}

fn sources(folder: &Path) -> String {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .map(|path| if path.is_dir() { sources(&path) } else { fs::read_to_string(path).unwrap() })
        .collect()
}

#[test]
fn crates_keep_to_their_layers() {
    for package in ["apps", "crates"].into_iter().flat_map(|folder| fs::read_dir(top().join(folder)).unwrap())
    {
        let package = package.unwrap();
        let name = package.file_name().into_string().unwrap();
        let manifest = fs::read_to_string(package.path().join("Cargo.toml")).unwrap();
        for used in manifest.lines().filter_map(|line| line.strip_prefix("divvy-")?.split(['.', ' ']).next())
        {
            assert!(layer(used) > layer(&name), "{name} uses {used}");
        }
        let banned = match layer(&name) {
            _ if name == "testkit" => Vec::new(),
            row if row == layer("task-model") => [OUTSIDE_WORLD, INPUT_AND_OUTPUT].concat(),
            row if row >= layer("engine") => OUTSIDE_WORLD.to_vec(),
            _ => Vec::new(),
        };
        let code = sources(&package.path().join("src"));
        assert_eq!(banned.iter().find(|word| code.contains(**word)), None, "in {name}");
    }
}

/// `UPDATE_DOCS=1 cargo test` rewrites it.
#[test]
fn the_command_reference_is_the_help() {
    let project = Project::new(&[]);
    let help = |arguments: &[&str]| {
        format!(
            "```text\n$ divvy {}\n{}\n```\n",
            arguments.join(" "),
            project.divvy(arguments).out.trim_end()
        )
    };
    let (path, heading) = (top().join("docs/commands.md"), "## Help\n\n");
    let page = fs::read_to_string(&path).unwrap();
    let current = format!(
        "{}{heading}{}\n{}",
        page.split(heading).next().unwrap(),
        help(&["--help"]),
        help(&["plan", "--help"])
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), current);
}
