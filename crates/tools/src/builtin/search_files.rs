//! Lines by content.

use divvy_syntax::is_source;
use divvy_verifier::is_test_path;
use divvy_workspace::is_foreign;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use itertools::Itertools;
use serde_json::Value;

use super::find_files::{at_most, matching_files};
use super::row::{Builtin, answer};
use super::{number, text};
use crate::replace::numbered;
use crate::{ToolContext, ToolError};

const MAX_LINE: usize = 200;
const MAX_MATCHES: u64 = 1000;
const MAX_CONTEXT: usize = 20;
const MAX_FILES: usize = 2000;
const SHOWN_OF_A_FILE: usize = 8;

/// The matches in one file.
struct Hits {
    path: String,
    is_foreign: bool,
    lines: Vec<String>,
    count: usize,
}

pub(super) const TOOL: Builtin = Builtin {
    name: "search_files",
    description: "Search text by regex.",
    arguments: "pattern glob? case_sensitive?:boolean",
    unlisted: "path? max_results?:integer ignore_case?:boolean context?:integer",
    is_read_only: true,
    ..Builtin::new(|arguments, context| answer(search_files(arguments, context)))
};

async fn search_files(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let pattern = text(&arguments, "pattern");
    let mut builder = RegexMatcherBuilder::new();
    builder
        .case_insensitive(arguments["case_sensitive"] != true && arguments["ignore_case"] != false)
        .multi_line(true)
        .crlf(true)
        .line_terminator(None);
    // Models search for `name(` as it stands.
    let matcher = builder.build(pattern).or_else(|_| builder.fixed_strings(true).build(pattern));
    let matcher = matcher.map_err(|error| ToolError(error.to_string()))?;
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .max_matches(Some(MAX_MATCHES))
        .build();
    let (folder, glob) = (text(&arguments, "path"), text(&arguments, "glob"));
    let around = number(&arguments, "context").unwrap_or(0).min(MAX_CONTEXT);
    let mut hits: Vec<Hits> = Vec::new();
    for path in matching_files(context, folder, glob)? {
        let (content, mut lines) = (context.files().read(&path).unwrap_or_default(), Vec::new());
        let sink = Lossy(|number, line| {
            let found = format!("{path}:{number}: {}", line[..line.floor_char_boundary(MAX_LINE)].trim_end());
            let at = number as usize - 1;
            lines.push(match around {
                0 => found,
                _ => format!(
                    "{found}\n{}",
                    numbered(&content, at.saturating_sub(around)..at + around + 1).trim_end()
                ),
            });
            Ok(true)
        });
        _ = searcher.search_slice(&matcher, &content, sink);
        let count = lines.len();
        // Only a search that has narrowed to one file shows all of its lines.
        lines.truncate(if hits.is_empty() { usize::MAX } else { SHOWN_OF_A_FILE });
        hits.extend((count > 0).then(|| Hits {
            is_foreign: is_foreign(&path, &content),
            path,
            lines,
            count,
        }));
        if hits.len() == MAX_FILES {
            break;
        }
    }
    let is_asked_for = (!folder.is_empty() || !glob.is_empty()) && hits.iter().all(|hits| hits.is_foreign);
    let (foreign, mut own): (Vec<_>, Vec<_>) =
        hits.into_iter().partition(|hits| hits.is_foreign && !is_asked_for);
    own.sort_by_key(|hits| (!is_source(&hits.path), is_test_path(&hits.path)));
    let most = if own.len() == 1 { usize::MAX } else { SHOWN_OF_A_FILE };
    let lines = own.into_iter().flat_map(|Hits { path, lines, count, .. }| {
        let shown = lines.len().min(most);
        let rest =
            (count > shown).then(|| format!("[{} more in {path}; give it as the glob.]", count - shown));
        lines.into_iter().take(most).chain(rest)
    });
    let named = foreign.iter().take(3).map(|hits| &hits.path).join(", ");
    let passed_over = (!named.is_empty()).then(|| {
        format!("[Lock, vendored or generated files match too, such as {named}. A glob searches them.]")
    });
    Ok(context.listing(
        at_most(lines, &arguments).chain(passed_over),
        "No line matches.",
        "Use a narrower pattern, or a glob.",
    ))
}
