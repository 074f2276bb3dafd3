//! The repository's own rules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::harness::Project;

/// A crate uses only the rows below its own.
const LAYERS: &[&[&str]] = &[
    &["cli", "bench", "desktop", "fetch"],
    &["serve"],
    &["settings"],
    &["engine"],
    &["methods"],
    &["agent"],
    &["tools"],
    &["analysis"],
    &["verifier", "local-model"],
    &["workspace", "syntax", "llm-client"],
    &["diagnostics"],
    &["task-model"],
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
            _ if name == "analysis" => {
                [OUTSIDE_WORLD, &["std::process", "tokio", "Processes", "Shell"]].concat()
            }
            row if row >= layer("engine") => OUTSIDE_WORLD.to_vec(),
            _ => Vec::new(),
        };
        let code = sources(&package.path().join("src"));
        assert_eq!(banned.iter().find(|word| code.contains(**word)), None, "in {name}");
    }
}

/// Each module of a crate down to this depth, with those that it names by `crate::` or `super::`.
fn imports(package: &str, depth: usize) -> BTreeMap<String, BTreeSet<String>> {
    let folder = top().join(package).join("src");
    let (mut codes, mut open) = (BTreeMap::new(), vec![(folder.clone(), Vec::new())]);
    while let Some((folder, above)) = open.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let module = [&above[..], &[path.file_stem().unwrap().to_str().unwrap().to_owned()]].concat();
            match path.is_dir() {
                true if module.len() < depth => open.push((path, module)),
                true => _ = codes.insert(module.join("::"), sources(&path).replace("super::", "")),
                false => {
                    let parent: String = above.iter().map(|name| format!("{name}::")).collect();
                    let code =
                        fs::read_to_string(path).unwrap().replace("super::", &format!("crate::{parent}"));
                    codes.insert(module.join("::"), code);
                }
            }
        }
    }
    let root: String = ["lib", "main"].into_iter().filter_map(|name| codes.remove(name)).collect();
    let words = |text: &str| -> Vec<String> {
        let all = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        all.filter(|word| !word.is_empty()).map(str::to_owned).collect()
    };
    // A name that the root re-exports stands for its module.
    let exports: Vec<Vec<String>> =
        root.split(';').filter_map(|part| part.split("pub use").nth(1)).map(words).collect();
    let uses = |code: &str, module: &str| {
        let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
        let (code, module) = (lines.collect::<String>(), words(module));
        code.split("crate::")
            .skip(1)
            .map(|path| words(path.split([';', '(', '>']).next().unwrap()))
            .filter(|path| !path.is_empty())
            .any(|path| {
                let mut own = exports.iter().filter(|export| export.starts_with(&module));
                let is_exported =
                    |export: &Vec<String>| path.iter().any(|word| export[module.len()..].contains(word));
                let names_module = module.iter().all(|part| path.contains(part))
                    && (path[0] == module[0]
                        || module.len() == 1 && !codes.keys().any(|known| words(known)[0] == path[0]));
                names_module
                    || (!codes.keys().any(|known| words(known)[0] == path[0]) && own.any(is_exported))
            })
    };
    let edges = |(name, code): (&String, &String)| {
        (name.clone(), codes.keys().filter(|other| *other != name && uses(code, other)).cloned().collect())
    };
    codes.iter().map(edges).collect()
}

/// What is left once the modules that use none of the rest, or that none of them uses, are taken away again and again.
fn circle(mut imports: BTreeMap<String, BTreeSet<String>>) -> BTreeMap<String, BTreeSet<String>> {
    while let Some(lowest) = imports
        .keys()
        .find(|name| imports[*name].is_empty() || imports.values().all(|used| !used.contains(*name)))
        .cloned()
    {
        imports.remove(&lowest);
        imports.values_mut().for_each(|used| _ = used.remove(&lowest));
    }
    imports
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let packages =
        ["apps", "crates"].into_iter().flat_map(|folder| fs::read_dir(top().join(folder)).unwrap());
    let packages = packages.map(|package| (package.unwrap().path().display().to_string(), 1));
    let circles = packages
        .chain([("crates/engine".to_owned(), 2)])
        .map(|(name, depth)| (circle(imports(&name, depth)), name));
    assert_eq!(Vec::from_iter(circles.filter(|(circle, _)| !circle.is_empty())), []);
    let mut tools = imports("crates/tools", 1);
    assert!(tools["tool"].contains("context"));
    tools.get_mut("context").unwrap().insert("tool".into());
    assert!(circle(tools).contains_key("tool"));
}

#[test]
fn only_the_top_of_the_engine_sees_the_whole_run() {
    let imports = imports("crates/engine", 1);
    let users: Vec<_> =
        imports.iter().filter(|(_, used)| used.contains("run")).map(|(name, _)| name).collect();
    assert_eq!(users, ["chat", "session"]);
}

#[test]
fn the_engine_names_no_method() {
    assert!(!sources(&top().join("crates/engine/src")).contains("Method::"));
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
