//! The in-process model as a [`Model`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use divvy_llm_client::{
    Abilities, Finish, Likelihood, Model, ModelError, ModelInfo, NativeCalls, Observer, Reply, Request, Usage,
};
use llama_cpp_2::sampling::LlamaSampler;
use llama_cpp_2::token::LlamaToken as Token;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::chat::{Chat, tokens_of};
use crate::decode::{Decoder, Job, Picker, Sampler, Writer, Written};
use crate::grammar::{ROOT, grammar};
use crate::reply::{Assembler, after_thought, up_to_answer};
use crate::source::{self, Located};
use crate::{LoadError, LoadOptions, Step};

/// Replies to one prompt that cost little more than one: on a processor, and on a GPU.
const BATCHES: (usize, usize) = (4, 6);
/// For a model whose file names none.
const USUAL_TEMPERATURE: f64 = 0.7;
/// No token is longer than this on average, so a longer prompt is refused before it is tokenised.
const BYTES_A_TOKEN: usize = 32;

pub struct LocalModel {
    name: String,
    decoder: Decoder,
    chat: Chat,
    think: Option<bool>,
    think_budget: Option<u32>,
}

struct Prompt {
    text: String,
    tokens: Vec<Token>,
    /// The start of the reply, with which the text ends.
    opening: String,
}

/// A job under way. To drop it is to cancel it.
struct Call {
    halted: Vec<Arc<AtomicBool>>,
    written: UnboundedReceiver<(usize, Written)>,
}

impl Call {
    fn halt(&self, number: usize) {
        self.halted[number].store(true, Ordering::Relaxed);
    }

    /// `None` when every reply has ended or is halted.
    async fn next(&mut self) -> Result<Option<(usize, Written)>, ModelError> {
        while !self.halted.iter().all(|halted| halted.load(Ordering::Relaxed)) {
            let failed = |why: &str| ModelError::Unavailable(format!("the built-in model failed: {why}"));
            match self.written.recv().await.ok_or_else(|| failed("its thread has ended"))? {
                (_, Written::Failed(why)) => return Err(failed(&why)),
                (number, _) if self.halted[number].load(Ordering::Relaxed) => {}
                (number, written) => {
                    if matches!(written, Written::End(_)) {
                        self.halt(number);
                    }
                    return Ok(Some((number, written)));
                }
            }
        }
        Ok(None)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        (0..self.halted.len()).for_each(|number| self.halt(number));
    }
}

impl LocalModel {
    /// `source` is `OWNER/NAME[:QUANT]` on the hub, a folder, a GGUF file, or empty for the best that fits the machine.
    /// The first time, this downloads and converts the model, and tells `report` how it goes.
    pub fn load(
        source: &str,
        options: &LoadOptions,
        report: &mut dyn FnMut(Step<'_>),
    ) -> Result<Self, LoadError> {
        let Located { name, file } = source::locate(source, options, report)?;
        let decoder = Decoder::start(&file, options, report).map_err(|mut error| {
            if file.starts_with(&options.cache) {
                error.mend = format!("delete {}, and the model is converted anew", file.display());
            }
            error
        })?;
        let chat = Chat::new(&decoder.model)?;
        Ok(Self { name, decoder, chat, think: options.think, think_budget: options.think_budget })
    }

    /// How many tokens the request's prompt has.
    pub fn count(&self, request: &Request) -> Result<usize, ModelError> {
        Ok(self.prompt(request, self.think)?.tokens.len())
    }

    /// A reply can be started or held to a schema only if no thinking comes first.
    fn prompt(&self, request: &Request, think: Option<bool>) -> Result<Prompt, ModelError> {
        if !request.tools.is_empty() && self.chat.calls == NativeCalls::None {
            return Err(ModelError::NoNativeTools("its chat template has no place for tools".into()));
        }
        if request.messages.iter().any(|message| !message.images.is_empty()) {
            return Err(ModelError::NoImages);
        }
        let opening = if think == Some(true) || request.schema.is_some() { "" } else { &request.opening };
        let is_free = opening.is_empty() && request.schema.is_none();
        let text =
            self.chat.render(&request.messages, &request.tools, if is_free { think } else { Some(false) });
        let text = text.map_err(|why| refused(&format!("its chat template gave no prompt: {why}")))?;
        let text = if is_free { text } else { up_to_answer(text) };
        self.tokenised(text + &self.chat.defused(opening), opening.to_owned())
    }

    fn tokenised(&self, text: String, opening: String) -> Result<Prompt, ModelError> {
        let window = self.decoder.window;
        let tokens = (text.len() <= window * BYTES_A_TOKEN).then(|| tokens_of(&self.decoder.model, &text));
        match tokens.filter(|tokens| tokens.len() < window) {
            Some(tokens) if tokens.is_empty() => Err(refused("its chat template gave an empty prompt")),
            Some(tokens) => Ok(Prompt { text, tokens, opening }),
            None => Err(ModelError::Overflow { window: u32::try_from(window).ok() }),
        }
    }

    fn start(&self, prompt: &[Token], max_tokens: usize, pickers: Vec<Picker>) -> Call {
        let ((listener, written), max_tokens) =
            (unbounded_channel(), max_tokens.clamp(1, self.decoder.window - prompt.len()));
        let writer = |(number, picker)| Writer {
            number,
            picker,
            max_tokens,
            halted: Arc::default(),
            listener: listener.clone(),
        };
        let writers: Vec<Writer> = pickers.into_iter().enumerate().map(writer).collect();
        let halted = writers.iter().map(|writer| writer.halted.clone()).collect();
        self.decoder.submit(Job { prompt: prompt.to_vec(), writers });
        Call { halted, written }
    }

    fn samplers(&self, request: &Request, count: usize) -> Vec<Picker> {
        let grammar = request.schema.as_ref().map(grammar);
        let own = || self.decoder.model.meta_val_str("general.sampling.temp").ok()?.parse().ok();
        let sampler = |offset| Sampler {
            temperature: request.temperature.or_else(own).unwrap_or(USUAL_TEMPERATURE) as f32,
            random: request
                .seed
                .map_or_else(fastrand::Rng::new, |seed| fastrand::Rng::with_seed(seed.wrapping_add(offset))),
            grammar: grammar
                .as_ref()
                .and_then(|rules| LlamaSampler::grammar(&self.decoder.model, rules, ROOT).ok()),
        };
        (0..count as u64).map(sampler).map(Picker::Sampled).collect()
    }

    /// One that thinks for longer than its budget is stopped there.
    async fn write(
        &self,
        prompt: &Prompt,
        request: &Request,
        think_budget: Option<u32>,
        observers: &mut [&mut dyn Observer],
    ) -> Result<Vec<Assembler>, ModelError> {
        let max_tokens = request.max_tokens.map_or(usize::MAX, |most| most as usize);
        let mut call = self.start(&prompt.tokens, max_tokens, self.samplers(request, observers.len()));
        let mut replies: Vec<Assembler> = observers.iter().map(|_| Assembler::new(&prompt.text)).collect();
        for (reply, observer) in replies.iter_mut().zip(&mut *observers) {
            _ = reply.add_text(&prompt.opening, *observer);
        }
        // The prompt is read once for all of them.
        replies.iter_mut().take(1).for_each(|first| first.reply.usage.input = prompt.tokens.len() as u64);
        while let Some((number, written)) = call.next().await? {
            let own = &mut replies[number];
            match written {
                Written::Token(token) => {
                    let bytes = self.decoder.model.vocab().token_to_piece(token, true, None);
                    if own.add_token(&bytes, observers[number]).is_break() {
                        own.reply.finish = Finish::Halted;
                        call.halt(number);
                    }
                }
                Written::End(finish) => own.reply.finish = finish,
                _ => {}
            }
            if think_budget.is_some_and(|budget| own.thought_tokens > budget) {
                call.halt(number);
            }
        }
        Ok(replies)
    }
}

fn refused(why: &str) -> ModelError {
    ModelError::Refused {
        cause: format!("the model cannot be asked this: {why}"),
        mend: "use another model".into(),
    }
}

#[async_trait]
impl Model for LocalModel {
    fn name(&self) -> &str {
        &self.name
    }

