//! A chat's reply as it arrives: its thinking, and its words for the user, without its calls.

use divvy_llm_client::Progress;
use divvy_task_model::{Event, speaker};

const THINK: (&str, &str) = ("<think>", "</think>");
/// How the text of the foreman's `respond` starts and ends in the formats that use tags.
const TAGS: [(&str, &str); 2] = [("<text>", "</text>"), ("<parameter=text>", "</parameter>")];
/// How a list of calls starts. A bracket alone may start a link.
const CALL_LISTS: [&str; 2] = ["[{", "[TOOL_CALLS]"];
/// The longest escape in JSON, which is a pair of surrogates.
const ESCAPE_BYTES: usize = 12;

#[derive(Default)]
pub(super) struct Speech {
    is_foremans: bool,
    reply: String,
    has_call: bool,
    /// Bytes of thinking and of words that have been told.
    told: [usize; 2],
}

impl Speech {
    /// `None` for one who does not speak to the user.
    pub(super) fn of(node: &str) -> Option<Self> {
        [speaker::DIRECT, speaker::FOREMAN]
            .contains(&node)
            .then(|| Self { is_foremans: node == speaker::FOREMAN, ..Self::default() })
    }

    pub(super) fn hear(&mut self, progress: Progress<'_>) -> Vec<Event> {
        match progress {
            Progress::Reasoning(text) => return vec![Event::Spoke { text: text.to_owned(), thinking: true }],
            Progress::Retrying { .. } => *self = Self { is_foremans: self.is_foremans, ..Self::default() },
            Progress::Text(text) => self.reply += text,
            Progress::Arguments(text) => {
                self.reply.extend((!std::mem::replace(&mut self.has_call, true)).then_some('\n'));
                self.reply += text;
            }
        }
        let (thought, words, calls) = parts(&self.reply);
        let words = words.to_owned()
            + &Some(calls).filter(|_| self.is_foremans).and_then(response).unwrap_or_default();
        let news = [thought, &words].into_iter().zip(&mut self.told).zip([true, false]).filter_map(
            |((all, told), thinking)| {
                let text = all.get(*told..).filter(|text| !text.is_empty())?.to_owned();
                *told = all.len();
                Some(Event::Spoke { text, thinking })
            },
        );
        news.collect()
    }
}

/// The thinking, the words up to any call, and the rest.
fn parts(reply: &str) -> (&str, &str, &str) {
    let (thought, words) = match reply.trim_start().strip_prefix(THINK.0) {
        Some(rest) => rest.split_once(THINK.1).unwrap_or((before_tag(rest, THINK.1), "")),
        None => ("", reply),
    };
    let (words, mut is_code) = (words.trim_start(), false);
    let is_words = |line: &&str| {
        is_code ^= line.starts_with("```");
        let may_be_list = |start: &&str| line.starts_with(start) || start.starts_with(line);
        is_code || !(line.starts_with(['<', '{']) || CALL_LISTS.iter().any(may_be_list))
    };
    let (words, calls) = words.split_at(words.split_inclusive('\n').take_while(is_words).map(str::len).sum());
    (thought.trim_start(), words, calls)
}

/// Without an end that may yet become the tag.
fn before_tag<'a>(text: &'a str, tag: &str) -> &'a str {
    text.rfind('<').filter(|&at| tag.starts_with(&text[at..])).map_or(text, |at| &text[..at])
}

/// So much of the text of a call of `respond` as has come. No other tool of the foreman's has an argument of that name.
fn response(calls: &str) -> Option<String> {
    let tagged = TAGS.iter().find_map(|(start, end)| {
        let text = calls.split_once("respond")?.1.split_once(start)?.1.trim_start();
        Some(text.split_once(end).map_or(before_tag(text, end), |(text, _)| text).trim_end().to_owned())
    });
    tagged.or_else(|| {
        let value = calls.split_once("\"text\"")?.1.trim_start().strip_prefix(':')?.trim_start();
        let whole = serde_json::Deserializer::from_str(value).into_iter().next()?.ok();
        let closed =
            |cut| serde_json::from_str(&format!("{}\"", value.get(..value.len().checked_sub(cut)?)?)).ok();
        whole.or_else(|| (0..ESCAPE_BYTES).find_map(closed))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinking_is_set_apart_and_only_words_for_the_user_are_told_wherever_the_pieces_end() {
        for (node, reply, expected) in [
            (
                speaker::DIRECT,
                "<think>a < b</think>\n看:\n```\n<b>\n```\n<read_file>\n<text>a</text>",
                ["a < b", "看:\n```\n<b>\n```\n"],
            ),
            (speaker::DIRECT, "[a](b)\n[{\"name\": \"run_bash\"}]", ["", "[a](b)\n"]),
            (speaker::FOREMAN, "<respond>\n<text>\nIt is 1 < 2.\n</text>\n</respond>", ["", "It is 1 < 2."]),
            (
                speaker::FOREMAN,
                r#"{"name": "respond", "arguments": {"text": "A \"b\"\n\ud83d\ude00"}}"#,
                ["", "A \"b\"\n😀"],
            ),
            (speaker::FOREMAN, r#"{"task": "Add \"text\": \"x\" to it"}"#, ["", ""]),
        ] {
            let (mut speech, mut told) = (Speech::of(node).unwrap(), [String::new(), String::new()]);
            for event in reply.chars().flat_map(|piece| speech.hear(Progress::Text(&piece.to_string()))) {
                let Event::Spoke { text, thinking } = event else { panic!("{event:?}") };
                told[usize::from(!thinking)] += &text;
            }
            assert_eq!(told, expected);
        }
    }
}
