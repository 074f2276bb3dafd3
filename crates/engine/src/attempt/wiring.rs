//! What a new file needs and ordinary code can write: imports, the list of modules, a manifest.

use divvy_syntax::{Kind, Language, outline, with_imports};
use divvy_verifier::is_test_path;
use divvy_workspace::Files;

use crate::code_map::{file_name, mentions, stem};
use crate::error::Flow;
use crate::run::Run;

const MAX_SIBLINGS: usize = 40;
const CRATE_ROOTS: [&str; 2] = ["src/lib.rs", "src/main.rs"];

/// The new file's content, wired to the files beside it.
pub(super) fn wire(run: &Run, files: &Files, path: &str, content: Vec<u8>) -> Flow<Vec<u8>> {
    let Some(language) = Language::of(path) else { return Ok(content) };
    let folder = path.strip_suffix(file_name(path)).unwrap_or_default();
    let siblings = files
        .walk(folder, Some(1))
        .into_iter()
        .flatten()
        .filter(|other| other != path && Language::of(other) == Some(language) && !is_test_path(other));
    let siblings: Vec<String> = siblings.take(MAX_SIBLINGS).collect();
    let name = run
        .workspace
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let name = if name.starts_with(char::is_alphabetic) { name } else { format!("app{name}") };
    let provide = |manifest: &str, text: String| match files.exists(manifest) {
        true => Ok(()),
        false => files.write(manifest, text.as_bytes()).map_err(std::io::Error::other),
    };
    let mut offered = Vec::new();
    match language {
        Language::Python if folder.is_empty() => {
            offered.extend(siblings.iter().flat_map(|sibling| python_names(files, sibling)))
        }
        Language::Go if folder.is_empty() => provide("go.mod", format!("module {name}\n\ngo 1.18\n"))?,
        Language::Rust
            if CRATE_ROOTS.contains(&path) && !CRATE_ROOTS.iter().any(|root| files.exists(root)) =>
        {
            provide(
                "Cargo.toml",
                format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"),
            )?;
            let (code, visibility) =
                (String::from_utf8_lossy(&content), if path == CRATE_ROOTS[0] { "pub " } else { "" });
            let unlisted = siblings
                .iter()
                .map(|sibling| format!("mod {}", stem(sibling)))
                .filter(|module| !mentions(&code, module));
            let list: String = unlisted.map(|module| format!("\n{visibility}{module};\n")).collect();
            return Ok(with_imports(language, &[&content, list.as_bytes()].concat(), offered));
        }
        _ => {}
    }
    Ok(with_imports(language, &content, offered))
}

/// A module and its functions and classes, each with the statement that imports it.
fn python_names(files: &Files, path: &str) -> Vec<(String, String)> {
    let (module, items) = (stem(path), outline(Language::Python, &files.read(path).unwrap_or_default()));
    let names = items
        .into_iter()
        .filter(|item| item.owner.is_none() && matches!(item.kind, Kind::Function | Kind::Container));
    let members = names.map(|item| (item.name.clone(), format!("from {module} import {}", item.name)));
    members.chain([(module.to_owned(), format!("import {module}"))]).collect()
}
