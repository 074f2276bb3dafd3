//! Whether a request is a question or an order, for a model that cannot be asked.

const GREETINGS: &[&str] = &["hi", "hello", "hey", "thanks", "thank"];
const TELLING: &[&str] = &["explain", "describe", "tell"];
const ORDERING: &[&str] = &["can", "could", "would", "will", "please"];
const ASKING: &[&str] = &["what", "why", "how", "which", "who"];
/// These also open a condition, as in "When it is empty, return 0". A question has a verb right after them.
const CONDITIONS: &[&str] = &["when", "where"];
const VERBS: &[&str] = &["is", "are", "was", "were", "does", "did", "do", "can", "should", "s"];
const SUBJECTS: &[&str] = &["i", "we", "you"];

pub(super) fn is_question(request: &str) -> bool {
    let lower = request.to_lowercase();
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_greeting = words.first().is_some_and(|first| GREETINGS.contains(first));
    match &words[usize::from(is_greeting)..] {
        [] | ["you" | "there", ..] if is_greeting && words.len() <= 4 => true,
        [first, rest @ ..] if ORDERING.contains(first) => {
            rest.iter().take(2).any(|word| TELLING.contains(word))
        }
        _ if lower.trim_end().ends_with(['?', '？']) => true,
        [first, second, ..] if CONDITIONS.contains(first) => VERBS.contains(second),
        [first, second, ..] if ASKING.contains(first) => !SUBJECTS.contains(second),
        [first, ..] => TELLING.contains(first) || ["is", "are", "does", "did", "why"].contains(first),
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_word_alone_makes_no_question() {
        for question in
            ["When is it called", "what's in a.py", "Hi", "Can you explain f?", "Is it sorted", "它做什么？"]
        {
            assert!(is_question(question), "{question}");
        }
        for order in [
            "When the input is empty, return 0",
            "Where a name is missing, skip the row",
            "What I want is a --json flag",
            "Hi, fix add",
            "Can you add a test?",
        ] {
            assert!(!is_question(order), "{order}");
        }
    }
}
