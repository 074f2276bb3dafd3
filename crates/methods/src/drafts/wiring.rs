//! Giving a new file its imports, and a new project its manifest.

use divvy_analysis::file_name;
use divvy_syntax::Language;
use divvy_verifier::is_test_path;

use crate::attempt::{Flow, Project};

const MAX_SIBLINGS: usize = 40;

/// The new file's content, wired to the files beside it.
pub(super) fn wire(
    Project { files, workspace, .. }: &Project<'_>,
    path: &str,
    content: Vec<u8>,
) -> Flow<Vec<u8>> {
    let Some(language) = Language::of(path) else { return Ok(content) };
    let beside = files.walk(path.strip_suffix(file_name(path)).unwrap_or_default(), Some(1));
    let siblings: Vec<(String, Vec<u8>)> = (beside.into_iter().flatten())
        .filter(|other| other != path && Language::of(other) == Some(language) && !is_test_path(other))
        .take(MAX_SIBLINGS)
        .map(|other| (other.clone(), files.read(&other).unwrap_or_default()))
        .collect();
    let folder = workspace.file_name().unwrap_or_default().to_string_lossy();
    let name = folder.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let name = if name.starts_with(char::is_alphabetic) { name } else { format!("app{name}") };
    let wired = divvy_syntax::wire(language, path, content, &name, &siblings);
    if let Some((manifest, text)) = wired.manifest.filter(|(manifest, _)| !files.exists(manifest)) {
        files.write(manifest, text.as_bytes())?;
    }
    Ok(wired.content)
}
