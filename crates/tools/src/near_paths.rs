//! Paths that a model gets almost right.

use std::cmp::Reverse;
use std::path::Path;

use divvy_workspace::Files;
use icu_normalizer::ComposingNormalizerBorrowed;

use crate::ToolContext;

const SEARCHED: usize = 20_000;

/// Models put spaces around digits and Latin words in Chinese, and cannot see which Unicode form a name has.
fn unspaced(name: &str) -> String {
    ComposingNormalizerBorrowed::new_nfkc().normalize(name).replace(char::is_whitespace, "")
}

fn names_in(files: &Files, folder: &str) -> Vec<String> {
    let entries = files.resolve(folder).ok().and_then(|folder| files.root().join(folder).read_dir().ok());
    entries.into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// The path, with each part that is not there replaced by the one name that differs only in spacing or Unicode form.
pub(crate) fn real_path(context: &ToolContext, path: &str) -> String {
    let files = context.files();
    // A goal may name a file by its whole path, which a mirror does not have.
    let inside = Path::new(path.trim()).strip_prefix(context.workspace()).map(Path::to_string_lossy);
    let path = inside.as_deref().unwrap_or(path);
    let Some(resolved) = files.resolve(path).ok().filter(|_| !files.exists(path)) else {
        return path.to_owned();
    };
    let mut real = String::new();
    for part in resolved.split('/') {
        let names = names_in(files, &real);
        let mut alike = names.iter().filter(|name| unspaced(name) == unspaced(part));
        real += match (alike.next(), alike.next()) {
            (Some(only), None) => only,
            _ => part,
        };
        real.push('/');
    }
    real.pop();
    real
}

fn letters(name: &str) -> String {
    unspaced(name).to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

/// A file in the same folder whose name differs only in case or punctuation.
pub(crate) fn twin(files: &Files, path: &str) -> Option<String> {
    let name = path.rsplit('/').next()?;
    let folder = path.strip_suffix(name)?;
    let twin =
        names_in(files, folder).into_iter().find(|other| other != name && letters(other) == letters(name))?;
    Some(format!("{folder}{twin}"))
}

/// The file or folder that is likeliest to be meant by a path that leads to none.
pub(crate) fn hint(files: &Files, path: &str) -> Option<String> {
    let name_of = |path: &str| letters(path.trim_end_matches('/').rsplit('/').next().unwrap_or_default());
    let name = name_of(path);
    let allowed = (name.chars().count() / 5).clamp(1, 3);
    let near = files.walk("", None).ok()?.take(SEARCHED).filter_map(|other| {
        let distance = strsim::osa_distance(&name_of(&other), &name);
        let shared_end =
            other.bytes().rev().zip(path.bytes().rev()).take_while(|(one, other)| one == other).count();
        (distance <= allowed)
            .then(|| ((strsim::osa_distance(&other, path) > allowed, distance, Reverse(shared_end)), other))
    });
    near.min().map(|(_, other)| other)
}
