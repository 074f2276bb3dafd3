//! Finding the secrets that the user's variables and files hold.

use std::path::Path;

use crate::Shell;
use crate::dependencies::Family;
use crate::sandbox::settings_files;
use crate::scan::{Role, role_of_folder};

const SHORTEST: usize = 8;
/// How far below the workspace's root files of variables are looked for.
const DEPTH: usize = 4;
const MAX_BYTES: u64 = 256 << 10;
/// A name holds a secret if one of its words is one of these,
const WORDS: &[&str] = &[
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "credential",
    "credentials",
    "apikey",
    "pgpassword",
];
/// or if it ends in one of these,
const LAST_WORDS: &[&str] = &["key", "pass", "pwd", "auth", "pat", "authorization", "extraheader"];
/// unless its last word says that it is about one.
const ABOUT: &[&str] = &[
    "file", "path", "dir", "url", "uri", "name", "type", "command", "helper", "provider", "limit", "length",
];
/// Local services are given these, and code is full of them.
const ORDINARY: &[&str] = &[
    "password",
    "postgres",
    "postgresql",
    "changeme",
    "localhost",
    "development",
    "production",
    "disabled",
    "required",
    "lm-studio",
    "lmstudio",
    "llama-cpp",
    "llama.cpp",
    "not-needed",
    "sk-no-key-required",
    "no-key-required",
    "placeholder",
];

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Secret {
    pub name: String,
    pub value: String,
    /// A file of the workspace holds it, so commands can read it there.
    pub is_in_workspace: bool,
}

/// Whether a value that was given as a key is one. Local servers are given words such as `ollama`.
pub fn is_real_secret(value: &str) -> bool {
    value.len() >= SHORTEST && !ORDINARY.contains(&&*value.to_lowercase())
}

pub(crate) fn is_secret_name(name: &str) -> bool {
    let spaced = name.chars().zip(" ".chars().chain(name.chars())).flat_map(|(letter, before)| {
        (letter.is_uppercase() && before.is_lowercase())
            .then_some('_')
            .into_iter()
            .chain(letter.to_lowercase())
    });
    let spaced: String = spaced.collect();
    let words: Vec<&str> =
        spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    words.last().is_some_and(|last| {
        let is_marked =
            LAST_WORDS.contains(last) && (words.len() > 1 || *last != "pwd") && !words.contains(&"public");
        !ABOUT.contains(last) && (is_marked || words.iter().any(|word| WORDS.contains(word)))
    })
}

/// A file whose purpose is to hold variables or a registry's settings. One that is only an example has no real values.
pub fn is_secrets_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_example = ["example", "sample", "template", "dist"].iter().any(|word| name.contains(word));
    (name.starts_with(".env")
        || name.ends_with(".env")
        || [".npmrc", ".pypirc", ".netrc", ".dev.vars"].contains(&&*name))
        && !is_example
}

/// Each with its name, from lines such as `NAME=value`, `name: value` and `<name>value</name>`, and from addresses.
pub(crate) fn secrets_in(text: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for line in text.lines().map(|line| {
        line.trim().trim_start_matches(['#', '\u{feff}']).trim_start().trim_start_matches("export ")
    }) {
        let tagged =
            line.split('<').filter_map(|piece| piece.split_once('>')).filter(|_| line.starts_with('<'));
        let assigned =
            line.split_once('=').filter(|(name, _)| !name.contains(": ")).or(line.split_once(": "));
        for (name, value) in tagged.chain(assigned) {
            let (name, value) = (name.rsplit(':').next().unwrap_or(name).trim(), unquoted(value.trim()));
            let is_value = !value.starts_with(['$', '<', '~']) && !Path::new(value).exists();
            found.extend((is_secret_name(name) && is_value).then(|| (name.to_owned(), value.to_owned())));
        }
        found.extend(passwords_in(line).map(|password| ("PASSWORD".to_owned(), password.to_owned())));
    }
    found.retain(|(_, value)| is_real_secret(value));
    found
}

fn unquoted(value: &str) -> &str {
    let quoted =
        ['"', '\''].into_iter().find_map(|quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0));
    quoted.unwrap_or_else(|| value.split(" #").next().unwrap_or(value).trim_end())
}

