//! Questions that take one call.

use std::ops::ControlFlow;

use divvy_llm_client::{Model, ModelError, Observer, Progress, Reply, Request};

use crate::repetition::Repetition;

/// `None` if the request does not fit the window. A reply is halted once `span` bytes of it repeat.
pub(crate) async fn ask_once(
    model: &dyn Model,
    request: &Request,
    span: usize,
) -> Result<Option<Reply>, ModelError> {
    match model.complete(request, &mut Repetition::over(span)).await {
        Err(ModelError::Overflow { .. }) => Ok(None),
        reply => reply.map(Some),
    }
}

/// `count` replies, each halted once its text `is_enough`. None if the request does not fit the window.
/// A server may end them at `stop_text` by itself.
pub async fn sample_until(
    model: &dyn Model,
    request: &Request,
    count: usize,
    stop_text: Option<&str>,
    is_enough: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Vec<Reply>, ModelError> {
    let mut watches = vec![Until { text: String::new(), stop_text, is_enough }; count];
    let mut observers: Vec<&mut dyn Observer> = watches.iter_mut().map(|watch| watch as _).collect();
    match model.sample(request, &mut observers).await {
        Err(ModelError::Overflow { .. }) => Ok(Vec::new()),
        replies => replies,
    }
}

#[derive(Clone)]
struct Until<'a> {
    text: String,
    stop_text: Option<&'a str>,
    is_enough: &'a (dyn Fn(&str) -> bool + Sync),
}

impl Observer for Until<'_> {
    fn on(&mut self, progress: Progress<'_>) -> ControlFlow<()> {
        match progress {
            Progress::Text(piece) => self.text += piece,
            Progress::Retrying { .. } => self.text.clear(),
            _ => {}
        }
        if (self.is_enough)(&self.text) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn stop_text(&self) -> Option<&str> {
        self.stop_text
    }
}
