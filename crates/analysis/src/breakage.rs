//! Damage that no test need show, in the languages that are not compiled before they run.

use std::collections::HashSet;

use divvy_diagnostics::Revision;
use divvy_syntax::{Kind, Language, syntax_error};
use divvy_workspace::Files;

use crate::goal::{mentions, stem};
use crate::index::Index;

fn interpreted(revisions: &[Revision]) -> impl Iterator<Item = (Language, &Revision)> {
    let sources = revisions.iter().filter_map(|revision| Some((Language::of(&revision.path)?, revision)));
    sources.filter(|(language, revision)| !language.conventions().is_linked && !revision.old.is_empty())
}

/// A file that the grammar could not read before may use syntax that is newer than it.
pub fn broken_syntax(revisions: &[Revision]) -> Option<String> {
    interpreted(revisions).find_map(|(language, Revision { path, old, new, added, .. })| {
        // The grammar may blame a line far above the change.
        let line = syntax_error(language, new.as_bytes())?.max(added.first().map_or(0, |(line, _)| *line));
        syntax_error(language, old.as_bytes()).is_none().then(|| format!("{path}:{line} has a syntax error"))
    })
}

/// A definition that is gone from its file, though another source still imports it from there.
pub fn vanished_name(revisions: &[Revision], files: &Files, index: &Index) -> Option<String> {
    let kept = interpreted(revisions).filter(|(_, Revision { new, .. })| {
        // Such a file may now get the name from elsewhere. One that is deleted may have become a folder.
        !new.is_empty() && !new.contains("import *") && !new.contains("export *")
    });
    kept.into_iter().find_map(|(language, Revision { path, old, new, .. })| {
        let [before, after] = [old, new].map(|text| index.outline(language, text.as_bytes()));
        let still_defined: HashSet<&String> = after.iter().map(|item| &item.name).collect();
        let mut gone = before
            .iter()
            .filter(|item| !still_defined.contains(&item.name))
            .filter(|item| item.is_top_level() && item.kind != Kind::Import && !mentions(new, &item.name));
        gone.find_map(|item| {
            let (name, module, sources) = (&item.name, stem(path), index.sources(files));
            let imports_it = |other: &str| {
                let (Some(language), Ok(text)) = (Language::of(other), files.read(other)) else {
                    return false;
                };
                let imports = index.outline(language, &text);
                let mut imports =
                    imports.iter().filter(|item| item.kind == Kind::Import).map(|item| item.text(&text));
                imports.any(|import| mentions(&import, module) && mentions(&import, name))
            };
            let holders = || sources.iter().filter(|source| source.holds(name) && source.path != *path);
            let has_namesake = holders().any(|source| stem(&source.path) == module);
            let user = holders().find(|source| !has_namesake && imports_it(&source.path))?;
            Some(format!("`{name}` is gone from {path}, but {} imports it", user.path))
        })
    })
}
