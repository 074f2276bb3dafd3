//! What a secret looks like.

use std::path::Path;

use heck::ToSnakeCase;

const SHORTEST: usize = 8;
/// A name holds a secret if one of its words ends in one of these,
const WORDS: &[&str] =
    &["token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "apikey"];
/// or if its last word is one of these,
const LAST_WORDS: &[&str] = &["key", "pass", "pwd", "auth", "pat", "authorization", "extraheader"];
/// unless its last word says that it is about one.
const ABOUT: &[&str] = &[
    "file",
    "path",
    "dir",
    "url",
    "uri",
    "name",
    "type",
    "command",
    "helper",
    "provider",
    "limit",
    "length",
    "header",
    "field",
    "algorithm",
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
    let spaced = name.to_snake_case();
    let words: Vec<&str> =
        spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    words.last().is_some_and(|last| {
        let is_marked =
            LAST_WORDS.contains(last) && (words.len() > 1 || *last != "pwd") && !words.contains(&"public");
        !ABOUT.contains(last)
            && (is_marked || words.iter().any(|word| WORDS.iter().any(|own| word.ends_with(own))))
    })
}

/// A file whose purpose is to hold variables or a registry's settings. One that is only an example has no real values.
pub fn is_secrets_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_example = ["example", "sample", "template", "dist"]
        .iter()
        .any(|word| name.split(['.', '-', '_']).any(|own| own == *word));
    (name.starts_with(".env")
        || name.ends_with(".env")
        || [".npmrc", ".pypirc", ".netrc", ".dev.vars"].contains(&&*name))
        && !is_example
}

/// Each with its name, from lines such as `NAME=value`, `name: value` and `<name>value</name>`, and from addresses.
pub(crate) fn secrets_in(text: &str) -> Vec<(String, String)> {
    let (mut found, mut lines) = (Vec::new(), text.lines());
    while let Some(line) = lines.next() {
        let line =
            line.trim().trim_start_matches(['#', '\u{feff}']).trim_start().trim_start_matches("export ");
        let tagged =
            line.split('<').filter_map(|piece| piece.split_once('>')).filter(|_| line.starts_with('<'));
        let assigned =
            line.split_once('=').filter(|(name, _)| !name.contains(": ")).or(line.split_once(": "));
        let inner = assigned.into_iter().flat_map(|(_, value)| parameters(unquoted(value.trim())));
        for (name, value) in tagged.chain(assigned).chain(inner) {
            let (name, value) = (name.rsplit(':').next().unwrap_or(name).trim(), value.trim());
            if is_secret_name(name) && is_value(name, value) {
                let parts = [unquoted(value)].into_iter().chain(further_lines(value, lines.clone()));
                found.extend(parts.map(|part| (name.to_owned(), part.to_owned())));
            }
        }
        found.extend(passwords_in(line).map(|password| ("PASSWORD".to_owned(), password.to_owned())));
    }
    found.retain(|(_, value)| is_real_secret(value));
    found
}

/// It is no variable, placeholder or path, nor a word of the code such as `SORT_KEY=created_at`.
fn is_value(name: &str, written: &str) -> bool {
    let value = unquoted(written);
    let is_variable = value.strip_prefix('$').is_some_and(|rest| {
        !written.starts_with('\'') && (rest.starts_with(['{', '(']) || !rest.contains(char::is_lowercase))
    });
    let is_sure =
        WORDS.iter().chain(&["pass", "pwd", "api", "private"]).any(|word| name.to_lowercase().contains(word));
    let is_word = !is_sure && value.len() <= 20 && value.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    !(is_variable
        || is_word
        || value.starts_with('<')
        || value.starts_with("~/")
        || Path::new(value).exists())
}

/// Those of an address's query, or of a string such as `Server=db;Password=x`.
fn parameters(value: &str) -> impl Iterator<Item = (&str, &str)> {
    value
        .split(['?', '&', ';'])
        .filter_map(|part| part.split_once('='))
        .filter(|(name, _)| !name.contains([' ', '/']))
}

/// The rest of a value whose quote is closed on a later line.
fn further_lines<'a>(written: &str, lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let open = ['"', '\'']
        .into_iter()
        .find(|&quote| written.strip_prefix(quote).is_some_and(|rest| !rest.contains(quote)));
    let (Some(quote), mut rest) = (open, Vec::new()) else { return Vec::new() };
    for line in lines {
        rest.extend(line.split(quote).next().map(str::trim));
        if line.contains(quote) {
            return rest;
        }
    }
    Vec::new()
}

fn unquoted(value: &str) -> &str {
    let comment =
        |text: &str| [" #", "\t#"].iter().filter_map(|start| text.find(start)).min().unwrap_or(text.len());
    let quoted = ['"', '\''].into_iter().find_map(|quote| {
        let rest = value.strip_prefix(quote)?;
        let ends = rest.match_indices(quote).map(|(at, _)| at);
        let is_last = |at: &usize| {
            rest[at + 1..][..comment(&rest[at + 1..])].trim_matches([' ', '\t', ',', ';']).is_empty()
        };
        Some(&rest[..ends.clone().find(is_last).or(ends.max()).unwrap_or(rest.len())])
    });
    quoted.unwrap_or_else(|| value[..comment(value)].trim_end())
}

/// A long name before the `@` with no password is a token.
fn passwords_in(text: &str) -> impl Iterator<Item = &str> {
    let users = text
        .split("://")
        .skip(1)
        .filter_map(|rest| Some(rest.split(['/', ' ', '"']).next()?.rsplit_once('@')?.0));
    let passwords = users.filter_map(|user| match user.split_once(':') {
        Some((name, password)) => (name != password).then_some(password),
        None => (user.len() >= 30).then_some(user),
    });
    passwords.filter(|password| !password.starts_with('$'))
}

/// A local database's password opens nothing that commands could not reach anyway.
pub(crate) fn is_credential(name: &str, value: &str) -> bool {
    let is_local = ["@localhost", "@127.0.0.1", "@[::1]"].iter().any(|host| value.contains(host));
    let has_password = passwords_in(value).next().is_some()
        || parameters(value).any(|(name, value)| is_secret_name(name) && is_real_secret(value));
    // That one holds the name of a setting.
    let is_named = is_secret_name(name) && !name.starts_with("GIT_CONFIG_KEY_");
    (is_named && !value.is_empty()) || (!is_local && has_password)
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
            ("A_PASSWORD='$FAKE-1234'", "$FAKE-1234"),
            ("DBPASSWORD=~fake-1234\t# note", "~fake-1234"),
            ("A_TOKEN=\"fake-1234\" # the \"real\" one", "fake-1234"),
            ("A_PRIVATE_KEY=\"fake-1234\nfake-5678\"\nPLAIN=fake-9999", "fake-1234fake-5678"),
            ("URL=jdbc:mysql://db/app?user=me&password=fake-1234&ssl=1", "fake-1234"),
            ("LINK='Server=db;Password=fake-1234'", "fake-1234"),
            ("SORT_KEY=created_at", ""),
            ("URL=postgres://inventory:inventory@db/inventory", ""),
            ("A_TOKEN=$OTHER_TOKEN", ""),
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
