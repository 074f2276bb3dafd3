//! Models that do better with something other than the defaults, one row each.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Quirks {
    /// It is large enough for tools, but was not trained to use them.
    pub drafts_first: bool,
    /// It was trained to edit with `apply_patch`.
    pub patches: bool,
    /// Its template opens a thought in every reply, so no reply can be started for it.
    pub always_thinks: bool,
    /// Where others can stop thinking, it only takes a low effort.
    pub(crate) takes_effort: bool,
}

const USUAL: Quirks =
    Quirks { drafts_first: false, patches: false, always_thinks: false, takes_effort: false };

/// By a part of the name, in lower case and with only its letters and digits.
const TABLE: &[(&str, Quirks)] = &[
    ("gptoss", Quirks { patches: true, always_thinks: true, takes_effort: true, ..USUAL }),
    ("gpt5", Quirks { patches: true, ..USUAL }),
    ("codex", Quirks { patches: true, ..USUAL }),
    ("deepseekr1", Quirks { always_thinks: true, ..USUAL }),
    ("qwq", Quirks { always_thinks: true, ..USUAL }),
    ("thinking", Quirks { always_thinks: true, ..USUAL }),
    ("phi3", Quirks { drafts_first: true, ..USUAL }),
];

impl Quirks {
    pub fn of(model: &str) -> Self {
        let plain = model.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        TABLE.iter().find(|(part, _)| plain.contains(part)).map_or(USUAL, |(_, quirks)| *quirks)
    }
}
