//! Asking for one block of code, where it is known what is to be written.

mod apply;
mod neighbours;
mod prompt;
mod watch;

use divvy_llm_client::{Model, ModelError, Observer, Reply, Request};
use divvy_syntax::Language;
use divvy_task_model::Question;

pub(crate) use watch::UntilBlock;

use crate::brief::narrowed;
use crate::{Brief, Sampling, window_of};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    File,
    Function(String),
}

#[derive(Clone, Copy)]
pub struct Draft<'a> {
    pub brief: &'a Brief,
    pub path: &'a str,
    /// Empty for a new file.
    pub source: &'a [u8],
    pub target: &'a Target,
    /// Only a repair or a mend shows a function's body.
    pub question: Question,
    /// The source of the tests that concern the target.
    pub tests: &'a str,
}

impl Draft<'_> {
    fn language(&self) -> Option<Language> {
        Language::of(self.path)
    }

    fn function(&self) -> Option<&str> {
        match self.target {
            Target::File => None,
            Target::Function(name) => Some(name),
        }
    }

    /// Up to `count` independent replies. None if the question does not fit the window.
    pub async fn ask(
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
