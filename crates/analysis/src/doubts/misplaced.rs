//! Changes that the tests see, made in a place that is not the project's source.

use divvy_diagnostics::Revision;
use divvy_workspace::is_foreign;

use super::PassingWork;
use crate::goal::stem;

/// Where code is found by its name, a file nearer to the root is found first.
pub(super) fn shadowing_file(work: &PassingWork<'_>) -> Option<String> {
    let mut new_files = work.sources().filter(|(language, revision)| {
        !language.conventions().is_linked && revision.old.is_empty() && !revision.new.is_empty()
    });
    new_files.find_map(|(language, Revision { path, new, .. })| {
        let items = work.index.outline(language, new.as_bytes());
        let is_original = |source: &crate::Indexed| {
            source.path.ends_with(&format!("/{path}"))
                && work.revisions.iter().all(|revision| revision.path != source.path)
                && items
                    .iter()
                    .any(|item| item.is_top_level() && item.name != "main" && source.may_define(&item.name))
        };
        let original = work.index.sources(work.files).into_iter().find(is_original).map(|source| source.path);
        let module = stem(path.split('/').next()?);
        let is_root_module = [format!("{module}.py"), format!("{module}/__init__.py")].contains(path);
        let dependency =
            (is_root_module && is_required(work, module)).then(|| format!("the package {module}"));
        Some(format!("the new {path} may take the place of {}", original.or(dependency)?))
    })
}

fn is_required(work: &PassingWork<'_>, package: &str) -> bool {
    let text = |path| work.files.read_text(path).unwrap_or_default().to_lowercase();
    let is_it = |line: &str| line.split(['=', '<', '>', '~', '[', ' ']).next() == Some(package);
    let versions = ["==", ">=", "~="].map(|sign| format!("\"{package}{sign}"));
    text("requirements.txt").lines().any(is_it)
        || versions.iter().any(|own| text("pyproject.toml").contains(own))
}

/// With a change to a source beside it, it may have been built from that.
pub(super) fn edited_output(work: &PassingWork<'_>) -> Option<String> {
    let is_output = |revision: &Revision| is_foreign(&revision.path, revision.old.as_bytes());
    let edited = work.revisions.iter().filter(|revision| !divvy_verifier::is_test_path(&revision.path));
    let (_, first) = work.sources().find(|(_, revision)| !revision.old.is_empty())?;
    edited
        .into_iter()
        .all(is_output)
        .then(|| format!("{} is built or copied from elsewhere, so this edit will be lost", first.path))
}
