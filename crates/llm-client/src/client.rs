//! A model behind an OpenAI-compatible server. All retrying happens here.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use hyper::header::RETRY_AFTER;
use serde_json::{Map, Value};
use tokio::sync::OnceCell;

use crate::body::Dialect;
use crate::fault::{Fault, Kind};
use crate::probe::Facts;
use crate::stream::Assembly;
use crate::{
    Endpoint, Model, ModelError, ModelInfo, Observer, Progress, Reply, Request, Usage, estimate_tokens,
    parameters_in_name, stream, transport,
};

const MAX_TRIES: u32 = 8;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// No server in use has a smaller window.
const SMALLEST_WINDOW: u32 = 2048;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HttpOptions {
    /// The window, where the server does not tell or a smaller one is wanted.
    pub context_tokens: Option<u32>,
    /// Merged into each request. A null removes a field.
    pub extra: Map<String, Value>,
    pub think: Option<bool>,
    /// For one try, from start to end.
    pub request_timeout: Option<Duration>,
    pub retry_max_wait: Duration,
}

impl Default for HttpOptions {
    fn default() -> Self {
        let retry_max_wait = Duration::from_secs(30);
        Self { context_tokens: None, extra: Map::new(), think: None, request_timeout: None, retry_max_wait }
    }
}

pub struct HttpModel {
    name: String,
    options: HttpOptions,
    facts: OnceCell<Facts>,
    learnt: Mutex<Learnt>,
}

#[derive(Clone)]
struct Learnt {
    endpoint: Endpoint,
    dialect: Dialect,
    window: Option<u32>,
}

