//! `divvy models`: the built-in model's downloads.

use divvy_settings::BuiltinModels;
use serde_json::{Value, json};

use super::Invocation;
use crate::{Error, view};

pub(super) fn models(invocation: &Invocation<'_>) -> Result<u8, Error> {
    let settings = invocation.settings()?;
    let (models, name) = (BuiltinModels::new(&settings), invocation.text("name").unwrap_or_default());
    let (text, data) = match invocation.text("action") {
        Some("fetch") => {
            let name = models.fetch(name, &mut view::Terminal::default())?;
            (format!("{name} is ready."), json!({"fetched": name}))
        }
        Some("remove") => {
            let freed = models.remove(name)?;
            (
                format!("Removed {name}, which frees {}.", gigabytes(freed)),
                json!({"removed": name, "bytes": freed}),
            )
        }
        _ => list(&models)?,
    };
    view::print_raw(&format!("{}\n", if settings.json() { data.to_string() } else { text }));
    Ok(0)
}

fn list(models: &BuiltinModels) -> Result<(String, Value), Error> {
    let (mut text, mut here, mut offered) = ("On this machine:".to_owned(), Vec::new(), Vec::new());
    for download in models.downloads() {
        text += &format!("\n{:>9}  {}", gigabytes(download.bytes), download.name);
        here.push(json!({"name": download.name, "bytes": download.bytes}));
    }
    text += if here.is_empty() { " none.\n\nRecommended:" } else { "\n\nRecommended:" };
    for (row, is_best) in BuiltinModels::recommended()? {
        let mark = if is_best { "  (the best that fits this machine)" } else { "" };
        text += &format!("\n{:>9}  {}{mark}", gigabytes(row.bytes), row.source);
        offered.push(json!({"name": row.source, "bytes": row.bytes, "best": is_best}));
    }
    text += "\n\nRun one with --model builtin:NAME.";
    Ok((text, json!({"downloads": here, "recommended": offered})))
}

fn gigabytes(bytes: u64) -> String {
    format!("{:.1} GB", bytes as f64 / 1e9)
}
