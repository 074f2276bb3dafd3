//! Projects that reach beyond their folder, which matters most where a mirror is seen at another path.

use std::fs;
use std::path::{Path, PathBuf};

const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "go.mod",
    "go.work",
    "package.json",
    "tsconfig.json",
    "pyproject.toml",
    "Makefile",
    "conftest.py",
];
/// A manifest of the workspace, and what in a folder above it shows a larger project: a file, and a text in it.
const PARENTS: &[(&str, &str, &str)] = &[
    ("Cargo.toml", "Cargo.toml", "[workspace"),
    ("go.mod", "go.work", "use"),
    ("package.json", "package.json", "\"workspaces\""),
    ("package.json", "pnpm-workspace.yaml", "packages"),
];

/// What the manifests name above the workspace.
pub(crate) fn paths_outside(root: &Path) -> Vec<PathBuf> {
    let texts: Vec<String> = MANIFESTS.iter().map(|name| text(&root.join(name))).collect();
    let words = texts.iter().flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"':=".contains(c)));
    words
        .filter(|word| word.starts_with("../"))
        .flat_map(|word| dunce::canonicalize(root.join(word)))
        .collect()
}

fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

fn names_root(text: &str, root: &Path) -> bool {
    let root = root.to_string_lossy();
    text.match_indices(&*root).any(|(at, _)| {
        let in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        !text[..at].ends_with(in_name) && !text[at + root.len()..].starts_with(in_name)
    })
}

pub(crate) fn reaching_out(root: &Path) -> Option<String> {
    MANIFESTS.iter().find_map(|name| {
        let text = text(&root.join(name));
        let leads_up =
            text.match_indices("../").any(|(at, _)| text[..at].ends_with(['"', '\'', ' ', ':', '=', '\t']));
        let what = if names_root(&text, root) {
            "the workspace's absolute path"
        } else {
            leads_up.then_some("a path above the workspace")?
        };
        Some(format!("{name} names {what}"))
    })
}

pub(crate) fn enclosing_project(root: &Path) -> Option<PathBuf> {
    PARENTS.iter().find_map(|(own, theirs, mark)| {
        let stands_alone = !root.join(own).exists() || text(&root.join(theirs)).contains(mark);
        let above = root
            .ancestors()
            .skip(1)
            .find(|folder| !stands_alone && text(&folder.join(theirs)).contains(mark))?;
        Some(above.to_owned())
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether `node_modules` links to the workspace's own code.
pub(crate) fn has_linked_packages(root: &Path) -> bool {
    let modules = root.join("node_modules");
    let is_scope =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
    let mut packages =
        entries(&modules).chain(entries(&modules).filter(is_scope).flat_map(|scope| entries(&scope)));
    let is_own = |real: PathBuf| real.starts_with(root) && !real.starts_with(&modules);
    root.join("pnpm-workspace.yaml").exists()
        || packages.any(|package| package.is_symlink() && dunce::canonicalize(package).is_ok_and(is_own))
}
