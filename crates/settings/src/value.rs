//! A setting's text, checked and turned into its value.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use divvy_engine::{EngineError, Price};
use serde_json::{Value, json};

use crate::keys::{Key, Kind};
use crate::typed_file::read_text;

/// Far past any real run, and far from overflowing a clock.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);

/// `folder` is what a relative path is relative to. A list's text is one item.
pub(crate) fn parse(key: &Key, text: &str, folder: &Path) -> Result<Value, EngineError> {
    let (text, lower) = (text.trim(), text.trim().to_lowercase());
    let shown: String = text.chars().take(60).collect();
    let wrong = |wanted: &str| {
        EngineError::new(format!("`{shown}` is no value for {}", key.name), format!("give {wanted}"))
    };
    match key.kind {
        Kind::Text(_) | Kind::List(_) if text.is_empty() => Err(wrong("some text, or leave it out")),
        Kind::Text("DIR" | "FILE") => {
            Ok(json!(folder.join(text).components().collect::<std::path::PathBuf>().to_string_lossy()))
        }
        Kind::Text(_) | Kind::Secret => Ok(json!(text)),
        Kind::List("DIR") => Ok(json!([folder.join(text).to_string_lossy()])),
        Kind::List("RULE") => divvy_engine::rule_allows(text).map(|_| json!([text])),
        Kind::List(_) => Ok(json!([text])),
        Kind::Switch => switch(&lower).map(Value::Bool).ok_or_else(|| wrong("on or off")),
        Kind::Choice(choices) => {
            let word = switch(&lower).map_or(lower.as_str(), |on| if on { "on" } else { "off" });
            choices
                .contains(&word)
                .then(|| json!(word))
                .ok_or_else(|| wrong(&format!("one of {}", choices.join(", "))))
        }
        Kind::Count(least) => {
            let count = text.replace('_', "").parse::<u64>().ok().filter(|&count| count >= least);
            count.map(Value::from).ok_or_else(|| wrong(&format!("a whole number, {least} or more")))
        }
        Kind::Number => {
            let number = text.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
            number.map(Value::from).ok_or_else(|| wrong("a number such as 0.5"))
        }
        Kind::Time => duration(&lower)
            .map(|_| json!(lower))
            .ok_or_else(|| wrong("a duration such as 90s, 45m or 1h30m, up to a year")),
        Kind::Json => serde_json::from_str(text)
            .ok()
            .filter(Value::is_object)
            .ok_or_else(|| wrong("a JSON object such as {\"top_k\": 20}")),
        Kind::Prices => {
            prices(&if text.starts_with('{') { text.to_owned() } else { read_text(&folder.join(text))? })
        }
    }
}

pub(crate) fn switch(word: &str) -> Option<bool> {
    match word {
        "on" | "true" | "yes" | "1" => Some(true),
        "off" | "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

pub(crate) fn duration(text: &str) -> Option<Duration> {
    humantime::parse_duration(text).ok().filter(|duration| *duration <= LONGEST)
}

fn prices(text: &str) -> Result<Value, EngineError> {
    let wrong = |cause: String| {
        EngineError::new(
            format!("the price table is wrong: {cause}"),
            r#"write it as {"NAME": {"input": 0.15, "output": 0.6}}"#,
        )
    };
    let table: BTreeMap<String, Price> =
        serde_json::from_str(text).map_err(|error| wrong(error.to_string()))?;
    match table.iter().find(|(name, price)| name.trim().is_empty() || price.input < 0.0 || price.output < 0.0)
    {
        Some((name, _)) => Err(wrong(format!("`{name}` has no name or a negative price"))),
        None => Ok(json!(table)),
    }
}

/// A limit as a number, in which no limit is the largest.
pub(crate) fn magnitude(key: &Key, value: &Value) -> f64 {
    let number = value.as_f64().or_else(|| Some(duration(value.as_str()?)?.as_secs_f64()));
    number.filter(|&number| number > 0.0 || key.name == "max-depth").unwrap_or(f64::INFINITY)
}
