//! The terminal, while a model is being found and loaded.

use divvy_settings::Host;
use indicatif::{ProgressBar, ProgressStyle};

const BAR: &str = "{wide_bar} {percent}%, {eta} left";

#[derive(Default)]
pub(crate) struct Terminal {
    shown: Option<(String, ProgressBar)>,
}

impl Host for Terminal {
    fn note(&mut self, text: &str) {
        super::note(text);
    }

    fn progress(&mut self, what: &str, done: u64, total: u64) {
        self.shown.take_if(|(earlier, _)| earlier != what);
        let (_, bar) = self.shown.get_or_insert_with(|| {
            super::note(what);
            let style = ProgressStyle::with_template(BAR).unwrap_or(ProgressStyle::default_bar());
            (what.to_owned(), ProgressBar::new(total).with_style(style))
        });
        bar.set_position(done);
    }

    fn confirm(&mut self, question: &str) -> bool {
        super::confirm(question)
    }

    fn command_with(&self, flags: &str) -> String {
        let typed: Vec<String> = std::env::args().skip(1).collect();
        let again =
            shlex::try_join(typed.iter().map(String::as_str)).ok().filter(|typed| !typed.contains("api-key"));
        format!("divvy {flags} {}", again.unwrap_or("GOAL".into()))
    }
}
