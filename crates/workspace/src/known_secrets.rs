//! Finding the secrets that the user's variables and files hold.

use crate::credentials::{Secret, is_secrets_file, secrets_in};
use crate::dependencies::Family;
use crate::environment::Environment;
use crate::sandbox::settings_files;
use crate::scan::{Role, role_of_folder};

const MAX_BYTES: u64 = 256 << 10;

/// Whether these installers need the variable for their registry.
pub(crate) fn is_registrys(name: &str, family: Family, environment: &Environment) -> bool {
    let starts: &[&str] = match family {
        Family::Node => &["NPM_", "NODE_AUTH_", "YARN_", "PNPM_", "BUN_"],
        Family::Python => &["PIP_", "UV_", "POETRY_", "PDM_"],
    };
    let own = [".npmrc", ".yarnrc.yml"]
        .map(|name| std::fs::read_to_string(environment.workspace().join(name)).unwrap_or_default());
    let texts = settings_files(environment).chain(own.map(|text| (text, Some(Family::Node))));
    starts.iter().any(|start| name.to_uppercase().starts_with(start))
        || texts
            .filter(|(_, own)| *own == Some(family))
            .any(|(text, _)| text.contains(&format!("${{{name}}}")))
}

/// Those in the variables, in the tools' settings, and in the workspace's files of variables.
pub fn known_secrets(environment: &Environment) -> Vec<Secret> {
    let mut walker = ignore::WalkBuilder::new(environment.workspace());
    walker.standard_filters(false).max_filesize(Some(MAX_BYTES));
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
    let variables = environment.all_variables().map(|(name, value)| format!("{name}='{value}'"));
    let outside =
        variables.chain(settings_files(environment).map(|(text, _)| text)).map(|text| (text, false));
    let secrets = |(text, is_in_workspace): (String, bool)| {
        secrets_in(&text).into_iter().map(move |(name, value)| Secret { name, value, is_in_workspace })
    };
    inside.chain(outside).flat_map(secrets).collect()
}
