//! Reading a model's recorded replies, as a server with native calls would hand them on.

use std::path::Path;

use divvy_engine::{Reply, ToolCall};
use divvy_settings::Settings;
use serde_json::Value;

use super::script::call;
use crate::Error;

pub(super) fn read(path: &Path) -> Result<Vec<Reply>, Error> {
    let broken = |cause: String| Error::new(cause, "docs/bench.md describes the formats").at(path.display());
    let replies = if path.is_dir() {
        let files = (0..).map(|number| path.join(format!("{number}_response_text.txt")));
        let texts = files.take_while(|file| file.exists()).map(|file| Settings::read_file(&file));
        texts.map(|text| Ok(harmony(&text?))).collect::<Result<_, Error>>()?
    } else {
        json_lines(&Settings::read_file(path)?).map_err(|error| broken(error.to_string()))?
    };
    if replies.is_empty() { Err(broken("it holds no reply".into())) } else { Ok(replies) }
}

/// One reply in gpt-oss's own format. The last message's header names a tool, with a dot in its name, or none.
fn harmony(text: &str) -> Reply {
    let (earlier, body) = text.rsplit_once("<|message|>").unwrap_or(("", text));
    let header = earlier.rsplit("<|start|>").next().unwrap_or_default();
    let mut words = header.split(|c: char| c.is_whitespace() || "<|>=".contains(c));
    match words.find(|word| word.contains('.')) {
        Some(name) => {
            let arguments = body.trim().to_owned();
            Reply { tool_calls: vec![ToolCall { arguments, ..call(name, &Value::Null) }], ..Reply::default() }
        }
        None => Reply { text: body.to_owned(), ..Reply::default() },
    }
}

/// Calls with the same `iter` are one reply. One whose arguments the recorder dropped cannot be replayed.
fn json_lines(text: &str) -> Result<Vec<Reply>, serde_json::Error> {
    let mut lines =
        serde_json::Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>()?;
    lines.retain(|line| line["type"] == "tool" && line["args"]["_truncated"] != true);
    let reply = |calls: &[Value]| Reply {
        tool_calls: calls
            .iter()
            .map(|line| call(line["name"].as_str().unwrap_or_default(), &line["args"]))
            .collect(),
        ..Reply::default()
    };
    Ok(lines.chunk_by(|one, next| one["iter"] == next["iter"]).map(reply).collect())
}
