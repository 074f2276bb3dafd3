//! Files that nobody in the project has written: lock files, vendored code and generated code.

const FOLDERS: &[&str] =
    &["vendor", "vendored", "_vendor", "third_party", "thirdparty", "3rdparty", "node_modules", "dist"];
const NAMES: &[&str] = &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum"];
const ENDINGS: &[&str] = &[".lock", ".min.js", ".min.css", ".map", "_pb2.py", ".pb.go", ".pb.cc", ".pb.h"];
/// In the first lines, in lower case.
const MARKS: &[&str] = &["@generated", "do not edit", "auto-generated", "automatically generated"];
const HEAD_BYTES: usize = 400;

/// By its path, and by its start if `content` is not empty.
pub fn is_foreign(path: &str, content: &[u8]) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let head = String::from_utf8_lossy(&content[..content.len().min(HEAD_BYTES)]).to_lowercase();
    folders.split('/').any(|folder| FOLDERS.contains(&folder))
        || NAMES.contains(&name)
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || MARKS.iter().any(|mark| head.contains(mark))
}
