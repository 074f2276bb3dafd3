//! What a new file needs and ordinary code can write: imports, the list of modules, a manifest.

use crate::languages::NewFile;
use crate::{Language, outline, with_imports};

#[derive(Debug)]
#[non_exhaustive]
pub struct Wired {
    pub content: Vec<u8>,
    /// The path and the text of a manifest, for a project that has none there.
    pub manifest: Option<(&'static str, String)>,
}

/// `project` is the project's name as an identifier. `siblings` are the other sources of the file's folder and language.
pub fn wire(
    language: Language,
    path: &str,
    content: Vec<u8>,
    project: &str,
    siblings: &[(String, Vec<u8>)],
) -> Wired {
    let mut file = NewFile {
        outline: &|source| outline(language, source),
        path,
        content,
        project,
        siblings,
        importable: Vec::new(),
        manifest: None,
    };
    language.rules().wire(&mut file);
    Wired { content: with_imports(language, &file.content, file.importable), manifest: file.manifest }
}
