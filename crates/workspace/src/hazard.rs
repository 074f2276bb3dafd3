//! Projects whose checks would run the workspace's code even in a mirror, or not run there at all.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Shell;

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
const LIST_SITES: &str =
    r#"-c "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\n')""#;

/// Why a mirror of this workspace cannot be trusted, if there is a reason.
pub async fn mirror_hazard(workspace: &Path, shell: &Shell) -> Option<String> {
    let root = dunce::canonicalize(workspace).ok()?;
    match reaching_out(&root).or_else(|| larger_project(&root)).or_else(|| linked_package(&root)) {
        Some(hazard) => Some(hazard),
        None => editable_install(&root, shell).await,
    }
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

fn reaching_out(root: &Path) -> Option<String> {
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

fn larger_project(root: &Path) -> Option<String> {
    PARENTS.iter().find_map(|(own, theirs, mark)| {
        let stands_alone = !root.join(own).exists() || text(&root.join(theirs)).contains(mark);
        let above = root
            .ancestors()
            .skip(1)
            .find(|folder| !stands_alone && text(&folder.join(theirs)).contains(mark))?;
        Some(format!("it is part of the project in {}", above.display()))
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn linked_package(root: &Path) -> Option<String> {
    let modules = root.join("node_modules");
    let is_scope =
        |path: &PathBuf| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"));
    let mut packages =
        entries(&modules).chain(entries(&modules).filter(is_scope).flat_map(|scope| entries(&scope)));
    let link = packages.find(|package| {
        package.is_symlink()
            && dunce::canonicalize(package)
                .is_ok_and(|real| real.starts_with(root) && !real.starts_with(&modules))
    });
    match link {
        Some(link) => {
            Some(format!("{} links to the workspace's code", link.strip_prefix(root).ok()?.display()))
        }
        None => root
            .join("pnpm-workspace.yaml")
            .exists()
            .then(|| "its pnpm packages link to each other".to_owned()),
    }
}

async fn editable_install(root: &Path, shell: &Shell) -> Option<String> {
    ["pyproject.toml", "setup.py", "setup.cfg"].iter().find(|name| root.join(name).exists())?;
    let python = shell.python();
    let listed =
        shell.scope(root).run(&format!("{python} {LIST_SITES}"), Duration::from_secs(20)).await.ok()?;
    let mut files = listed.text.lines().flat_map(|site| entries(&root.join(site.trim())));
    let pointer = files.find(|file| {
        let name = file.to_string_lossy();
        [".pth", ".egg-link", "_finder.py"].iter().any(|ending| name.ends_with(ending))
            && names_root(&text(file), root)
    })?;
    Some(format!("it is installed in editable mode ({})", pointer.file_name()?.display()))
}
