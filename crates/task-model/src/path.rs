//! One spelling for each path in the workspace.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is outside the workspace; use a path relative to its root")]
pub struct PathError(pub String);

/// Resolves `.`, `..` and either kind of slash, by the text alone. The root is the empty string.
pub fn normalise_path(path: &str) -> Result<String, PathError> {
    let outside = || PathError(path.to_owned());
    let trimmed = path.trim();
    let has_drive =
        matches!(trimmed.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    if has_drive || trimmed.starts_with(['/', '\\']) || trimmed == "~" || trimmed.starts_with("~/") {
        return Err(outside());
    }
    let mut parts = Vec::new();
    for part in trimmed.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop().ok_or_else(outside)?,
            name => parts.push(name),
        }
    }
    Ok(parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::normalise_path;

    #[test]
    fn spellings_of_one_path_agree() {
        for path in ["src/a.py", "./src//a.py", "src\\a.py", " src/b/../a.py "] {
            assert_eq!(normalise_path(path).as_deref(), Ok("src/a.py"));
        }
    }

    #[test]
    fn paths_outside_are_refused() {
        for path in ["../a", "a/../../b", "/etc/passwd", "C:\\a", "~/a"] {
            assert!(normalise_path(path).is_err(), "{path}");
        }
    }
}
