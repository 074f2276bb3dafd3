/// Whether the pattern matches the whole path.
///
/// `?` is any one character but `/`, and `*` any run of characters without `/`. A whole segment `**` is any number of
/// segments, none too. `[a-cx]` is one character of a set, and `[!a-c]` one outside it. A backslash outside a set makes
/// the next character plain. Patterns are well formed. Matching must not take exponential time.
pub fn matches(pattern: &str, path: &str) -> bool {
    let segments: Vec<&str> = path.split('/').collect();
    let mut reached = starts(segments.len());
    for part in pattern.split('/') {
        reached = if part == "**" { spread(&reached) } else { step(&reached, |at| matches_segment(part, segments[at])) };
    }
    reached[segments.len()]
}

fn matches_segment(pattern: &str, segment: &str) -> bool {
    let text: Vec<char> = segment.chars().collect();
    let (mut reached, mut pattern) = (starts(text.len()), pattern.chars());
    while let Some(sign) = pattern.next() {
        reached = match sign {
            '*' => spread(&reached),
            '?' => step(&reached, |_| true),
            '[' => {
                let set: Vec<char> = pattern.by_ref().take_while(|&sign| sign != ']').collect();
                let is_negated = set[0] == '!';
                step(&reached, |at| holds(&set[usize::from(is_negated)..], text[at]) != is_negated)
            }
            _ => {
                let plain = if sign == '\\' { pattern.next() } else { Some(sign) };
                step(&reached, |at| Some(text[at]) == plain)
            }
        };
    }
    reached[text.len()]
}

fn holds(set: &[char], character: char) -> bool {
    match set {
        [] => false,
        [low, '-', high, rest @ ..] => (*low..=*high).contains(&character) || holds(rest, character),
        [only, rest @ ..] => *only == character || holds(rest, character),
    }
}

fn starts(length: usize) -> Vec<bool> {
    (0..=length).map(|at| at == 0).collect()
}

fn step(reached: &[bool], fits: impl Fn(usize) -> bool) -> Vec<bool> {
    (0..reached.len()).map(|at| at > 0 && reached[at - 1] && fits(at - 1)).collect()
}

fn spread(reached: &[bool]) -> Vec<bool> {
    (0..reached.len()).map(|at| reached[..at].contains(&true)).collect()
}
