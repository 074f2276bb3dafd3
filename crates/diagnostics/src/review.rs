//! What a reviewer would object to in added lines.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::{MAX_LINE, Rule, foreign_text, parse_error};

const LARGE_DIFF: usize = 600;
const MAX_FINDINGS: usize = 25;
/// After this, a longer diff than the shortest will do.
const PATIENCE: Duration = Duration::from_millis(500);
/// Written by tools, and so neither read nor counted.
const GENERATED: &[&str] = &[".lock", "-lock.json", "-lock.yaml", "go.sum"];
const PROSE: &[&str] = &[".md", ".rst", ".txt"];

static BLOCKING: [(&str, Rule); 10] = [
    ("a conflict marker", Rule::new("<<<<<<<", r"^<{7}( |$)")),
    ("a conflict marker", Rule::new(">>>>>>> ", r"^>{7} ")),
    ("a private key", Rule::new("PRIVATE KEY", r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----($|\\n\w)")),
    ("an AWS key", Rule::new("IA", r"\b(AKIA|ASIA)(?![0-9A-Z]*EXAMPLE)[0-9A-Z]{16}\b")),
    ("a GitHub token", Rule::new("gh", r"\bgh[pousr]_(?!(.)\1{9})[A-Za-z0-9]{36,}")),
    ("a GitHub token", Rule::new("github_pat_", r"\bgithub_pat_\w{60,}")),
    ("an API key", Rule::new("sk-", r"\bsk-((ant|proj|or)-[\w-]{32,}|(?!(.)\3{9})[A-Za-z0-9]{40,})")),
    ("a Stripe key", Rule::new("k_live_", r"\b[sr]k_live_[A-Za-z0-9]{24,}")),
    ("a Slack token", Rule::new("xox", r"\bxox[abpr]-\d{9,}-[\w-]{20,}")),
    ("a Google key", Rule::new("AIza", r"\bAIza[\w-]{35}")),
];
static LEFTOVERS: [Rule; 6] = [
    Rule::new("dbg!", r"\bdbg!\("),
    Rule::new("breakpoint()", r"^\s*breakpoint\(\)"),
    Rule::new("pdb", r"\bi?pdb\.set_trace\("),
    Rule::new("debugger", r"^\s*debugger;?$"),
    Rule::new("console.", r"\bconsole\.(debug|trace)\("),
    Rule::new("(", r#"(?i)(print\w*!?|console\.log)\(f?["'`]\W*debug"#),
];

/// One file before and after. A binary one has no lines.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision {
    pub path: String,
    pub old: String,
    pub new: String,
    /// With their numbers, from 1.
    pub added: Vec<(usize, String)>,
    removed: usize,
    /// Why the added lines do not fit the file's encoding.
    misfit: Option<String>,
}

impl Revision {
    /// The old number of each line that has stayed, by its new one.
    pub fn kept_lines(&self) -> std::collections::HashMap<usize, usize> {
        let diff = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(&self.old, &self.new);
        diff.iter_all_changes()
            .filter_map(|line| Some((line.new_index()? + 1, line.old_index()? + 1)))
            .collect()
    }

    pub fn new(path: String, old: &[u8], new: &[u8]) -> Self {
        let (old_bytes, is_utf8) = (old, str::from_utf8(new).is_ok());
        let [old, new] = [old, new].map(|bytes| match bytes.contains(&0) {
            true => String::new(),
            false => String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"),
        });
        let [before, after] = [&old, &new].map(|text| text.lines().collect::<Vec<_>>());
        let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&before, &after);
        let with = |tag| diff.iter_all_changes().filter(move |change| change.tag() == tag);
        let added: Vec<(usize, String)> = with(ChangeTag::Insert)
            .map(|line| (line.new_index().unwrap_or(0) + 1, line.value().to_owned()))
            .collect();
        let removed = with(ChangeTag::Delete).count();
        // A line that is in the file's own encoding shows replacement characters.
        let in_utf8 =
            added.iter().map(|(_, line)| line.as_str()).filter(|line| !is_utf8 && !line.contains('\u{fffd}'));
        let misfit = foreign_text(&path, old_bytes, &in_utf8.collect::<String>());
        Self { path, added, removed, old, new, misfit }
    }

    fn ends_in(&self, endings: &[&str]) -> bool {
        endings.iter().any(|ending| self.path.ends_with(ending))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The work must go back to the model. Otherwise this is a warning.
    pub blocks: bool,
    /// It names the place, and never repeats a secret.
    pub text: String,
}

impl Finding {
    pub fn blocking(text: String) -> Self {
        Self { blocks: true, text }
    }
}

/// The keys of a known format in a text.
pub fn keys_in(text: &str) -> Vec<&str> {
    let rules = BLOCKING
        .iter()
        .map(|(_, rule)| rule)
        .filter(|rule| rule.pattern.starts_with(r"\b") && text.contains(rule.hint));
    let words = || {
        text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c))
            .filter(|word| (20..MAX_LINE).contains(&word.len()))
    };
    let tokens = rules.flat_map(|rule| words().filter_map(|word| Some(rule.find(word)?.at(0))));
    // Each line of a private key on its own, since tools put a number or a path before each.
    let blocks = text.split("PRIVATE KEY-----").skip(1).filter_map(|rest| rest.split("-----").next());
    let lines = blocks
        .flat_map(|block| block.split("\\n"))
        .flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)));
    tokens.chain(lines.filter(|line| (60..=76).contains(&line.len()))).collect()
}

