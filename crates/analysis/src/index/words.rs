//! The names in a source, as short hashes, with no parsing.

/// A line that has one of these may define the names that follow.
const KEYWORDS: &[&str] = &[
    "def",
    "fn",
    "func",
    "function",
    "class",
    "struct",
    "enum",
    "type",
    "trait",
    "interface",
    "const",
    "static",
    "var",
    "let",
    "mod",
    "module",
    "macro_rules",
    "define",
    "record",
    "fun",
    "sub",
    "exports",
    "prototype",
];
const INDENT: u8 = b' ';

pub(super) struct Words {
    all: Box<[u32]>,
    defined: Box<[u32]>,
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

fn names(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_in_name(byte)).filter(|name| !name.is_empty())
}

/// FNV-1a.
fn short(name: &[u8]) -> u32 {
    name.iter().fold(0x811c_9dc5, |sum, &byte| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

fn sorted(mut hashes: Vec<u32>) -> Box<[u32]> {
    hashes.sort_unstable();
    hashes.dedup();
    hashes.into()
}

/// The start of a line that may define something: up to its parameters or its value. Empty for other lines.
fn head(line: &[u8]) -> &[u8] {
    let code = line.trim_ascii();
    // A Go method's name follows its receiver.
    let code = code.strip_prefix(b"func (").unwrap_or(code);
    let end = code.iter().position(|byte| b"(={:".contains(byte)).unwrap_or(code.len());
    let is_at_top = line.first().is_some_and(|&byte| byte > INDENT) && end < code.len();
    let has_keyword = || names(&code[..end]).any(|name| KEYWORDS.iter().any(|word| word.as_bytes() == name));
    let opens_body = code.get(end) == Some(&b'(') && (code.ends_with(b"{") || code.ends_with(b"}"));
    if is_at_top || opens_body || has_keyword() { &code[..end] } else { &[] }
}

impl Words {
    pub(super) fn of(content: &[u8]) -> Self {
        let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content);
        let defined = content.split(|&byte| byte == b'\n').map(head).flat_map(names);
        Self {
            all: sorted(names(content).map(short).collect()),
            defined: sorted(defined.map(short).collect()),
        }
    }

    pub(super) fn holds(&self, name: &str) -> bool {
        self.all.binary_search(&short(name.as_bytes())).is_ok()
    }

    pub(super) fn may_define(&self, name: &str) -> bool {
        self.defined.binary_search(&short(name.as_bytes())).is_ok()
    }
}
