//! String literals: where one ends, and what its escapes mean.

use super::literal::starts_with_keyword;
use super::{Fault, leading_name, names_a_path, thinking};

/// Gemma's quotes, inside which nothing is escaped.
const VERBATIM_QUOTES: &[&str] = &["<|\"|>", "<escape>"];
const QUOTES: &[&str] = &["\"\"\"", "'''", "\"", "'"];
const LOOSE_QUOTE: Fault = Fault::Malformed("a quote inside a string must be written \\\"");
const LOOSE_BACKSLASH: Fault = Fault::Malformed("a backslash inside a string must be written \\\\");

/// The bytes read, and the string.
type Read = (usize, Result<String, Fault>);

pub(super) fn key(text: &str) -> Option<Read> {
    let quote = ["\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    Some(match closing(&text[1..], quote) {
        Some(end) if text[1..=end].contains('\n') => (1, Err(LOOSE_QUOTE)),
        Some(end) => (end + 2, unescape(&text[1..=end], quote == "'")),
        None => (text.len(), Err(Fault::Cut)),
    })
}

/// The string that `text` starts with, `depth` brackets deep.
pub(super) fn value(text: &str, python: bool, depth: usize) -> Option<Read> {
    let cut = (text.len(), Err(Fault::Cut));
    if let Some(quote) = VERBATIM_QUOTES.iter().find(|quote| text.starts_with(**quote)) {
        let body = verbatim(&text[quote.len()..], quote, depth);
        return Some(body.map_or(cut, |body| (body.len() + 2 * quote.len(), Ok(body.replace(quote, "\"")))));
    }
    let raw = text.starts_with('r');
    let quote = *QUOTES.iter().find(|quote| text[usize::from(raw)..].starts_with(**quote))?;
    let start = usize::from(raw) + quote.len();
    let body = &text[start..];
    let Some(mut end) = closing(body, quote) else { return Some(cut) };
    if !may_follow_a_string(&body[end + quote.len()..]) {
        match past_inner_quotes(body, quote, depth) {
            Ok(later) => end = later,
            Err((read, fault)) => return Some((start + read, Err(fault))),
        }
    }
    let string =
        if raw { Ok(body[..end].to_owned()) } else { unescape(&body[..end], python || quote != "\"") };
    Some((start + end + quote.len(), string))
}

/// Gemma also writes its quote for a plain one inside a string. Those come in pairs, and the last is followed by more of the call.
fn verbatim<'a>(text: &'a str, quote: &str, depth: usize) -> Option<&'a str> {
    let ends_string = |rest: &str| {
        let after = rest.trim_start_matches(|c: char| c.is_whitespace() || "}]".contains(c));
        let closers = rest[..rest.len() - after.len()].matches(['}', ']']).count();
        match after.strip_prefix(',').map(str::trim_start) {
            _ if closers >= depth => !after.starts_with(quote),
            Some(next) => {
                starts_with_keyword(next) || (depth > 1 && (next.starts_with(quote) || next.starts_with('{')))
            }
            None => after.is_empty(),
        }
    };
    let (end, _) =
        text.match_indices(quote).step_by(2).find(|(at, _)| ends_string(&text[at + quote.len()..]))?;
    Some(&text[..end])
}

