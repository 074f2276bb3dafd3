//! The in-process model as a [`Model`].

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use candle_core::Device;
use divvy_llm_client::{Finish, Model, ModelError, ModelInfo, Observer, Progress, Reply, Request};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::chat::Chat;
use crate::converted::{self, Loaded};
use crate::generate::{Job, Writer};
use crate::network::{Halt, Network, Sequence};
use crate::sampler::Sampler;
use crate::{LoadError, LoadOptions, Step, source};

/// Small models lose their way in more, and the cache for it would be gigabytes.
const USUAL_WINDOW: usize = 8192;
const BATCH: usize = 4;
const USUAL_TEMPERATURE: f64 = 0.7;
/// No token is longer than this on average, so a longer prompt is refused before it is tokenised.
const BYTES_A_TOKEN: usize = 32;

pub struct LocalModel {
    name: String,
    window: usize,
    parameters: u64,
    core: Arc<Core>,
}

struct Core {
    network: Network,
    chat: Chat,
    speculates: bool,
    threads: rayon::ThreadPool,
    /// The last request's sequence. Holding it is the turn to use the processor.
    cache: Mutex<Sequence>,
}

/// What a call and its computation both see.
struct Signals {
    cancelled: AtomicBool,
    halted: Vec<AtomicBool>,
}

/// Cancels the computation when the call is dropped.
struct Leash(Arc<Signals>);

impl Drop for Leash {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }
}

impl LocalModel {
    /// `source` is a name on the hub, a folder, a GGUF file, or empty for the default.
    /// The first time, this downloads and converts the model, and tells `report` how it goes.
    pub fn load(
        source: &str,
        options: &LoadOptions,
        report: &mut dyn FnMut(Step<'_>),
    ) -> Result<Self, LoadError> {
        let (name, files) = source::locate(source, options, report)?;
        let Loaded { mut network, chat, parameters } = converted::load(&files, options, report)?;
        match (Device::cuda_if_available(0), Device::metal_if_available(0)) {
            (Ok(device), _) | (_, Ok(device)) if !device.is_cpu() => network.accelerate(&device)?,
            _ => {}
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads =
            rayon::ThreadPoolBuilder::new().num_threads(cores).build().map_err(std::io::Error::other)?;
        let window =
            options.context_tokens.map_or(USUAL_WINDOW, |tokens| tokens as usize).min(network.shape.window);
        let core = Arc::new(Core {
            network,
            chat,
            speculates: options.speculates,
            threads,
            cache: Mutex::default(),
        });
        Ok(Self { name, window, parameters, core })
    }

    /// How many tokens the request's prompt has.
    pub fn count(&self, request: &Request) -> Result<usize, ModelError> {
        Ok(self.prompt(request)?.len())
    }

    fn prompt(&self, request: &Request) -> Result<Vec<u32>, ModelError> {
        let overflow = ModelError::Overflow { window: u32::try_from(self.window).ok() };
        if !request.tools.is_empty() {
            return Err(ModelError::NoNativeTools("the built-in model writes its calls as text".into()));
        }
        if request.messages.iter().map(|message| message.content.len()).sum::<usize>()
            > self.window * BYTES_A_TOKEN
        {
            return Err(overflow);
        }
        let prompt = self
            .core
            .chat
            .encode(&request.messages, &request.opening)
            .and_then(|prompt| if prompt.is_empty() { Err("it is empty".into()) } else { Ok(prompt) });
        let prompt = prompt.map_err(|why| ModelError::Refused {
            cause: format!("the model's chat template gave no prompt: {why}"),
            mend: "use another model".into(),
        })?;
        if prompt.len() < self.window { Ok(prompt) } else { Err(overflow) }
    }
}

impl Core {
    /// Sends each token's text with the number of its reply.
    fn write(
        &self,
        prompt: &[u32],
        max_tokens: usize,
        samplers: Vec<Sampler>,
        signals: &Signals,
        texts: &UnboundedSender<(usize, String)>,
    ) -> Result<Vec<Finish>, Halt> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let cache = &mut *cache;
        self.threads.install(|| {
            let writers =
                samplers.into_iter().zip(&signals.halted).enumerate().map(|(reply, (sampler, halted))| {
                    let mut decode = self.chat.decoder();
                    let emit =
                        move |token| self.chat.is_end(token) || texts.send((reply, decode(token))).is_err();
                    Writer { sampler, halted, emit: Box::new(emit) }
                });
            Job {
                network: &self.network,
                prompt,
                max_tokens,
                speculates: self.speculates,
                cancelled: &signals.cancelled,
            }
            .run(cache, writers.collect())
        })
    }
}

#[async_trait]
impl Model for LocalModel {
    fn name(&self) -> &str {
        &self.name
    }

