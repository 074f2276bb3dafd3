//! A model whose calls are published, recorded and held to the budget.

use std::ops::ControlFlow;
use std::time::Instant;

use async_trait::async_trait;
use divvy_llm_client::{
    Abilities, Likelihood, Model, ModelError, ModelInfo, Observer, Progress, Reply, Request, estimate_tokens,
};
use divvy_task_model::{Event, Prices, Tokens};
use serde_json::json;

use crate::models::budget::Budget;
use crate::models::replay::Replays;
use crate::models::speech::Speech;
use crate::storage::log::Log;

pub(crate) struct Meter<'a> {
    pub(super) log: &'a Log,
    pub(super) budget: &'a Budget,
    pub(super) replays: &'a Replays,
    pub(super) prices: &'a Prices,
    pub(crate) node: String,
    pub(crate) model: &'a dyn Model,
}

#[async_trait]
impl Model for Meter<'_> {
    fn name(&self) -> &str {
        self.model.name()
    }

    async fn info(&self) -> ModelInfo {
        self.model.info().await
    }

    async fn abilities(&self) -> Abilities {
        self.model.abilities().await
    }

    async fn complete(&self, request: &Request, observer: &mut dyn Observer) -> Result<Reply, ModelError> {
        Ok(self.sample(request, &mut [observer]).await?.pop().unwrap_or_default())
    }

    async fn sample(
        &self,
        request: &Request,
        observers: &mut [&mut dyn Observer],
    ) -> Result<Vec<Reply>, ModelError> {
        let Some((first, others)) = observers.split_first_mut() else { return Ok(Vec::new()) };
        let request = &self.log.secrets.masked_request(request);
        if let Some(mut replies) = self.replays.take(self.log, &self.node, self.model.name(), request) {
            self.log.secrets.restore_replies(&mut replies);
            return Ok(replies);
        }
        let mut call = Call {
            meter: self,
            request,
            started: Instant::now(),
            observer: &mut **first,
            streamed: String::new(),
            speech: Speech::of(&self.node),
        };
        let mut replies = match others {
            [] => self.model.complete(request, &mut call).await.map(|reply| vec![reply]),
            others => {
                let mut all: Vec<&mut dyn Observer> = vec![&mut call];
                all.extend(others.iter_mut().map(|other| &mut **other as &mut dyn Observer));
                self.model.sample(request, &mut all).await
            }
        }?;
        call.record(&replies, true);
        self.keep_budget().await;
        self.log.secrets.restore_replies(&mut replies);
        Ok(replies)
    }

    async fn prefills(&self) -> bool {
        self.model.prefills().await
    }

    async fn likelihood(&self, request: &Request, text: &str) -> Option<Likelihood> {
        let (request, mut text) = (&self.log.secrets.masked_request(request), text.to_owned());
        self.log.secrets.mask(&mut text);
        let (started, likelihood) = (Instant::now(), self.model.likelihood(request, &text).await?);
        let text = format!("{text}\n[scored: {:.1}]", likelihood.log_probability);
        self.record(request, &[Reply { text, usage: likelihood.usage, ..Reply::default() }], started, false);
        self.keep_budget().await;
        Some(likelihood)
    }
}

impl Meter<'_> {
    /// `is_whole`: a resumed run may use the replies again.
    fn record(&self, request: &Request, replies: &[Reply], started: Instant, is_whole: bool) {
        let Self { log, prices, node, model, .. } = self;
        let tokens = replies.iter().fold(Tokens::default(), |sum, reply| Tokens {
            input: sum.input.saturating_add(reply.usage.input),
            output: sum.output.saturating_add(reply.usage.output),
        });
        // Each request of a conversation would store them again.
        let mut request = request.clone();
        for message in &mut request.messages {
            message.content.extend(message.images.drain(..).map(|_| "\n[image]"));
        }
        let mut transcript =
            json!({"model": model.name(), "request": request, "replies": replies, "whole": is_whole});
        log.secrets.mask_json(&mut transcript);
        let is_stored = log.recorder().is_stored();
        let transcript = is_stored.then(|| log.store.put(transcript.to_string().as_bytes()));
        _ = log.emit(Event::ModelCalled {
            node: node.clone(),
            model: model.name().to_owned(),
            tokens,
            cost_usd: prices.find(model.name()).map(|price| price.of(tokens)),
            millis: started.elapsed().as_millis() as u64,
            transcript: transcript.and_then(Result::ok).unwrap_or_default(),
        });
    }

    async fn keep_budget(&self) {
        if let Some(reason) = self.budget.spent() {
            self.log.control.pause(reason);
        }
        // The halt drops this call's step. It may also come from a journal that could not take the call.
        if self.log.control.is_halted() {
            std::future::pending::<()>().await;
        }
    }
}

/// A call under way. Of a batch, only the first reply is published.
struct Call<'a> {
    meter: &'a Meter<'a>,
    request: &'a Request,
    started: Instant,
    observer: &'a mut dyn Observer,
    /// What has arrived and is not recorded yet.
    streamed: String,
    speech: Option<Speech>,
}

impl Call<'_> {
    fn record(&mut self, replies: &[Reply], is_whole: bool) {
        self.streamed.clear();
        self.meter.record(self.request, replies, self.started, is_whole);
    }
}

impl Observer for Call<'_> {
    fn on(&mut self, progress: Progress<'_>) -> ControlFlow<()> {
        let node = self.meter.node.clone();
        self.speech
            .iter_mut()
            .flat_map(|speech| speech.hear(progress))
            .for_each(|event| _ = self.meter.log.emit(event));
        _ = self.meter.log.emit(match progress {
            Progress::Text(text) | Progress::Arguments(text) | Progress::Reasoning(text) => {
                self.streamed += text;
                Event::Text {
                    node,
                    text: text.to_owned(),
                    thinking: matches!(progress, Progress::Reasoning(_)),
                }
            }
            Progress::Retrying { cause, wait } => {
                self.streamed.clear();
                Event::Retrying { node, cause: cause.to_owned(), wait_ms: wait.as_millis() as u64 }
            }
        });
        self.observer.on(progress)
    }

    fn reading(&mut self, done: u64, total: u64) {
        _ = self.meter.log.emit(Event::Reading { node: self.meter.node.clone(), done, total });
    }

    fn stop_text(&self) -> Option<&str> {
        self.observer.stop_text()
    }
}

impl Drop for Call<'_> {
    /// A reply that was dropped halfway is paid for all the same.
    fn drop(&mut self) {
        if !self.streamed.is_empty() {
            let usage = divvy_llm_client::Usage {
                input: self.request.estimated_tokens().into(),
                output: estimate_tokens(&self.streamed).into(),
            };
            let reply = Reply {
                text: self.streamed.clone(),
                finish: divvy_llm_client::Finish::Halted,
                usage,
                ..Reply::default()
            };
            self.record(&[reply], false);
        }
    }
}
