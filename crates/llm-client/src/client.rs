//! A model behind an OpenAI-compatible server. All retrying happens here.

use std::time::Duration;

use async_trait::async_trait;
use hyper::header::RETRY_AFTER;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::body::{Dialect, Manner};
use crate::echo::Echoes;
use crate::fault::{Fault, Kind};
use crate::overflow::{Counted, SMALLEST_WINDOW, cut_at, with_margin};
use crate::probe::Facts;
use crate::sample::{Sample, cut_thought, with_thought};
use crate::stream::Assembly;
use crate::{
    Abilities, Endpoint, HttpOptions, Likelihood, Model, ModelError, ModelInfo, NativeCalls, Observer,
    Progress, Quirks, Reply, Request, Usage, estimate_tokens, parameters_in_name, stream, transport,
};

const MAX_TRIES: u32 = 8;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const OVERTHINKING: &str =
    "its thinking went past the budget, so it is asked to answer from what it has (--think-budget)";

pub struct HttpModel {
    name: String,
    given: Endpoint,
    options: HttpOptions,
    facts: OnceCell<Facts>,
    prefills: OnceCell<bool>,
    learnt: Mutex<Learnt>,
    echoes: Mutex<Echoes>,
    latest: Mutex<Option<Counted>>,
}

/// From the server's answers.
#[derive(Default)]
struct Learnt {
    /// Its address, where that has lacked the version.
    versioned: Option<Endpoint>,
    dialect: Dialect,
    window: Option<u32>,
    /// The model has been seen to think.
    thinks: bool,
    /// The server has refused them.
    lacks_tools: bool,
    lacks_images: bool,
}

impl HttpModel {
    pub fn new(endpoint: Endpoint, name: impl Into<String>, options: HttpOptions) -> Self {
        let learnt = Mutex::new(Learnt { window: options.context_tokens, ..Learnt::default() });
        let (facts, prefills, echoes, latest) = Default::default();
        Self { name: name.into(), given: endpoint, options, facts, prefills, learnt, echoes, latest }
    }

    fn endpoint(&self) -> Endpoint {
        self.learnt.lock().versioned.as_ref().unwrap_or(&self.given).clone()
    }

    async fn facts(&self) -> Facts {
        let endpoint = self.endpoint();
        let probed =
            self.facts.get_or_try_init(|| async { endpoint.facts(&self.name).await.ok_or(()) }).await;
        let facts = probed.copied().unwrap_or_default();
        Facts {
            window: facts.window.into_iter().chain(self.learnt.lock().window).min(),
            parameters: facts.parameters.or_else(|| parameters_in_name(&self.name)),
            ..facts
        }
    }

