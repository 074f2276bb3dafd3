//! The question that a draft asks.

use divvy_llm_client::{Message, Request};
use divvy_syntax::{Item, Kind, Language, outline};

use divvy_task_model::Question;

use super::Draft;
use crate::Sampling;
use crate::brief::{ESSENTIAL, Sections, fenced, start_of};

/// Reading costs a local model as much as writing, so these are kept small whatever the window.
const NEIGHBOUR_TOKENS: u32 = 500;
const TEST_TOKENS: u32 = 500;
const FAILURE_TOKENS: u32 = 250;

impl Draft<'_> {
    pub(super) fn request(&self, window: u32, sampling: Sampling) -> Request {
        let room = window / 2;
        let mut sections = Sections::default();
        self.brief.background(&mut sections, room);
        let (system, start) = match (self.function(), self.language()) {
            (Some(name), Some(language)) => (
                include_str!("../prompts/draft_function.txt"),
                self.about_function(&mut sections, name, language),
            ),
            _ => {
                self.about_file(&mut sections);
                (include_str!("../prompts/draft_file.txt"), String::new())
            }
        };
        let messages = vec![Message::system(system.trim_end()), Message::user(sections.fit(room))];
        let opening =
            self.language().map(|language| format!("```{}{start}", language.tag())).unwrap_or_default();
        Request { opening, ..sampling.request(messages) }
    }

    /// Gives the text with which the code must start, if that is known.
    fn about_function(&self, sections: &mut Sections, name: &str, language: Language) -> String {
        let items = outline(language, self.source);
        // Of overloads, the unfinished one is meant.
        let target = items.iter().filter(|item| item.path() == name).min_by_key(|item| !item.unfinished);
        let code = |text: &str| fenced(language.tag(), text);
        let neighbours = self.neighbours(&items, target, language);
        sections.add(
            3,
            &format!("{} already has, for you to use:\n", self.path),
            &code(start_of(&neighbours, NEIGHBOUR_TOKENS)),
        );
        self.other_files(sections, |path| {
            self.brief.task.inputs.iter().any(|input| input == path) && self.tests.is_empty()
        });
        self.brief.contract(sections);
        sections.add(1, "It must pass:\n", &code(start_of(self.tests, TEST_TOKENS)));
        let (kind, owner) = (language.name(), target.and_then(|item| item.owner.as_ref()));
        let place = owner.map(|owner| format!(" of `{owner}`")).unwrap_or_default();
        let failure = start_of(&self.brief.failure, FAILURE_TOKENS);
        match (target, self.question) {
            (Some(item), Question::Repair | Question::Mend) => {
                sections.add(
                    ESSENTIAL,
                    &format!("This {kind} function{place} is not right yet:\n"),
                    &code(&self.indented(item, item.text(self.source))),
                );
                sections.add(1, "", failure);
                sections.add(ESSENTIAL, "", &format!("Write the corrected `{}`.", item.name));
            }
            (Some(item), _) => {
                sections.add(
                    ESSENTIAL,
                    &format!("Write this {kind} function{place}:\n"),
                    &code(&self.indented(item, item.contract(self.source))),
                );
                sections.add(1, "", failure);
            }
            (None, _) => {
                sections.add(1, "", failure);
                sections.add(ESSENTIAL, "", &format!("Write the {kind} function `{name}`."));
            }
        }
        target.map(|item| format!("\n{}", language.opening(item, self.source))).unwrap_or_default()
    }

    /// Gives an item's first line the indent that its others have.
    fn indented(&self, item: &Item, text: String) -> String {
        let indent = self.source[..item.span.start].iter().rev().take_while(|byte| b" \t".contains(byte));
        indent.map(|&byte| char::from(byte)).chain(text.chars()).collect()
    }

    /// Imports, types, and the signatures of the functions that work. Constructors show an object's fields.
    fn neighbours(&self, items: &[Item], target: Option<&Item>, language: Language) -> String {
        let (owner, conventions) =
            (target.and_then(|target| target.owner.as_deref()), language.conventions());
        let shown = items.iter().filter(|item| {
            Some(*item) != target
                && (item.owner.is_none() || item.owner.as_deref() == owner || conventions.has_free_methods)
        });
        let lines = shown.filter_map(|item| {
            let text = match item.kind {
                Kind::Import | Kind::Definition => {
                    start_of(&item.text(self.source), NEIGHBOUR_TOKENS / 4).to_owned()
                }
                Kind::Function if item.unfinished || item.name == "main" => return None,
                Kind::Function
                    if item.name == conventions.constructor || Some(item.name.as_str()) == owner =>
                {
                    item.text(self.source)
                }
                Kind::Function => format!("{}{}", item.signature, conventions.elided_body),
                Kind::Container if item.name != "tests" => item.signature.clone(),
                _ => return None,
            };
            Some(self.indented(item, text) + "\n")
        });
        lines.collect()
    }

    fn other_files(&self, sections: &mut Sections, wanted: impl Fn(&str) -> bool) {
        for (path, text) in self.brief.files.iter().filter(|(path, _)| path != self.path && wanted(path)) {
            sections.add(
                3,
                &format!("{path}:\n"),
                &fenced(Language::of(path).map_or("", Language::tag), text),
            );
        }
    }

    fn about_file(&self, sections: &mut Sections) {
        let (path, tag) = (self.path, self.language().map_or("", Language::tag));
        self.other_files(sections, |_| true);
        sections.add(
            ESSENTIAL,
            &format!("{path} is now:\n"),
            &fenced(tag, &String::from_utf8_lossy(self.source)),
        );
        self.brief.contract(sections);
        sections.add(1, "It is checked with:\n", &self.brief.checks.join("\n"));
        sections.add(1, "", start_of(&self.brief.failure, FAILURE_TOKENS));
        sections.add(ESSENTIAL, "", &format!("Write the complete file {path}."));
    }
}
