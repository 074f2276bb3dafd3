//! All that a fresh context is told, and how much of it fits.

use divvy_llm_client::{Image, Message, ModelInfo, Request, estimate_tokens};
use divvy_task_model::Task;
use itertools::Itertools;

/// Assumed where the server does not tell. An overflow corrects it.
const USUAL_WINDOW: u32 = 32_768;
/// More context than this distracts a small model, and is slow to read.
const LARGEST_BRIEF: u32 = 12_000;
const LISTING_TOKENS: u32 = 260;
pub(crate) const MAX_REPLY_TOKENS: u32 = 16_384;

#[derive(Debug, Clone, Default)]
pub struct Brief {
    pub task: Task,
    /// The instructions of the tasks above it, the goal first.
    pub above: Vec<String>,
    pub dependencies: Vec<Earlier>,
    pub checks: Vec<String>,
    /// The project's own instructions for agents.
    pub guidance: String,
    /// The toolchain and the shell.
    pub setting: String,
    /// The workspace's files, the most relevant first.
    pub listing: Vec<String>,
    /// The index of the skills.
    pub skills: String,
    /// Path and text of parts of further files that matter, the most important first.
    pub excerpts: Vec<(String, String)>,
    /// Path and text of the files that matter, the most important first.
    pub files: Vec<(String, String)>,
    /// What is wrong now, or went wrong last time.
    pub failure: String,
    /// What the user has attached.
    pub images: Vec<Image>,
}

/// A finished task that this one builds on.
#[derive(Debug, Clone, Default)]
pub struct Earlier {
    pub summary: String,
    pub interface: String,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub seed: Option<u64>,
}

impl Sampling {
    pub fn question(self, system: &str, user: impl Into<String>) -> Request {
        self.request(vec![Message::system(system.trim_end()), Message::user(user)])
    }

    pub(crate) fn request(self, messages: Vec<Message>) -> Request {
        let Self { temperature, seed } = self;
        Request { messages, temperature, seed, max_tokens: Some(MAX_REPLY_TOKENS), ..Request::default() }
    }
}

pub fn window_of(info: ModelInfo) -> u32 {
    info.window.unwrap_or(USUAL_WINDOW)
}

/// The window to keep to after a prompt of `sent` tokens overflowed.
pub fn narrowed(window: u32, told: Option<u32>, sent: u32) -> u32 {
    told.filter(|&told| told < window).unwrap_or(window.min(sent) * 3 / 4)
}

/// Sections of a prompt, kept in order and admitted by rank until the room is used.
#[derive(Default)]
pub struct Sections(Vec<(u8, String)>);

/// A section of this rank is never left out.
pub const ESSENTIAL: u8 = 0;

impl Sections {
    /// Nothing is added for an empty `text`. Says at which position it was.
    pub fn add(&mut self, rank: u8, heading: &str, text: &str) -> usize {
        if !text.trim().is_empty() {
            self.0.push((rank, format!("{heading}{}", text.trim_end())));
        }
        self.0.len().saturating_sub(1)
    }

    pub fn fit(self, room: u32) -> String {
        let kept = self.admitted(room);
        self.join(|at| kept[at])
    }

    /// Whether there is room for each section.
    fn admitted(&self, room: u32) -> Vec<bool> {
        let mut order: Vec<usize> = (0..self.0.len()).collect();
        order.sort_by_key(|&at| self.0[at].0);
        let (mut left, mut kept) = (room.min(LARGEST_BRIEF), vec![false; order.len()]);
        for at in order {
            let (rank, size) = (self.0[at].0, estimate_tokens(&self.0[at].1));
            kept[at] = rank == ESSENTIAL || size <= left;
            left = if kept[at] { left.saturating_sub(size) } else { left };
        }
        kept
    }

    fn join(self, is_kept: impl Fn(usize) -> bool) -> String {
        let mut texts =
            self.0.into_iter().enumerate().filter(|(at, _)| is_kept(*at)).map(|(_, (_, text))| text);
        texts.join("\n\n")
    }
}

/// The start of a text, of about so many tokens, cut at a line's end.
pub fn start_of(text: &str, tokens: u32) -> &str {
    let start = &text[..text.floor_char_boundary(tokens as usize * 3)];
    if start.len() == text.len() { text } else { start.rsplit_once('\n').map_or(start, |(lines, _)| lines) }
}

pub fn fenced(tag: &str, code: &str) -> String {
    let fence = if code.contains("\n```") { "````" } else { "```" };
    let code = code.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if code.trim().is_empty() { String::new() } else { format!("{fence}{tag}\n{}\n{fence}", code.trim_end()) }
}

impl Brief {
    /// What stays the same from one leaf to the next comes first.
    pub fn background(&self, sections: &mut Sections, room: u32) {
        sections.add(1, "Project rules:\n", start_of(&self.guidance, room / 4));
        let above = self.above.iter().filter(|above| **above != self.task.instructions);
        sections.add(2, "This is part of: ", start_of(&above.cloned().join("\nand within that: "), room / 6));
        for Earlier { summary, interface } in &self.dependencies {
            sections.add(2, "Already done: ", &format!("{summary}\n{interface}"));
        }
    }

    pub fn contract(&self, sections: &mut Sections) {
        sections.add(ESSENTIAL, "Task: ", &self.task.instructions);
        sections.add(ESSENTIAL, "Interface:\n", &self.task.interface);
        sections.add(ESSENTIAL, "Constraints: ", &self.task.constraints.join("; "));
    }

    fn listed(&self) -> String {
        let sizes = self.listing.iter().scan(0, |size, path| {
            *size += estimate_tokens(path) + 1;
            Some(*size)
        });
        let (shown, rest) = self.listing.split_at(sizes.take_while(|size| *size <= LISTING_TOKENS).count());
        let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
        shown.join(", ") + &more
    }

    /// The first message of a tool loop or a planning call, and the files that are in it.
    pub(crate) fn render(&self, room: u32) -> (String, Vec<&str>) {
        let mut sections = Sections::default();
        self.background(&mut sections, room);
        sections.add(1, "", &self.setting);
        sections.add(2, "Skills:", &self.skills);
        sections.add(4, "Files: ", &self.listed());
        let shown = self.files.iter().filter(|(_, text)| !text.trim().is_empty());
        let places: Vec<_> = shown
            .map(|(path, text)| (path.as_str(), sections.add(3, &format!("{path}:\n"), &fenced("", text))))
            .collect();
        let excerpts: Vec<_> =
            self.excerpts.iter().map(|(path, text)| (path.as_str(), sections.add(2, "", text))).collect();
        self.contract(&mut sections);
        sections.add(ESSENTIAL, "Files to write: ", &self.task.outputs.join(", "));
        sections.add(1, "Functions to work on: ", &self.task.functions.join(", "));
        sections.add(1, "Checks that must pass:\n", &self.checks.join("\n"));
        sections.add(1, "", start_of(&self.failure, (room / 3).min(1200)));
        let kept = sections.admitted(room);
        let whole: Vec<&str> = places.into_iter().filter(|(_, at)| kept[*at]).map(|(path, _)| path).collect();
        let repeats = |at: usize| excerpts.iter().any(|(path, place)| *place == at && whole.contains(path));
        (sections.join(|at| kept[at] && !repeats(at)), whole)
    }
}
