//! Asking for a test that shows a reported bug.

use divvy_agent::{Sampling, blocks, fenced, sample_until, start_of, without_thinking};
use divvy_llm_client::{Model, ModelError};
use divvy_syntax::{Item, Kind, Language, outline, syntax_errors, with_imports, with_line_ends_of};

const REPORT_TOKENS: u32 = 500;
const MAX_TOKENS: u32 = 400;

/// A new test, written after the pattern of an old one and placed below it.
pub(super) struct NewTest<'a> {
    language: Language,
    source: &'a [u8],
    example: &'a Item,
    /// One that the file does not have yet.
    pub(super) name: String,
}

impl<'a> NewTest<'a> {
    /// `subject` is the name of the function that the report is about.
    pub(super) fn new(language: Language, source: &'a [u8], example: &'a Item, subject: &str) -> Self {
        let plain = subject.trim_matches('_');
        let name = match () {
            () if example.name.contains(' ') => format!("handles the reported case of {plain}"),
            () if example.name.starts_with("Test") => format!("TestRegression{plain}"),
            () => format!("test_{}_regression", plain.to_lowercase()),
        };
        let text = String::from_utf8_lossy(source);
        let mut names =
            (1..).map(|number| if number == 1 { name.clone() } else { format!("{name}{number}") });
        Self { language, source, example, name: names.find(|name| !text.contains(name)).unwrap_or_default() }
    }

    /// The file with a new test, once for each usable reply. `contract` is the subject's signature and docstring.
    pub(super) async fn ask(
        &self,
        model: &dyn Model,
        report: &str,
        contract: &str,
        sampling: Sampling,
    ) -> Result<Vec<Vec<u8>>, ModelError> {
        let (tag, example) = (self.language.tag(), self.flush_left(&self.example.text(self.source)));
        let question = format!(
            "A bug is reported:\n{}\n\nIt concerns:\n{}\n\nOne of the project's tests:\n{}\n\n\
            Write one short test like it, called `{}`, that runs the report's case and asserts the right result. \
            Reply with one fenced code block.",
            start_of(report, REPORT_TOKENS),
            fenced(tag, start_of(contract, REPORT_TOKENS / 3)),
            fenced(tag, &example),
            self.name
        );
        let head = example.split_inclusive('\n').scan(false, |is_done, line| {
            (!std::mem::replace(is_done, line.contains(&self.example.name))).then_some(line)
        });
        let head = head.collect::<String>().replacen(&self.example.name, &self.name, 1);
        let mut request = sampling.question("You are an expert programmer.", question);
        (request.opening, request.max_tokens) = (format!("```{tag}\n{}", head.trim_end()), Some(MAX_TOKENS));
        let count = model.info().await.batch.unwrap_or(1);
        let is_closed =
            |text: &str| text.starts_with("```") && text.ends_with('\n') && !blocks(text).is_empty();
        let replies = sample_until(model, &request, count, None, &is_closed).await?;
        let codes = replies
            .iter()
            .flat_map(|reply| blocks(without_thinking(&reply.text)).into_iter().map(|block| block.code));
        Ok(codes.filter_map(|code| self.placed(&code)).collect())
    }

    fn flush_left(&self, text: &str) -> String {
        text.replace("\r\n", "\n").replace(&format!("\n{}", self.example.indent(self.source)), "\n")
    }

    fn placed(&self, code: &str) -> Option<Vec<u8>> {
        let items = outline(self.language, code.as_bytes());
        let test = items.iter().find(|item| item.kind == Kind::Test && item.name == self.name)?;
        let own =
            " ".repeat(code[..test.span.start].chars().rev().take_while(|letter| *letter == ' ').count());
        let (indent, end) = (self.example.indent(self.source), self.example.span.end);
        let lines = test.text(code.as_bytes()).replace(&format!("\n{own}"), "\n");
        let lines: Vec<String> =
            lines.lines().map(|line| format!("{indent}{line}").trim_end().to_owned()).collect();
        let gap = if indent.is_empty() { self.language.conventions().gap } else { "\n\n" };
        let added = with_line_ends_of(self.source, &format!("{gap}{}", lines.join("\n")));
        let content = [&self.source[..end], added.as_bytes(), &self.source[end..]].concat();
        (syntax_errors(self.language, &content).len() <= syntax_errors(self.language, self.source).len())
            .then(|| with_imports(self.language, &content, Vec::new()))
    }
}