    async fn try_once(
        &self,
        endpoint: &Endpoint,
        body: &Value,
        samples: &mut [Sample<'_>],
    ) -> Result<Vec<Assembly>, Fault> {
        let passing = |cause| Fault::new(Kind::Passing, cause);
        let exchange = async {
            let response = transport::send(endpoint, &endpoint.api("chat/completions"), Some(body))
                .await
                .map_err(passing)?;
            let status = response.status();
            if status.is_success() {
                return stream::read(response.into_body(), samples).await;
            }
            let retry_after = response.headers().get(RETRY_AFTER).cloned();
            let text = transport::text(response).await.unwrap_or_default();
            let retry_after = retry_after.as_ref().and_then(|value| value.to_str().ok());
            Err(Fault::from_response(status.as_u16(), &text, retry_after))
        };
        let Some(limit) = self.options.request_timeout else { return exchange.await };
        let answer = tokio::time::timeout(limit, exchange).await;
        answer.unwrap_or_else(|_| Err(passing(format!("no whole reply in {limit:?} (--request-timeout)"))))
    }

    /// The prompt is read once, so the first reply bears its tokens. If the server has counted, it bears all.
    fn accept_all(
        &self,
        assemblies: Vec<Assembly>,
        request: &Request,
        estimate: u32,
        facts: Facts,
    ) -> Result<Vec<Reply>, Fault> {
        let window = facts.window;
        if let Some(first) = assemblies.first().filter(|_| facts.offers().is_silent_on_faults) {
            self.refuse_silent_fault(first, request, window)?;
        }
        let is_counted = assemblies.first().is_some_and(|first| first.usage.is_some());
        let mut replies = Vec::new();
        for assembly in assemblies {
            self.echoes.lock().keep(&assembly);
            let mut reply = self.accept(assembly, if replies.is_empty() { estimate } else { 0 }, window)?;
            if is_counted && !replies.is_empty() {
                reply.usage = Usage::default();
            }
            replies.push(reply);
        }
        Ok(replies)
    }

    /// A prompt that has grown and is counted as smaller has lost its oldest messages.
    fn refuse_silent_fault(
        &self,
        assembly: &Assembly,
        request: &Request,
        window: Option<u32>,
    ) -> Result<(), Fault> {
        if assembly.finished && !assembly.has_reason {
            return Err(Fault::new(
                Kind::Passing,
                "the server failed in the middle of its reply; its log says why",
            ));
        }
        // A version that does not tell its window counts only what it has not cached.
        let tokens =
            assembly.usage.and_then(|usage| u32::try_from(usage.input).ok()).filter(|_| window.is_some());
        let Some(tokens) = tokens else { return Ok(()) };
        let earlier = self.latest.lock().replace(Counted { messages: request.messages.clone(), tokens });
        match earlier.is_some_and(|earlier| earlier.is_start_of(request) && tokens <= earlier.tokens) {
            true => Err(Fault::new(Kind::Overflow, "the server dropped the oldest messages")),
            false => Ok(()),
        }
    }

    /// A draft is written without thinking, unless the user has said otherwise.
    async fn manner<'a>(&self, request: &Request) -> Manner<'a> {
        let (facts, is_draft) = (self.facts().await, !request.opening.is_empty() && request.schema.is_none());
        let is_hasty = is_draft && self.options.think.is_none();
        // An unknown server may refuse the switch, so it gets none until there is thinking to switch off.
        let takes_switch = facts.server.is_some() || self.learnt.lock().thinks;
        let think = self.options.think.or((is_hasty && takes_switch).then_some(false));
        Manner {
            server: facts.offers(),
            samples: 1,
            stop: None,
            prefills: is_draft && think != Some(true) && self.prefills().await,
            think,
            think_budget: if is_hasty { Some(0) } else { self.options.think_budget }
                .filter(|_| think != Some(false)),
        }
    }

    /// One request, with as many samples as there are observers.
    async fn ask(
        &self,
        request: &Request,
        observers: &mut [&mut dyn Observer],
    ) -> Result<Vec<Reply>, ModelError> {
        let stop = observers.first().and_then(|first| first.stop_text()).map(str::to_owned);
        let mut manner = Manner { samples: observers.len(), ..self.manner(request).await };
        // Thinking may hold the text too.
        manner.stop = stop.as_deref().filter(|_| manner.prefills);
        let (mut failed, mut adapted, mut wasted) = (0, 0, 0);
        let (mut request, mut thought) = (request.clone(), String::new());
        loop {
            let estimate = request.prompt_tokens.unwrap_or_else(|| request.estimated_tokens());
            let facts @ Facts { window, .. } = self.facts().await;
            let room = window.map(|window| window.saturating_sub(estimate));
            if room == Some(0) {
                return Err(ModelError::Overflow { window });
            }
            let max_tokens = request
                .max_tokens
                .map(|wanted| room.map_or(wanted, |room| with_margin(room, estimate).min(wanted)));
            let (endpoint, dialect) = (self.endpoint(), self.learnt.lock().dialect.clone());
            let mut body =
                dialect.body(&self.name, &Request { max_tokens, ..request.clone() }, &self.options, manner);
            self.echoes.lock().add_to(&mut body, manner.server);
            let opening = if manner.prefills { request.opening.as_str() } else { "" };
            let mut samples: Vec<Sample<'_>> = observers
                .iter_mut()
                .map(|observer| Sample::new(&mut **observer, opening, manner.think_budget))
                .collect();
            let outcome = self.try_once(&endpoint, &body, &mut samples).await;
            let is_overthinking = samples.iter().any(|sample| sample.is_overthinking);
            let (cause, wait) =
                match outcome.and_then(|assemblies| self.accept_all(assemblies, &request, estimate, facts)) {
                    Ok(replies) if is_overthinking => {
                        wasted = replies.iter().map(|reply| reply.usage.output).sum();
                        // A draft has no budget, and several samples have no one thought.
                        if let ([only], Some(1..)) = (&replies[..], manner.think_budget) {
                            thought = cut_thought(only);
                            let longer = with_thought(&request, &thought);
                            if window.is_none_or(|window| longer.estimated_tokens() < window - window / 8) {
                                request = longer;
                            }
                        }
                        (self.learnt.lock().thinks, manner.think, manner.think_budget) =
                            (true, Some(false), None);
                        (OVERTHINKING.to_owned(), Duration::ZERO)
                    }
                    Ok(mut replies) => {
                        if let Some(first) = replies.first_mut() {
                            first.usage.output += wasted;
                            first.reasoning.insert_str(0, &thought);
                        }
                        return Ok(replies);
                    }
                    // A refused field that --extra puts back would be learnt for ever.
                    Err(fault) if adapted < MAX_TRIES && self.adapt(&fault, &body, &endpoint) => {
                        adapted += 1;
                        continue;
                    }
                    Err(fault) => {
                        failed += 1;
                        if fault.kind != Kind::Passing || failed == MAX_TRIES {
                            return Err(self.give_up(&fault, &endpoint).await);
                        }
                        (fault.shown(&endpoint), self.wait(failed, &fault))
                    }
                };
            observers
                .iter_mut()
                .for_each(|observer| _ = observer.on(Progress::Retrying { cause: &cause, wait }));
            tokio::time::sleep(wait).await;
        }
    }

    /// Refuses a reply that is cut, or that answers a prompt which was.
    fn accept(&self, assembly: Assembly, estimate: u32, window: Option<u32>) -> Result<Reply, Fault> {
        let counted =
            assembly.usage.and_then(|usage| u32::try_from(usage.input).ok()).filter(|&input| input > 0);
        if let Some(window) = counted.and_then(|counted| cut_at(counted, estimate, window)) {
            self.learnt.lock().window = Some(window);
            return Err(Fault::new(Kind::Overflow, "the server cut the prompt"));
        }
        if assembly.is_empty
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
        let mut learnt = self.learnt.lock();
        if let Some(window) = fault.window().filter(|_| fault.kind == Kind::Overflow) {
            let is_news = learnt.window.is_none_or(|known| window < known);
            learnt.window = learnt.window.min(Some(window)).or(Some(window));
            return is_news;
        }
        match tried.versioned().filter(|_| fault.kind == Kind::NotFound) {
            Some(versioned) => learnt.versioned = Some(versioned),
            None => return self.echoes.lock().learn(fault, sent) || learnt.dialect.learn(fault, sent),
        }
        true
    }

    fn wait(&self, failed: u32, fault: &Fault) -> Duration {
        let backoff = (FIRST_WAIT * 2_u32.pow(failed - 1)).mul_f64(0.75 + fastrand::f64() / 2.0);
        fault.retry_after.unwrap_or(backoff).min(self.options.retry_max_wait)
    }

    async fn give_up(&self, fault: &Fault, endpoint: &Endpoint) -> ModelError {
        // A call that the server could not parse says nothing of the next.
        self.learnt.lock().lacks_tools |= fault.kind == Kind::NoNativeTools && !fault.mentions("pars");
        self.learnt.lock().lacks_images |= fault.kind == Kind::NoImages;
        // Servers have many wordings and statuses for it, but each quotes the name.
        if fault.kind == Kind::UnknownModel
            || (matches!(fault.kind, Kind::Rejected | Kind::NotFound | Kind::Passing)
                && fault.mentions(&self.name().to_lowercase()))
        {
            let names = endpoint.models().await.unwrap_or_default();
            let is_listed = names
                .iter()
                .any(|own| own.trim_end_matches(":latest") == self.name().trim_end_matches(":latest"));
            if fault.kind == Kind::UnknownModel || !(names.is_empty() || is_listed) {
                let listed = names
                    .iter()
                    .take(30)
                    .map(|name| format!(", {name}"))
                    .collect::<String>()
                    .replacen(',', ":", 1);
                let (name, said) = (self.name(), fault.shown(endpoint));
                let cause = format!("there is no model `{name}` at {endpoint} ({said})");
                return ModelError::Refused { cause, mend: format!("name another with --model{listed}") };
            }
        }
        match endpoint.error(fault) {
            ModelError::Overflow { .. } => ModelError::Overflow { window: self.facts().await.window },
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
        let facts = self.facts().await;
        ModelInfo {
            window: facts.window,
            parameters: facts.parameters,
            batch: Some(facts.samples()).filter(|&count| count > 1),
        }
    }

    /// What a server does not tell is tried, until it refuses.
    async fn abilities(&self) -> Abilities {
        let (facts, learnt) = (self.facts().await, self.learnt.lock());
        let calls = facts.told.calls.unwrap_or(NativeCalls::Server);
        Abilities {
            calls: if learnt.lacks_tools { NativeCalls::None } else { calls },
            sees: facts.told.sees.unwrap_or(true) && !learnt.lacks_images,
        }
    }

    async fn complete(&self, request: &Request, observer: &mut dyn Observer) -> Result<Reply, ModelError> {
        Ok(self.ask(request, &mut [observer]).await?.pop().unwrap_or_default())
    }

    async fn sample(
        &self,
        request: &Request,
        observers: &mut [&mut dyn Observer],
    ) -> Result<Vec<Reply>, ModelError> {
        let mut replies = Vec::new();
        for batch in observers.chunks_mut(self.facts().await.samples()) {
            let seed = request.seed.map(|seed| seed.wrapping_add(replies.len() as u64));
            replies.extend(self.ask(&Request { seed, ..request.clone() }, batch).await?);
        }
        Ok(replies)
    }

    async fn reads_ahead(&self) -> bool {
        self.facts().await.server.is_some_and(|server| server.is_users_own)
    }

    async fn prefills(&self) -> bool {
        let (Facts { server, told, .. }, endpoint) = (self.facts().await, self.endpoint());
        if told.always_thinks || Quirks::of(&self.name).always_thinks {
            return false;
        }
        let probe = || async { endpoint.prefills(&self.name, server.ok_or(())?).await.ok_or(()) };
        self.options.think != Some(true) && self.prefills.get_or_try_init(probe).await == Ok(&true)
    }

    async fn likelihood(&self, request: &Request, text: &str) -> Option<Likelihood> {
        let manner =
            Some(self.manner(request).await).filter(|manner| manner.server.scores && manner.prefills)?;
        let (endpoint, dialect) = (self.endpoint(), self.learnt.lock().dialect.clone());
        endpoint.likelihood(dialect.body(&self.name, request, &self.options, manner), text).await
    }
}
