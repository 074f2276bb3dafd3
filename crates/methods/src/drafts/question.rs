//! Asking for one block of code, where it is known what is to be written.

use divvy_agent::{Brief, Sampling, narrowed, window_of};
use divvy_llm_client::{Model, ModelError, Observer, Reply, Request};
use divvy_syntax::Language;
use divvy_task_model::Question;

use super::watch;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Target {
    File,
    Function(String),
}

#[derive(Clone, Copy)]
pub(super) struct Draft<'a> {
    pub(super) brief: &'a Brief,
    pub(super) path: &'a str,
    /// Empty for a new file.
    pub(super) source: &'a [u8],
    pub(super) target: &'a Target,
    /// Only a repair shows a function's body.
    pub(super) question: Question,
    /// The source of the tests that concern the target.
    pub(super) tests: &'a str,
}

impl Draft<'_> {
    pub(super) fn language(&self) -> Option<Language> {
        Language::of(self.path)
    }

    pub(super) fn function(&self) -> Option<&str> {
        match self.target {
            Target::File => None,
            Target::Function(name) => Some(name),
        }
    }

    /// Up to `count` independent replies. None if the question does not fit the window.
    pub(super) async fn ask(
        &self,
        model: &dyn Model,
        sampling: Sampling,
        count: usize,
    ) -> Result<Vec<Reply>, ModelError> {
        let mut window = window_of(model.info().await);
        loop {
            let request: Request = self.request(window, sampling);
            let size = request.estimated_tokens();
            if size >= window {
                return Ok(Vec::new());
            }
            let mut watches: Vec<_> = (0..count).map(|_| watch::Watch::new(self)).collect();
            let mut observers: Vec<&mut dyn Observer> = watches.iter_mut().map(|watch| watch as _).collect();
            match model.sample(&request, &mut observers).await {
                Err(ModelError::Overflow { window: told }) => window = narrowed(window, told, size * 2),
                replies => return replies,
            }
        }
    }
}
