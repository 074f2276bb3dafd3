//! `config` and `trust`.

use divvy_settings::{Home, Settings};
use serde_json::{Value, json};

use super::{Invocation, wizard};
use crate::{Error, view};

pub(super) async fn config(invocation: &Invocation<'_>) -> Result<u8, Error> {
    // These two must work while the file is broken.
    let home = Home::of_user()?;
    if invocation.matches.get_flag("path") {
        view::print(&home.config_file().to_string_lossy());
    } else if let Some(assignments) = invocation.matches.get_many::<String>("set") {
        let pairs: Option<Vec<_>> = assignments.map(|assignment| assignment.split_once('=')).collect();
        home.set(&pairs.ok_or_else(|| Error::new("a --set has no `=`", "write it as --set KEY=VALUE"))?)?;
        view::note(&format!("saved in {}", home.config_file().display()));
    } else if invocation.matches.get_flag("show") {
        show(&invocation.settings()?);
    } else {
        wizard::wizard(&invocation.settings()?).await?;
    }
    Ok(0)
}

fn show(settings: &Settings) {
    for (name, value, source) in settings.shown() {
        let source = source.map(ToString::to_string);
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        match value {
            _ if settings.json() => view::print_json(&json!({"key": name, "value": value, "source": source})),
            Value::Null => view::print(&format!("{name:<17} (not set)")),
            _ => view::print(&format!(
                "{name:<17} {:<24} ({})",
                view::clean(&text),
                source.unwrap_or_default()
            )),
        }
    }
}

pub(super) fn trust(invocation: &Invocation<'_>) -> Result<u8, Error> {
    let (settings, trusted) = (invocation.resolve(&Value::Null)?, !invocation.matches.get_flag("revoke"));
    for folder in settings.project_folders()? {
        settings.home.trust(&folder, trusted)?;
        let verdict = if trusted { "now choose servers and commands" } else { "can now only tighten limits" };
        view::print(&format!("The divvy.toml and .env in {} {verdict}.", folder.display()));
    }
    Ok(0)
}