/// Those that block come first. `keys` are known to be secret, and only a file that `may_hold_keys` may gain one.
pub fn review(revisions: &[Revision], keys: &[&str], may_hold_keys: impl Fn(&str) -> bool) -> Vec<Finding> {
    let written = || revisions.iter().filter(|revision| !revision.ends_in(GENERATED));
    let lines = || {
        written()
            .flat_map(|revision| revision.added.iter().map(move |(number, line)| (revision, number, line)))
    };
    let blocking = lines().filter_map(|(revision, number, line)| {
        let start = line[..line.floor_char_boundary(16 * MAX_LINE)].trim_end();
        let known = BLOCKING.iter().find(|(_, rule)| rule.find(start).is_some()).map(|(what, _)| *what);
        let is_copied = |key: &&str| line.contains(key) && !revision.old.contains(key);
        let what = known.or(keys.iter().any(is_copied).then_some("a secret"))?;
        let is_at_home = !start.starts_with(['<', '>']) && may_hold_keys(&revision.path);
        let is_moved = revision.old.lines().any(|old| old.trim() == line.trim());
        (!is_moved && !is_at_home).then(|| Finding {
            blocks: true,
            text: format!("{}:{number} adds {what}; remove it", revision.path),
        })
    });
    let misfits =
        written().filter_map(|revision| revision.misfit.clone()).map(|text| Finding { blocks: true, text });
    let unparsable = revisions.iter().filter(|revision| !revision.new.is_empty()).filter_map(|revision| {
        let Revision { path, old, new, .. } = revision;
        let text = parse_error(path, new).filter(|_| old.is_empty() || parse_error(path, old).is_none())?;
        // A new file may be a template, or a test's bad input.
        Some(Finding { blocks: !old.is_empty(), text })
    });
    let leftovers = lines()
        .filter(|(revision, _, line)| {
            !revision.ends_in(PROSE)
                && line.len() < MAX_LINE
                && LEFTOVERS.iter().any(|rule| rule.find(line).is_some())
        })
        .map(|(revision, number, _)| Finding {
            blocks: false,
            text: format!("{}:{number} looks left over from debugging", revision.path),
        });
    let size: usize = written().map(|revision| revision.added.len() + revision.removed).sum();
    let large = (size > LARGE_DIFF).then(|| Finding {
        blocks: false,
        text: format!("the change has {size} lines, over the {LARGE_DIFF} that are easy to review"),
    });
    blocking.chain(misfits).chain(unparsable).chain(leftovers).take(MAX_FINDINGS).chain(large).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(path: &str, old: &str, new: &str) -> Vec<(bool, String)> {
        let findings =
            review(&[Revision::new(path.into(), old.as_bytes(), new.as_bytes())], &["own-secret"], |_| false);
        findings.into_iter().map(|finding| (finding.blocks, finding.text)).collect()
    }

    #[test]
    fn only_added_lines_count_and_no_secret_is_repeated() {
        let secrets = [
            ["AKIA", "QWERTYUIOP123456"].concat(),
            format!("ghp_{}", "a1B2".repeat(9)),
            format!("sk-ant-{}", "a1B2".repeat(9)),
            "own-secret".into(),
        ];
        for line in secrets
            .iter()
            .map(|secret| format!("key = '{secret}'"))
            .chain(["<<<<<<< HEAD".into(), ["-----BEGIN RSA PRIVATE", " KEY-----"].concat()])
        {
            let [(true, text)] = &found("a.py", "x\n", &format!("x\r\n{line}\r\n"))[..] else {
                panic!("{line}")
            };
            assert!(
                text.starts_with("a.py:2 adds") && !secrets.iter().any(|secret| text.contains(secret)),
                "{text}"
            );
            assert_eq!(found("a.py", &format!("{line}\nx\n"), &format!("x\ny\n  {line}\n")), []);
        }
        for line in [
            "=======",
            "AKIAIOSFODNN7EXAMPLE",
            "sk-learn",
            &format!("ghp_{}", "x".repeat(36)),
            "print(total)",
            "log.debug('x')",
        ] {
            assert_eq!(found("a.py", "", line), [], "{line}");
        }
    }

    #[test]
    fn leftovers_and_size_only_warn() {
        for line in ["dbg!(x);", "    breakpoint()", "debugger;", "print(f\"DEBUG {x}\")", &"x\n".repeat(601)]
        {
            assert!(matches!(found("a.rs", "", line)[..], [(false, _)]), "{line}");
        }
        assert_eq!(
            (found("a.rs", "", &"x\n".repeat(600)), found("Cargo.lock", "", &"x\n".repeat(601))),
            (vec![], vec![])
        );
    }
}