    async fn info(&self) -> ModelInfo {
        ModelInfo {
            window: u32::try_from(self.window).ok(),
            parameters: Some(self.parameters),
            batch: Some(BATCH),
        }
    }

    async fn prefills(&self) -> bool {
        true
    }

    async fn complete(&self, request: &Request, observer: &mut dyn Observer) -> Result<Reply, ModelError> {
        Ok(self.sample(request, &mut [observer]).await?.pop().unwrap_or_default())
    }

    async fn sample(
        &self,
        request: &Request,
        observers: &mut [&mut dyn Observer],
    ) -> Result<Vec<Reply>, ModelError> {
        let prompt = self.prompt(request)?;
        let max_tokens =
            (self.window - prompt.len()).min(request.max_tokens.map_or(usize::MAX, |most| most as usize));
        let samplers = (0..observers.len() as u64).map(|offset| Sampler {
            temperature: request.temperature.unwrap_or(USUAL_TEMPERATURE) as f32,
            random: request
                .seed
                .map_or_else(fastrand::Rng::new, |seed| fastrand::Rng::with_seed(seed.wrapping_add(offset))),
        });
        let mut replies = vec![Reply { text: request.opening.clone(), ..Reply::default() }; observers.len()];
        observers
            .iter_mut()
            .filter(|_| !request.opening.is_empty())
            .for_each(|observer| _ = observer.on(Progress::Text(&request.opening)));
        // The prompt is read once for all of them.
        replies.iter_mut().take(1).for_each(|first| first.usage.input = prompt.len() as u64);
        let leash = Leash(Arc::new(Signals {
            cancelled: false.into(),
            halted: replies.iter().map(|_| false.into()).collect(),
        }));
        let (core, signals, samplers, (sender, mut texts)) =
            (self.core.clone(), leash.0.clone(), samplers.collect(), unbounded_channel());
        let work =
            tokio::task::spawn_blocking(move || core.write(&prompt, max_tokens, samplers, &signals, &sender));
        while let Some((number, text)) = texts.recv().await {
            let reply = &mut replies[number];
            if reply.finish != Finish::Halted {
                reply.text += &text;
                reply.usage.output += 1;
                if !text.is_empty() && observers[number].on(Progress::Text(&text)).is_break() {
                    reply.finish = Finish::Halted;
                    leash.0.halted[number].store(true, Ordering::Relaxed);
                }
            }
        }
        let finishes = match work.await {
            Ok(Ok(finishes)) => finishes,
            Ok(Err(Halt::Device(error))) => {
                return Err(ModelError::Unavailable(format!("the GPU failed: {error}")));
            }
            Ok(Err(Halt::Cancelled)) | Err(_) => {
                return Err(ModelError::Unavailable("the built-in model stopped".into()));
            }
        };
        replies
            .iter_mut()
            .zip(finishes)
            .filter(|(reply, _)| reply.finish != Finish::Halted)
            .for_each(|(reply, finish)| reply.finish = finish);
        Ok(replies)
    }
}

#[cfg(test)]
#[path = "../tests/reference/agreement.rs"]
mod agreement;
