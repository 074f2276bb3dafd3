//! The marks that models put around their thinking.

/// A chat template may write the opener itself, so a closer counts even alone.
const BLOCKS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
];
/// Harmony's closer also ends other messages, so it means nothing alone.
const HARMONY_ANALYSIS: (&str, &str) = ("<|channel|>analysis<|message|>", "<|end|>");
const HARMONY_FINAL: &str = "<|channel|>final<|message|>";

/// The length of the think block that `text` starts with: all of `text`, if it is never closed.
pub(super) fn block_len(text: &str) -> Option<usize> {
    let (_, closer) =
        BLOCKS.iter().chain([&HARMONY_ANALYSIS]).find(|(opener, _)| starts_with(text, opener))?;
    let marks = text.match_indices(['<', '[', '◁']);
    let mut closers =
        marks.filter(|(at, _)| starts_with(&text[*at..], closer)).map(|(at, _)| (at, at + closer.len()));
    Some(closers.find(|(at, end)| !is_quoted(&text[..*at], &text[*end..])).map_or(text.len(), |(_, end)| end))
}

/// A think block without its marks.
pub(super) fn inside(block: &str) -> &str {
    BLOCKS.iter().chain([&HARMONY_ANALYSIS]).fold(block.trim(), |text, (opener, closer)| {
        let text = text.strip_prefix(opener).unwrap_or(text);
        text.strip_suffix(closer).unwrap_or(text).trim()
    })
}

/// The length of the closer that `text` starts with.
pub(super) fn closer_len(text: &str) -> Option<usize> {
    let mut closers = BLOCKS.iter().map(|(_, closer)| *closer).chain([HARMONY_FINAL]);
    closers.find(|closer| starts_with(text, closer)).map(str::len)
}

/// The first closer that starts a line.
pub(super) fn find_closer(text: &str) -> Option<usize> {
    text.match_indices('\n').map(|(at, _)| at + 1).find(|at| closer_len(&text[*at..]).is_some())
}

/// Whether the mark between these two texts is only being talked about.
pub(super) fn is_quoted(before: &str, after: &str) -> bool {
    ['"', '\'', '`']
        .into_iter()
        .any(|quote| before.ends_with(quote) && after.trim_start_matches('\\').starts_with(quote))
}

fn starts_with(text: &str, mark: &str) -> bool {
    text.as_bytes().get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark.as_bytes()))
}
