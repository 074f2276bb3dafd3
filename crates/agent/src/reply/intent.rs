//! Decides whether the calls in a reply are meant to be run.

use super::scan::{Scan, Sighting};
use super::{Fault, Parsed, RawCall, names_a_path};

/// In the line before a call, these show that it is only being shown.
const SHOWING: &[&str] = &[
    "for example",
    "for instance",
    "for reference",
    "e.g.",
    "example:",
    "example call",
    "an example of",
    "look like",
    "looks like this",
    "looks like:",
    "i would call",
    "i would use",
    "i would send",
    "you could",
    "you would",
    "the format is",
    "the syntax is",
    "do not run",
    "don't run",
    "option a:",
    "option 1:",
];
/// After the last call, these show that the model is still waiting for a decision.
const WAITING: &[&str] = &[
    "shall i proceed",
    "shall i go ahead",
    "should i proceed",
    "should i go ahead",
    "shall i run",
    "should i run",
    "want me to run it",
    "want me to proceed",
    "which do you",
    "which one",
    "please confirm",
    "not making",
    "not calling",
    "not going to",
    "only an example",
    "just an example",
];
/// How much prose around a call is searched for those.
const NEARBY: usize = 200;

pub(super) fn settle(text: &str, Scan { sightings, .. }: Scan) -> Parsed {
    if is_only_shown(text, &sightings) {
        return Parsed::Unreadable(
            "That reads as an example or an offer, so nothing was run. To act, reply with only the call."
                .to_owned(),
        );
    }
    let mut calls: Vec<RawCall> = Vec::new();
    for sighting in &sightings {
        match &sighting.calls {
            Ok(found) => calls.extend_from_slice(found),
            Err(Fault::Cut) if !calls.is_empty() && !is_second_thought(text, &sightings, &calls) => {}
            Err(fault) => return Parsed::Unreadable(fault.to_string()),
        }
    }
    calls.dedup();
    match rewritten_path(&calls) {
        Some(path) => Parsed::Unreadable(format!(
            "The reply writes {path} in two different ways, so nothing was run. Send only the call that you mean."
        )),
        None if calls.is_empty() => Parsed::Prose,
        None => Parsed::Calls(calls),
    }
}

fn is_only_shown(text: &str, sightings: &[Sighting]) -> bool {
    let mentions = |prose: &str, cues: &[&str]| {
        let prose = prose.to_lowercase();
        cues.iter().any(|cue| prose.contains(cue))
    };
    let mut prose_start = 0;
    let shown = sightings.iter().any(|Sighting { span, explicit, .. }| {
        let from = text.ceil_char_boundary(span.start.saturating_sub(NEARBY)).max(prose_start);
        prose_start = span.end;
        let mut lines = text[from..span.start].lines().map(str::trim);
        let lead = lines.rfind(|line| !line.is_empty() && !line.starts_with("```")).unwrap_or_default();
        !explicit && !lead.ends_with(['>', ']']) && mentions(lead, SHOWING)
    });
    shown
        || sightings.last().is_some_and(|last| {
            let after = &text[last.span.end..];
            !last.explicit && mentions(&after[..after.floor_char_boundary(NEARBY)], WAITING)
        })
}

/// Whether the cut call at the end may have been about to replace a whole one, and not just repeat it.
fn is_second_thought(text: &str, sightings: &[Sighting], calls: &[RawCall]) -> bool {
    let [whole @ .., cut] = sightings else { return false };
    let cut = &text[cut.span.clone()];
    let repeats = whole.iter().any(|earlier| text[earlier.span.clone()].starts_with(cut.trim_end()));
    !repeats && calls.iter().filter_map(written_path).any(|path| cut.contains(path))
}

fn rewritten_path(calls: &[RawCall]) -> Option<&str> {
    calls.iter().enumerate().find_map(|(index, call)| {
        let path = written_path(call)?;
        calls[..index]
            .iter()
            .any(|earlier| earlier != call && written_path(earlier) == Some(path))
            .then_some(path)
    })
}

/// The file that a call replaces whole.
fn written_path(call: &RawCall) -> Option<&str> {
    let name = call.name.to_ascii_lowercase();
    let (_, path) = call.arguments.as_object()?.iter().find(|(key, _)| names_a_path(key))?;
    let path = path.as_str()?.trim().trim_start_matches("./");
    ["write", "create", "save"].iter().any(|verb| name.contains(verb)).then_some(path)
}
