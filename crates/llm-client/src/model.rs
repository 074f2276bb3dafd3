//! The trait behind which every model stands.

use std::ops::ControlFlow;
use std::time::Duration;

use async_trait::async_trait;

use crate::{Likelihood, ModelError, Reply, Request};

/// A language model. Dropping a call's future cancels it.
#[async_trait]
pub trait Model: Send + Sync {
    /// The name under which usage is kept and priced.
    fn name(&self) -> &str;

    /// What is known so far. It is asked before each prompt is built, so it must be cheap after the first time.
    async fn info(&self) -> ModelInfo {
        ModelInfo::default()
    }

    /// What it takes besides plain text. Like [`Self::info`], it must be cheap after the first time.
    async fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    /// One reply. Passing faults are retried in here, and nowhere else.
    async fn complete(&self, request: &Request, observer: &mut dyn Observer) -> Result<Reply, ModelError>;

    /// Independent replies to one prompt, one for each observer. Worth calling when [`ModelInfo::batch`] is over 1.
    async fn sample(
        &self,
        request: &Request,
        observers: &mut [&mut dyn Observer],
    ) -> Result<Vec<Reply>, ModelError> {
        let mut replies = Vec::new();
        for (offset, observer) in (0..).zip(observers) {
            let seed = request.seed.map(|seed| seed.wrapping_add(offset));
            replies.push(self.complete(&Request { seed, ..request.clone() }, *observer).await?);
        }
        Ok(replies)
    }

    /// Whether it keeps a prompt's start for the next request, and a request that is only for that has no price.
    async fn reads_ahead(&self) -> bool {
        false
    }

    /// Whether its replies go on from a request's [`opening`](Request::opening).
    async fn prefills(&self) -> bool {
        false
    }

    /// How likely `text` is to follow the request's opening. `None` from a model that cannot tell.
    async fn likelihood(&self, _request: &Request, _text: &str) -> Option<Likelihood> {
        None
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ModelInfo {
    /// The loaded context window, in tokens.
    pub window: Option<u32>,
    pub parameters: Option<u64>,
    /// How many replies to one prompt cost little more than one.
    pub batch: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Abilities {
    pub calls: NativeCalls,
    /// It takes images, as far as is known.
    pub sees: bool,
}

/// What becomes of a request's [`tools`](Request::tools).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NativeCalls {
    /// Nothing, so the prompt must describe them.
    #[default]
    None,
    /// A server lists them, and reads the calls out of the reply.
    Server,
    /// The chat template lists them and shows earlier calls, but new calls come as text.
    Template,
    /// The template only lists them, so an earlier call must stay in the text of its message.
    ListOnly,
}

#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    Text(&'a str),
    /// Thinking.
    Reasoning(&'a str),
    /// A piece of a native call's arguments.
    Arguments(&'a str),
    /// The try failed. What it streamed is void, and the next starts after `wait`.
    Retrying {
        cause: &'a str,
        wait: Duration,
    },
}

/// Watches a reply arrive. `Break` ends it with [`Finish::Halted`](crate::Finish::Halted).
pub trait Observer: Send {
    fn on(&mut self, progress: Progress<'_>) -> ControlFlow<()>;

    /// So many of the prompt's tokens have been read. Few servers tell that.
    fn reading(&mut self, _done: u64, _total: u64) {}

    /// A text at which it would end the reply. A server may end it there by itself, and leave that text out.
    fn stop_text(&self) -> Option<&str> {
        None
    }
}

impl<F: FnMut(Progress<'_>) -> ControlFlow<()> + Send> Observer for F {
    fn on(&mut self, progress: Progress<'_>) -> ControlFlow<()> {
        self(progress)
    }
}
