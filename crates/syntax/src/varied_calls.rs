//! Making tests also call a function with inputs near their own, and log what it answers.

use std::ops::Range;

use crate::{Kind, Language, Token, TokenKind, outline, statements, tokens, with_imports};

/// Variants of each call. Some repeat one another, and are dropped.
const VARIANTS: usize = 24;
const MAX_CALLS: usize = 100;

/// A file of tests with further calls in it.
#[derive(Debug)]
#[non_exhaustive]
pub struct VariedCalls {
    pub source: Vec<u8>,
    /// Each appends one line to the log: its [label](call_label), a space, and its answer.
    pub calls: Vec<String>,
}

/// The word that starts a call's line in the log.
pub fn call_label(call: &str) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    format!("{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(call))
}

/// `None` if no test calls `function` with a literal, or the language has no way to log an answer.
/// The same tests always get the same calls.
pub fn with_varied_calls(
    language: Language,
    source: &[u8],
    function: &str,
    log: &str,
) -> Option<VariedCalls> {
    let logger = language.conventions().answer_logger?;
    let (tokens, statements) = (tokens(language, source), statements(language, source));
    let tests: Vec<_> =
        outline(language, source).into_iter().filter(|item| item.kind == Kind::Test).collect();
    let mut lines: Vec<Vec<u8>> = source.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
    let (mut dice, mut calls) = (fastrand::Rng::with_seed(0), Vec::new());
    for call in calls_of(&tokens, function) {
        let call = &tokens[call];
        let line = source[..call[0].span.start].iter().filter(|&&byte| byte == b'\n').count() + 1;
        let is_in_test = tests.iter().any(|test| test.lines.contains(&line));
        let start = statements.iter().rfind(|statement| {
            statement.lines.start <= line && statement.is_start && statement.whole_lines.end > line
        });
        let Some(start) = start.filter(|_| is_in_test) else { continue };
        for _ in 0..VARIANTS {
            if let Some(variant) = varied(call, source, &mut dice)
                && calls.len() < MAX_CALLS
                && !calls.contains(&variant)
            {
                let statement = logger
                    .replace("$LABEL", &call_label(&variant))
                    .replace("$LOG", &format!("{log:?}"))
                    .replace("$CALL", &variant);
                lines[start.lines.start - 1].splice(..0, (statement + "\n").into_bytes());
                calls.push(variant);
            }
        }
    }
    (!calls.is_empty())
        .then(|| VariedCalls { source: with_imports(language, &lines.concat(), Vec::new()), calls })
}

/// By tokens, since a macro's arguments have no finer structure. A call starts with its module or class.
fn calls_of(tokens: &[Token], function: &str) -> Vec<Range<usize>> {
    let is_sign =
        |token: &Token, signs: &[&str]| token.kind == TokenKind::Sign && signs.contains(&&*token.text);
    let names = (1..tokens.len())
        .filter(|&at| tokens[at - 1].text == function && is_sign(&tokens[at], &["("]))
        .map(|at| at - 1);
    let call = |name: usize| {
        let (mut start, mut depth) = (name, 0);
        while start >= 2 && is_sign(&tokens[start - 1], &[".", "::"]) {
            start = Some(start - 2).filter(|&owner| tokens[owner].kind == TokenKind::Name)?;
        }
        let length = tokens[name + 1..].iter().position(|token| {
            depth += i32::from(is_sign(token, &["("])) - i32::from(is_sign(token, &[")"]));
            depth == 0
        })?;
        let call = start..name + length + 2;
        tokens[call.clone()].iter().any(|token| token.kind == TokenKind::Literal).then_some(call)
    };
    names.filter_map(call).collect()
}

/// The call with one literal changed. `None` where that literal cannot be.
fn varied(call: &[Token], source: &[u8], dice: &mut fastrand::Rng) -> Option<String> {
    let text = |span: Range<usize>| String::from_utf8_lossy(&source[span]).into_owned();
    let literals: Vec<&Token> = call.iter().filter(|token| token.kind == TokenKind::Literal).collect();
    let literal = dice.choice(&literals)?;
    let written = text(literal.span.clone());
    let changed = match written.parse::<u64>() {
        Ok(number) => Some(near(number, dice).to_string()),
        Err(_) => reworded(&written, dice),
    };
    let (before, after) = (call[0].span.start..literal.span.start, literal.span.end..call.last()?.span.end);
    Some(text(before) + &changed? + &text(after))
}

/// A positive number stays one, since that may be a precondition. None outgrows the type that held it.
fn near(number: u64, dice: &mut fastrand::Rng) -> u64 {
    let is_largest = number > 100 && number.checked_add(1).is_none_or(u64::is_power_of_two);
    let others = [number.saturating_sub(1), number / 2, dice.u64(1..=12), number + u64::from(!is_largest)];
    others[dice.usize(..others.len())].max(number.min(1))
}

/// A quoted text with its own letters dropped, repeated or moved. One with an escape could break in two.
fn reworded(written: &str, dice: &mut fastrand::Rng) -> Option<String> {
    let quote = written.chars().next().filter(|quote| "\"'".contains(*quote))?;
    let inner = written[1..].strip_suffix(quote).filter(|inner| !inner.contains(['\\', quote]))?;
    let mut letters: Vec<char> = inner.chars().collect();
    let other = dice.choice(letters.clone())?;
    let at = dice.usize(..letters.len());
    match dice.u8(..4) {
        0 => _ = letters.remove(at),
        1 => letters.truncate(at + 1),
        2 => letters.insert(at, other),
        _ => letters[at] = other,
    }
    Some(format!("{quote}{}{quote}", String::from_iter(letters)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax_error;

    #[test]
    fn only_the_calls_in_tests_are_varied_and_the_file_still_parses() {
        let rust = "fn g() { f(77); }\n#[test]\nfn t() {\n    assert_eq!(\n        a::f(\"ab)\", 255),\n        1\n    );\n}\n";
        let varied = with_varied_calls(Language::Rust, rust.as_bytes(), "f", "/log").unwrap();
        assert!(varied.calls.len() > 5 && varied.calls.iter().all(|call| call.starts_with("a::f(\"")));
        assert!(!varied.calls.iter().any(|call| call.contains("256")));
        assert_eq!(syntax_error(Language::Rust, &varied.source), None);
        let table = "package a\nfunc TestF(t *testing.T) {\n\tf(row.input)\n}\n";
        assert!(with_varied_calls(Language::Go, table.as_bytes(), "f", "/log").is_none());
    }
}
