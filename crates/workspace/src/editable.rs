//! Python packages that are installed in editable mode, where a mirror is seen at another path than the workspace.

use std::path::Path;
use std::time::Duration;

use crate::Shell;
use crate::hazard::{enclosing_project, reaching_out};

const SCRIPT: &str = include_str!("editable.py");
const MARK: &str = "divvy-found ";
const LIMIT: Duration = Duration::from_secs(20);
const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// Puts the mirror's folders on Python's path, and then sees where each package is imported from. Gives one that is still the old.
async fn lead_to(mirror: &Path, shell: &Shell) -> Option<String> {
    let mut walker = ignore::WalkBuilder::new(mirror);
    walker
        .max_depth(Some(4))
        .build()
        .flatten()
        .find(|entry| MANIFESTS.iter().any(|name| entry.file_name() == *name))?;
    let folders = ask(mirror, shell, "folders").await;
    let inside = folders
        .iter()
        .filter_map(|folder| Some(Path::new(folder).strip_prefix(shell.workspace()).ok()?.to_owned()));
    shell.layout.lock().editable = inside.collect();
    folders.first()?;
    let stray = ask(mirror, shell, "strays").await.pop()?;
    Some(format!("`{stray}` is installed in editable mode, and Python imports it from the workspace even so"))
}

async fn ask(mirror: &Path, shell: &Shell, question: &str) -> Vec<String> {
    let script = mirror.join(".divvy-editable.py");
    let workspace: String =
        shell.workspace().as_os_str().as_encoded_bytes().iter().map(|byte| format!("{byte:02x}")).collect();
    _ = std::fs::write(&script, SCRIPT);
    let output = shell
        .scope(mirror)
        .run(&format!("{} .divvy-editable.py {question} {workspace}", shell.python()), LIMIT)
        .await;
    _ = std::fs::remove_file(script);
    let text = output.map(|output| output.text).unwrap_or_default();
    text.lines().filter_map(|line| Some(line.strip_prefix(MARK)?.to_owned())).collect()
}

/// Readies the shell for the `mirror`. Says why that cannot be trusted all the same, if there is a reason.
pub async fn mirror_hazard(mirror: &Path, shell: &Shell) -> Option<String> {
    let root = Some(shell.workspace()).filter(|_| !shell.has_namespaces())?;
    let enclosing = || Some(format!("it is part of the project in {}", enclosing_project(root)?.display()));
    match reaching_out(root).or_else(enclosing) {
        Some(hazard) => Some(hazard),
        None => lead_to(mirror, shell).await,
    }
}