fn closing(body: &str, quote: &str) -> Option<usize> {
    let bytes = body.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        if bytes[at..].starts_with(quote.as_bytes()) {
            return Some(at);
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    None
}

fn may_follow_a_string(rest: &str) -> bool {
    let next = rest.trim_start();
    next.is_empty()
        || next.starts_with([',', '}', ']', ')'])
        || next.starts_with("// ")
        || next_key(rest).is_some()
}

/// The key of a member that starts here, with or without its comma.
fn next_key(rest: &str) -> Option<&str> {
    let rest = rest.trim_start().trim_start_matches(',').trim_start().strip_prefix(['"', '\''])?;
    let name = leading_name(rest);
    rest[name.len()..].strip_prefix(['"', '\''])?.trim_start().starts_with(':').then_some(name)
}

/// The end of a string whose inner quotes were not escaped. It has one reading only if they pair up, hold
/// no escapes, and the string runs to the end of the call or to its path.
fn past_inner_quotes(body: &str, quote: &str, depth: usize) -> Result<usize, (usize, Fault)> {
    let (mut from, mut inside) = (0, false);
    while let Some(len) = closing(&body[from..], quote) {
        let (piece, end) = (&body[from..from + len], from + len);
        if let Some(closer) = thinking::find_closer(piece) {
            return Err((from + closer, LOOSE_QUOTE));
        }
        let rest = &body[end + quote.len()..];
        let key = next_key(rest);
        let last = key.is_some_and(names_a_path) || ends_the_call(rest, depth);
        if last && !inside {
            return Ok(end);
        }
        if last || key.is_some() || (inside && piece.contains('\\')) {
            return Err((end, LOOSE_QUOTE));
        }
        (from, inside) = (end + quote.len(), !inside);
    }
    Err((body.len(), Fault::Cut))
}

fn ends_the_call(rest: &str, depth: usize) -> bool {
    let after = rest.trim_start_matches(|c: char| c.is_whitespace() || "}])".contains(c));
    let closers = &rest[..rest.len() - after.len()];
    closers.matches(['}', ']']).count() >= depth.max(1)
        && (after.is_empty() || after.starts_with(['<', '[', '`']) || closers.ends_with('\n'))
}

/// An unknown escape such as `\d` stays as written. It shows that the model was not escaping backslashes,
/// so beside it an escape that could as well be meant literally, as in `C:\Users\tom`, is refused.
fn unescape(body: &str, python: bool) -> Result<String, Fault> {
    let mut out = String::with_capacity(body.len());
    let (mut unknown, mut doubtful, mut in_path) = (false, false, false);
    let mut rest = body;
    while let Some((plain, escape)) = rest.split_once('\\') {
        out.push_str(plain);
        in_path = starts_a_windows_path(plain) || (in_path && !plain.contains(['\'', '"', '\n']));
        let Some((meant, len)) = escaped(escape, python)? else {
            unknown = true;
            out.push('\\');
            rest = escape;
            continue;
        };
        doubtful |= match meant {
            '\n' => in_path || out.ends_with(['^', '[']),
            '\t' => !out.ends_with(['\n', '\t']),
            '\r' | '\\' | '\u{8}' | '\u{c}' => true,
            _ => false,
        };
        out.push(meant);
        rest = &escape[len..];
    }
    // In `'it\'s'` the backslash belongs to the code; in `it\'s` it does not.
    let mixed_apostrophes = !python && (1..body.matches('\'').count()).contains(&body.matches("\\'").count());
    if (unknown && doubtful) || (mixed_apostrophes && !is_valid_json(body)) {
        return Err(LOOSE_BACKSLASH);
    }
    Ok(out + rest)
}

fn is_valid_json(body: &str) -> bool {
    serde_json::from_str::<String>(&format!("\"{body}\"")).is_ok()
}

fn starts_a_windows_path(before: &str) -> bool {
    let Some(drive) = before.strip_suffix(':') else { return before.ends_with(" .") || before == "." };
    drive
        .strip_suffix(|c: char| c.is_ascii_uppercase())
        .is_some_and(|lead| !lead.ends_with(char::is_alphanumeric))
}

/// The character that follows a backslash, and its length as written.
fn escaped(text: &str, python: bool) -> Result<Option<(char, usize)>, Fault> {
    let hex = |from: usize, len: usize| {
        let digits =
            text.get(from..from + len).filter(|digits| digits.bytes().all(|b| b.is_ascii_hexdigit()));
        u32::from_str_radix(digits?, 16).ok()
    };
    let code = |len: usize| hex(1, len).and_then(char::from_u32).map(|c| (c, len + 1));
    Ok(match text.chars().next() {
        Some('n') => Some(('\n', 1)),
        Some('t') => Some(('\t', 1)),
        Some('r') => Some(('\r', 1)),
        Some('b') => Some(('\u{8}', 1)),
        Some('f') => Some(('\u{c}', 1)),
        Some(c @ ('"' | '\'' | '\\')) => Some((c, 1)),
        Some('/') if !python => Some(('/', 1)),
        Some('x') if python => code(2),
        Some('U') if python => code(8),
        Some('u') if hex(1, 4).is_some() => {
            Some(code(4).or_else(|| surrogate_pair(text)).ok_or(LOOSE_BACKSLASH)?)
        }
        Some('\n' | '0'..='7') if python => return Err(LOOSE_BACKSLASH),
        _ => None,
    })
}

fn surrogate_pair(text: &str) -> Option<(char, usize)> {
    const LEN: usize = r"ud83e\udd80".len();
    serde_json::from_str(&format!("\"\\{}\"", text.get(..LEN)?)).ok().map(|c| (c, LEN))
}
