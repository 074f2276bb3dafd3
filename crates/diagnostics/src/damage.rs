//! Changes that leave a file unreadable to the programs that read it.

use serde::de::IgnoredAny;

/// Their readers take comments and trailing commas.
const LOOSE_JSON: &[&str] = &["tsconfig", "jsconfig", ".vscode/", "devcontainer", ".eslintrc"];

/// Why the text is not in the format that its name promises.
pub fn parse_error(path: &str, text: &str) -> Option<String> {
    let text = text.trim_start_matches('\u{feff}');
    let (format, error) = match path.rsplit_once('.')?.1.to_lowercase().as_str() {
        "json" if LOOSE_JSON.iter().any(|name| path.contains(name)) => return None,
        "json" | "ipynb" => ("JSON", serde_json::from_str::<IgnoredAny>(text).err()?.to_string()),
        "toml" => ("TOML", toml_edit::Document::parse(text).err()?.to_string()),
        "yaml" | "yml" => ("YAML", serde_saphyr::from_multiple::<IgnoredAny>(text).err()?.to_string()),
        _ => return None,
    };
    // The other lines quote the file, which may hold a secret.
    Some(format!("{path} is not valid {format}: {}", error.lines().next().unwrap_or_default()))
}

/// Why `added` cannot go into a file that is not in UTF-8.
pub fn foreign_text(path: &str, old: &[u8], added: &str) -> Option<String> {
    let known = str::from_utf8(old).is_err().then(|| String::from_utf8_lossy(old))?;
    let letter = added.chars().find(|&letter| !letter.is_ascii() && !known.contains(letter))?;
    Some(format!(
        "{path} is not in UTF-8, so `{letter}` would damage it; write only ASCII there, with escapes for the rest"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_that_its_format_refuses_is_an_error() {
        for (path, sound, broken) in [
            ("a.json", "\u{feff}{\"a\": 1}\r\n", "{\"a\": 1,}"),
            ("a.ipynb", "{\"cells\": []}", "{\"cells\": [}"),
            ("a.toml", "a = 1", "a = "),
            ("a.YML", "a: !Ref b\nc: &x [1]\nd: *x\n---\ne: 2", "a: [1\nb: 2"),
        ] {
            assert_eq!(parse_error(path, sound), None);
            assert!(parse_error(path, broken).is_some_and(|error| error.starts_with(path)), "{path}");
        }
        assert_eq!(parse_error("tsconfig.json", "{// strict\n}"), None);
    }
}