/// A long name before the `@` with no password is a token.
fn passwords_in(text: &str) -> impl Iterator<Item = &str> {
    let users = text
        .split("://")
        .skip(1)
        .filter_map(|rest| Some(rest.split(['/', ' ', '"']).next()?.rsplit_once('@')?.0));
    let passwords = users.filter_map(|user| {
        user.split_once(':').map(|(_, password)| password).or((user.len() >= 30).then_some(user))
    });
    passwords.filter(|password| !password.starts_with('$'))
}

/// A local database's password opens nothing that commands could not reach anyway.
pub(crate) fn is_credential(name: &str, value: &str) -> bool {
    let is_local = ["@localhost", "@127.0.0.1", "@[::1]"].iter().any(|host| value.contains(host));
    (is_secret_name(name) && !value.is_empty()) || (!is_local && passwords_in(value).next().is_some())
}

/// Whether these installers need the variable for their registry.
pub(crate) fn is_registrys(name: &str, family: Family, shell: &Shell) -> bool {
    let starts: &[&str] = match family {
        Family::Node => &["NPM_", "NODE_AUTH_", "YARN_", "PNPM_", "BUN_"],
        Family::Python => &["PIP_", "UV_", "POETRY_", "PDM_"],
    };
    let own = [".npmrc", ".yarnrc.yml"]
        .map(|name| std::fs::read_to_string(shell.workspace().join(name)).unwrap_or_default());
    let texts = settings_files(shell).chain(own.map(|text| (text, Some(Family::Node))));
    starts.iter().any(|start| name.to_uppercase().starts_with(start))
        || texts
            .filter(|(_, own)| *own == Some(family))
            .any(|(text, _)| text.contains(&format!("${{{name}}}")))
}

/// Those in the shell's variables, in its tools' settings, and in the workspace's files of variables.
pub fn known_secrets(shell: &Shell) -> Vec<Secret> {
    let mut walker = ignore::WalkBuilder::new(shell.workspace());
    walker.standard_filters(false).max_depth(Some(DEPTH)).max_filesize(Some(MAX_BYTES));
    walker.filter_entry(|entry| match entry.file_type().is_some_and(|kind| kind.is_dir()) {
        true => role_of_folder(entry.path()) == Role::Source,
        false => is_secrets_file(&entry.file_name().to_string_lossy()) && entry.path().is_file(),
    });
    let files = walker
        .build()
        .flatten()
        .filter(|entry| entry.path().is_file())
        .flat_map(|entry| std::fs::read(entry.path()));
    let inside = files.map(|bytes| (String::from_utf8_lossy(&crate::as_utf8(bytes)).into_owned(), true));
    let variables = shell.all_variables().map(|(name, value)| format!("{name}=\"{value}\""));
    let outside = variables.chain(settings_files(shell).map(|(text, _)| text)).map(|text| (text, false));
    let secrets = |(text, is_in_workspace): (String, bool)| {
        secrets_in(&text).into_iter().map(move |(name, value)| Secret { name, value, is_in_workspace })
    };
    inside.chain(outside).flat_map(secrets).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_a_long_value_under_a_telling_name_or_in_an_address() {
        for (line, expected) in [
            ("export DB_PASSWORD='two words' # note", "two words"),
            ("\u{feff}stripeSecretKey = fake-1234 # note", "fake-1234"),
            ("//npm.example/:_authToken=fake-1234", "fake-1234"),
            ("  npmAuthToken: \"fake-1234=\"", "fake-1234="),
            ("<id>a</id><password>fake-1234</password>", "fake-1234"),
            ("DATABASE_URL=postgres://me:fake-1234@db/app", "fake-1234"),
            ("# OLD_TOKEN=fake-1234", "fake-1234"),
            ("DB_PASSWORD=postgres", ""),
            ("TOKEN=short", ""),
            ("MAX_TOKENS=100000000", ""),
            ("TOKEN_URL=https://login.example", ""),
            ("API_KEY=<your key here>", ""),
            ("_authToken=${NPM_TOKEN}", ""),
            ("PWD=/no/such/folder", ""),
        ] {
            assert_eq!(
                String::from_iter(secrets_in(line).into_iter().map(|(_, value)| value)),
                expected,
                "{line}"
            );
        }
    }
}