impl HttpModel {
    pub fn new(endpoint: Endpoint, name: impl Into<String>, options: HttpOptions) -> Self {
        let learnt = Learnt { endpoint, dialect: Dialect::default(), window: options.context_tokens };
        Self { name: name.into(), options, facts: OnceCell::new(), learnt: Mutex::new(learnt) }
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn facts(&self) -> Facts {
        let endpoint = self.learnt().endpoint.clone();
        let probed =
            self.facts.get_or_try_init(|| async { endpoint.facts(&self.name).await.ok_or(()) }).await;
        let facts = probed.copied().unwrap_or_default();
        Facts {
            window: facts.window.into_iter().chain(self.learnt().window).min(),
            parameters: facts.parameters.or_else(|| parameters_in_name(&self.name)),
            ..facts
        }
    }

    async fn try_once(
        &self,
        endpoint: &Endpoint,
        body: &Value,
        observer: &mut dyn Observer,
    ) -> Result<Assembly, Fault> {
        let passing = |cause| Fault::new(Kind::Passing, cause);
        let exchange = async {
            let response = transport::send(endpoint, &endpoint.api("chat/completions"), Some(body))
                .await
                .map_err(passing)?;
            let status = response.status();
            if status.is_success() {
                return stream::read(response.into_body(), observer).await;
            }
            let retry_after = response.headers().get(RETRY_AFTER).cloned();
            let text = transport::text(response).await.unwrap_or_default();
            Err(Fault::from_response(
                status.as_u16(),
                &text,
                retry_after.as_ref().and_then(|value| value.to_str().ok()),
            ))
        };
        let Some(limit) = self.options.request_timeout else { return exchange.await };
        let answer = tokio::time::timeout(limit, exchange).await;
        answer.unwrap_or_else(|_| Err(passing(format!("no whole reply in {limit:?} (--request-timeout)"))))
    }

    /// Refuses a reply that is cut, or that answers a prompt which was.
    fn accept(&self, assembly: Assembly, estimate: u32, window: Option<u32>) -> Result<Reply, Fault> {
        let counted =
            assembly.usage.and_then(|usage| u32::try_from(usage.input).ok()).filter(|&input| input > 0);
        let filled_window = counted.filter(|&input| match window {
            Some(window) => input.abs_diff(window) <= 1,
            None => input >= SMALLEST_WINDOW && input.is_power_of_two() && estimate > input + input / 2,
        });
        if let Some(filled) = filled_window {
            self.learnt().window = Some(window.unwrap_or(filled));
            return Err(Fault::new(Kind::Overflow, "the server cut the prompt"));
        }
        if assembly.is_empty()
            && counted.is_none()
            && estimate > window.map_or(SMALLEST_WINDOW, |window| window / 2)
        {
            return Err(Fault::new(Kind::Overflow, "the server answered a long prompt with nothing"));
        }
        if !assembly.finished {
            return Err(Fault::new(Kind::Passing, "the reply broke off"));
        }
        let Assembly { reply, usage, .. } = assembly;
        let written = [&reply.text, &reply.reasoning]
            .into_iter()
            .chain(reply.tool_calls.iter().map(|call| &call.arguments));
        let guess = Usage {
            input: estimate.into(),
            output: written.map(|text| u64::from(estimate_tokens(text))).sum(),
        };
        Ok(Reply { usage: usage.filter(|_| counted.is_some()).unwrap_or(guess), ..reply })
    }

    /// Whether the next try will differ from the one that failed.
    fn adapt(&self, fault: &Fault, sent: &Value, tried: &Endpoint) -> bool {
        let mut learnt = self.learnt();
        if let Some(window) = fault.window().filter(|_| fault.kind == Kind::Overflow) {
            let is_news = learnt.window.is_none_or(|known| window < known);
            learnt.window = learnt.window.min(Some(window)).or(Some(window));
            return is_news;
        }
        match tried.versioned().filter(|_| fault.kind == Kind::NotFound) {
            Some(versioned) => learnt.endpoint = versioned,
            None => return learnt.dialect.learn(fault, sent),
        }
        true
    }

    fn wait(&self, failed: u32, fault: &Fault) -> Duration {
        let backoff = (FIRST_WAIT * 2_u32.pow(failed - 1)).mul_f64(0.75 + fastrand::f64() / 2.0);
        fault.retry_after.unwrap_or(backoff).min(self.options.retry_max_wait)
    }

    async fn give_up(&self, fault: &Fault, endpoint: &Endpoint) -> ModelError {
        match endpoint.error(fault) {
            ModelError::Overflow { .. } => ModelError::Overflow { window: self.facts().await.window },
            ModelError::Refused { cause, mend } if fault.kind == Kind::UnknownModel => {
                let names = endpoint.models().await.unwrap_or_default();
                let listed = names.iter().take(30).cloned().collect::<Vec<_>>().join(", ");
                ModelError::Refused {
                    cause,
                    mend: if listed.is_empty() { mend } else { format!("{mend}: {listed}") },
                }
            }
            error => error,
        }
    }
}

#[async_trait]
impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.name
    }

    async fn info(&self) -> ModelInfo {
        let Facts { window, parameters, .. } = self.facts().await;
        ModelInfo { window, parameters, batch: None }
    }

    async fn complete(&self, request: &Request, observer: &mut dyn Observer) -> Result<Reply, ModelError> {
        let estimate = request.prompt_tokens.unwrap_or_else(|| request.estimated_tokens());
        let (mut failed, mut adapted) = (0, 0);
        loop {
            let Facts { window, server, .. } = self.facts().await;
            let room = window.map(|window| window.saturating_sub(estimate));
            if room == Some(0) {
                return Err(ModelError::Overflow { window });
            }
            let max_tokens = request.max_tokens.map(|wanted| room.map_or(wanted, |room| room.min(wanted)));
            let Learnt { endpoint, dialect, .. } = self.learnt().clone();
            let body =
                dialect.body(&self.name, &Request { max_tokens, ..request.clone() }, &self.options, server);
            let outcome = self.try_once(&endpoint, &body, observer).await;
            let fault = match outcome.and_then(|assembly| self.accept(assembly, estimate, window)) {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            // A refused field that --extra puts back would be learnt for ever.
            if adapted < MAX_TRIES && self.adapt(&fault, &body, &endpoint) {
                adapted += 1;
                continue;
            }
            failed += 1;
            if fault.kind != Kind::Passing || failed == MAX_TRIES {
                return Err(self.give_up(&fault, &endpoint).await);
            }
            let wait = self.wait(failed, &fault);
            _ = observer.on(Progress::Retrying { cause: &fault.shown(&endpoint), wait });
            tokio::time::sleep(wait).await;
        }
    }
}
