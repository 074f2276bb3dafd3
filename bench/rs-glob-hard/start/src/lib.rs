/// Whether the pattern matches the whole path.
///
/// `?` is any one character but `/`, and `*` any run of characters without `/`. A whole segment `**` is any number of
/// segments, none too. `[a-cx]` is one character of a set, and `[!a-c]` one outside it. A backslash outside a set makes
/// the next character plain. Patterns are well formed. Matching must not take exponential time.
pub fn matches(pattern: &str, path: &str) -> bool {
    todo!()
}
