//! The questions that `divvy config` asks.

use divvy_llm_client::Endpoint;
use divvy_settings::{BUILTIN, Settings, discover, explained};

use crate::{Error, view};

const LISTED: usize = 30;

pub(super) async fn wizard(settings: &Settings) -> Result<(), Error> {
    let found = discover(settings).await;
    let mut choices: Vec<&str> = found.iter().map(|server| server.address.as_str()).collect();
    choices.push(BUILTIN);
    let labels = found.iter().map(|server| format!("{} at {}", server.label, server.address));
    list(labels.chain(["the built-in model, which needs no server".to_owned()]));
    let address =
        pick("Server (a number, or an address)", &choices, settings.base_url().unwrap_or(choices[0]))?;
    if address == BUILTIN {
        return save(settings, &[("model", BUILTIN), ("base-url", "")]);
    }
    let is_open = choices.contains(&address.as_str());
    let key = if is_open { String::new() } else { view::ask_secretly("Key (none keeps what is stored)")? };
    let endpoint = Endpoint::new(&address, Some(key.as_str()), settings.proxies()).map_err(explained)?;
    let names =
        endpoint.models().await.inspect_err(|error| view::note(&error.to_string())).unwrap_or_default();
    list(names.iter().take(LISTED).cloned());
    let choices: Vec<&str> = names.iter().map(String::as_str).collect();
    let model = pick("Model", &choices, endpoint.choose_model(&names).await.unwrap_or_default())?;
    let mut answers = vec![("base-url", address.as_str()), ("model", model.as_str())];
    answers.extend((!key.is_empty()).then_some(("api-key", key.as_str())));
    save(settings, &answers)
}

fn list(lines: impl Iterator<Item = String>) {
    (1..).zip(lines).for_each(|(number, line)| view::tell(&format!("{number:>3}  {}", view::clean(&line))));
}

/// A number picks a choice, nothing takes the default, and anything else is itself.
fn pick(question: &str, choices: &[&str], default: &str) -> Result<String, Error> {
    loop {
        let answer = view::ask(&format!("{question} [{}]", view::clean(default)))?;
        match answer.parse::<usize>().map(|number| choices.get(number.wrapping_sub(1))) {
            Ok(Some(choice)) => return Ok(choice.to_string()),
            Ok(None) => view::tell("There is no such number."),
            Err(_) => return Ok(if answer.is_empty() { default.to_owned() } else { answer }),
        }
    }
}

fn save(settings: &Settings, answers: &[(&str, &str)]) -> Result<(), Error> {
    settings.home.set(answers)?;
    view::print(&format!("Saved in {}. `divvy doctor` tries it out.", settings.home.config_file().display()));
    Ok(())
}
