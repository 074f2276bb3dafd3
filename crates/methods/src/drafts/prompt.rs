//! The question that a draft asks.

use divvy_agent::{ESSENTIAL, Sampling, Sections, fenced, start_of};
use divvy_llm_client::Request;
use divvy_syntax::{Language, outline};
use divvy_task_model::Question;

use super::neighbours::neighbours;
use super::question::Draft;

/// Reading costs a local model as much as writing, so these are kept small whatever the window.
const TEST_TOKENS: u32 = 500;
const FAILURE_TOKENS: u32 = 250;

impl Draft<'_> {
    pub(super) fn request(&self, window: u32, sampling: Sampling) -> Request {
        let room = window / 2;
        let mut sections = Sections::default();
        self.brief.background(&mut sections, room);
        let (system, start) = match (self.function(), self.language()) {
            (Some(name), Some(language)) => {
                (include_str!("draft_function.txt"), self.about_function(&mut sections, name, language))
            }
            _ => {
                self.about_file(&mut sections);
                (include_str!("draft_file.txt"), String::new())
            }
        };

        let opening =
            self.language().map(|language| format!("```{}{start}", language.tag())).unwrap_or_default();
        Request { opening, ..sampling.question(system, sections.fit(room)) }
    }

    /// Gives the text with which the code must start, if that is known.
    fn about_function(&self, sections: &mut Sections, name: &str, language: Language) -> String {
        let items = outline(language, self.source);
        // Of overloads, the unfinished one is meant.
        let target = items.iter().filter(|item| item.path() == name).min_by_key(|item| !item.unfinished);
        let code = |text: &str| fenced(language.tag(), text);
        for (path, text) in &self.brief.excerpts {
            sections.add(3, &format!("{path} defines:\n"), &code(text));
        }
        let beside = code(&neighbours(language, self.source, &items, target));
        sections.add(3, &format!("{} already has, for you to use:\n", self.path), &beside);
        self.other_files(sections, |path| {
            self.brief.task.inputs.iter().any(|input| input == path) && self.tests.is_empty()
        });
        self.brief.contract(sections);
        sections.add(1, "It must pass:\n", &code(start_of(self.tests, TEST_TOKENS)));
        let (kind, owner) = (language.name(), target.and_then(|item| item.owner.as_ref()));
        let place = owner.map(|owner| format!(" of `{owner}`")).unwrap_or_default();
        let failure = start_of(&self.brief.failure, FAILURE_TOKENS);
        let (heading, shown, request) = match (target, self.question) {
            (Some(item), Question::Repair) => (
                format!("This {kind} function{place} is not right yet:\n"),
                item.indent(self.source) + &item.text(self.source),
                format!("Write the corrected `{}`.", item.name),
            ),
            (Some(item), _) => (
                format!("Write this {kind} function{place}:\n"),
                item.indent(self.source) + &item.contract(self.source),
                String::new(),
            ),
            (None, _) => (String::new(), String::new(), format!("Write the {kind} function `{name}`.")),
        };
        sections.add(ESSENTIAL, &heading, &code(&shown));
        sections.add(1, "", failure);
        sections.add(ESSENTIAL, "", &request);
        target.map(|item| format!("\n{}", language.opening(item, self.source))).unwrap_or_default()
    }

    fn other_files(&self, sections: &mut Sections, wanted: impl Fn(&str) -> bool) {
        for (path, text) in self.brief.files.iter().filter(|(path, _)| path != self.path && wanted(path)) {
            let tag = Language::of(path).map_or("", Language::tag);
            sections.add(3, &format!("{path}:\n"), &fenced(tag, text));
        }
    }

    fn about_file(&self, sections: &mut Sections) {
        let (path, tag) = (self.path, self.language().map_or("", Language::tag));
        self.other_files(sections, |_| true);
        let code = fenced(tag, &String::from_utf8_lossy(self.source));
        sections.add(ESSENTIAL, &format!("{path} is now:\n"), &code);
        self.brief.contract(sections);
        sections.add(1, "It is checked with:\n", &self.brief.checks.join("\n"));
        sections.add(1, "", start_of(&self.brief.failure, FAILURE_TOKENS));
        sections.add(ESSENTIAL, "", &format!("Write the complete file {path}."));
    }
}
