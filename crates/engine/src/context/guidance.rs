//! A project's own rules for agents.

use std::collections::BTreeSet;

use divvy_workspace::Files;

/// The first that exists in a folder holds its rules for agents.
pub const GUIDANCE_FILES: &[&str] = &["AGENTS.md", "CLAUDE.md"];
const PACKAGE_BYTES: usize = 3000;

/// `folder` is empty for the workspace, and otherwise ends in a slash.
pub(crate) fn guidance_in(folder: &str, files: &Files) -> Option<String> {
    GUIDANCE_FILES.iter().find_map(|name| files.read_text(&format!("{folder}{name}")).ok())
}

/// The rules of each folder below the root that holds one of the paths, under a heading.
pub(crate) fn package_guidance<'a>(
    paths: &'a [String],
    files: &'a Files,
) -> impl Iterator<Item = String> + 'a {
    let folders: BTreeSet<&str> =
        paths.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..=at])).collect();
    folders.into_iter().filter_map(|folder| {
        let rules = guidance_in(folder, files)?;
        Some(format!("\nRules for {folder}:\n{}\n", rules[..rules.floor_char_boundary(PACKAGE_BYTES)].trim()))
    })
}