    async fn info(&self) -> ModelInfo {
        ModelInfo {
            window: u32::try_from(self.decoder.window).ok(),
            parameters: Some(self.decoder.model.n_params()),
            batch: Some(if self.decoder.has_gpu { BATCHES.1 } else { BATCHES.0 }),
        }
    }

    async fn abilities(&self) -> Abilities {
        Abilities { calls: self.chat.calls, sees: false }
    }

    async fn reads_ahead(&self) -> bool {
        true
    }

    async fn prefills(&self) -> bool {
        self.think != Some(true)
    }

    async fn complete(&self, request: &Request, observer: &mut dyn Observer) -> Result<Reply, ModelError> {
        Ok(self.sample(request, &mut [observer]).await?.pop().unwrap_or_default())
    }

    async fn sample(
        &self,
        request: &Request,
        observers: &mut [&mut dyn Observer],
    ) -> Result<Vec<Reply>, ModelError> {
        let prompt = self.prompt(request, self.think)?;
        let mut replies = Vec::new();
        for (own, observer) in
            self.write(&prompt, request, self.think_budget, observers).await?.into_iter().zip(observers)
        {
            let mut reply = own.reply;
            if self.think_budget.is_some_and(|budget| own.thought_tokens > budget) {
                let text = after_thought(&prompt.text, &self.chat.defused(&reply.reasoning));
                let closed = self.tokenised(text, String::new())?;
                for Assembler { reply: answer, .. } in
                    self.write(&closed, request, None, &mut [&mut **observer]).await?
                {
                    reply.usage.output += answer.usage.output;
                    (reply.text, reply.finish) = (answer.text, answer.finish);
                }
            }
            replies.push(reply);
        }
        Ok(replies)
    }

    /// The text is tokenised with the prompt, since a token may span the two.
    async fn likelihood(&self, request: &Request, text: &str) -> Option<Likelihood> {
        let prompt = self.prompt(request, Some(false)).ok()?;
        let whole = self.tokenised(prompt.text + &self.chat.defused(text), String::new()).ok()?.tokens;
        let shared = whole.iter().zip(&prompt.tokens).take_while(|(one, other)| one == other).count();
        let (start, given) = whole.split_at(Some(shared).filter(|&shared| shared > 0)?);
        let (mut call, mut sum) = (self.start(start, given.len(), vec![Picker::Given(given.to_vec())]), 0.0);
        while let Some((_, written)) = call.next().await.ok()? {
            if let Written::LogProbability(own) = written {
                sum += own;
            }
        }
        Some(Likelihood::new(sum, Usage { input: start.len() as u64, output: given.len() as u64 }))
    }
}
