//! The thread that runs the model. The replies of all requests under way advance together, in one batch.

mod branch;
mod guess;
mod sampler;
mod scheduler;
mod sequences;

use std::ffi::c_void;
use std::num::NonZeroU32;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_sys_2 as sys;
use parking_lot::Mutex;

pub(crate) use self::branch::{Job, Picker, Writer, Written};
pub(crate) use self::sampler::Sampler;
use self::scheduler::Scheduler;
use self::sequences::Sequences;
use crate::backend::{self, Machine};
use crate::options::Report;
use crate::{LoadError, LoadOptions, Step, room};

/// Tokens in one pass.
const BATCH: u32 = 512;
/// llama.cpp fills a cache with zeros, so all of it takes memory. On a processor it starts at this part of the window.
const FIRST_PART: u32 = 8;
/// llama.cpp rounds any cache up to this, but would keep its batch as small as was asked.
const SMALLEST_CACHE: u32 = 256;
/// With less to do, threads would mostly wait for each other, and ggml's do that busily.
const WEIGHTS_A_THREAD: u64 = 10_000_000;

type Parameters = std::pin::Pin<Box<LlamaModelParams>>;

/// The flags of the writers in the pass under way. When all are set, nobody waits for it.
type Waiting = Mutex<Vec<Arc<AtomicBool>>>;

pub(crate) struct Decoder {
    pub(crate) model: Arc<LlamaModel>,
    pub(crate) window: usize,
    pub(crate) has_gpu: bool,
    running: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
}

impl Decoder {
    pub(crate) fn start(file: &Path, options: &LoadOptions, report: Report<'_>) -> Result<Self, LoadError> {
        let machine = backend::machine()?;
        let wanted = options.context_tokens.unwrap_or(room::LARGEST_WINDOW);
        let model = Arc::new(load(file, &machine, wanted, report)?);
        let machine = Machine {
            cores: machine.cores.min(1 + (model.n_params() / WEIGHTS_A_THREAD) as usize),
            ..machine
        };
        let fitting = room::window(machine.memory, model.size(), bytes_a_token(&model));
        let (window, has_gpu) =
            (options.context_tokens.unwrap_or(fitting).min(model.n_ctx_train()), machine.gpu_memory > 0);
        let ((jobs, queue), (started, outcome)) = (mpsc::channel(), mpsc::channel());
        let (own_model, llama, speculates) = (model.clone(), backend::backend()?, options.speculates);
        let thread = std::thread::spawn(move || {
            let waiting = Waiting::default();
            let make = |size: u32| {
                let parameters = context_parameters(&machine, size.max(SMALLEST_CACHE))
                    .with_n_seq_max(Sequences::count(&own_model) as u32);
                own_model.new_context(llama, abortable(parameters, &waiting)).ok()
            };
            match backend::with_complaints(|| {
                make(if has_gpu { window } else { window.div_ceil(FIRST_PART) })
            }) {
                (Some(context), _) => {
                    _ = started.send(Ok(()));
                    let sequences = Sequences::new(&own_model, context, (&make, window));
                    Scheduler::new(&own_model, sequences, &waiting, speculates, has_gpu).serve(&queue);
                }
                (None, said) => _ = started.send(Err(said)),
            }
        });
        outcome.recv().unwrap_or(Err(String::new())).map_err(|said| {
            LoadError::new(
                format!("the model's context could not be made: {}", said.lines().last().unwrap_or_default()),
                "lower --context-tokens, or name a smaller model",
            )
        })?;
        Ok(Self { model, window: window as usize, has_gpu, running: Some((jobs, thread)) })
    }

    /// Should the thread have died, the job is dropped, which its caller sees.
    pub(crate) fn submit(&self, job: Job) {
        _ = self.running.as_ref().map(|(jobs, _)| jobs.send(job));
    }
}

impl Drop for Decoder {
    /// llama.cpp may crash if the process ends while it computes.
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.take() {
            drop(jobs);
            _ = thread.join();
        }
    }
}

fn load(file: &Path, machine: &Machine, window: u32, report: Report<'_>) -> Result<LlamaModel, LoadError> {
    room::check_memory(file.metadata()?.len())?;
    // For a processor the weights are rearranged as they are read, and a mapped file would count as a second copy.
    let parameters = LlamaModelParams::default().with_use_mmap(machine.gpu_memory > 0);
    let parameters = if backend::IS_INTEL_MAC { parameters.with_n_gpu_layers(0) } else { parameters };
    let parameters = fitted_to_gpu(Box::pin(parameters), file, machine, window);
    let (model, warnings) = backend::load(file, &parameters)?;
    if warnings.contains("missing pre-tokenizer type") {
        report(Step::Note(
            "this GGUF file does not say how to split text, so replies will be worse; get a newer one",
        ));
    }
    Ok(model)
}

/// Leaves on the processor what the GPU has no room for. Where that fails, loading says why.
#[cfg(any(feature = "gpu", all(target_os = "macos", target_arch = "aarch64")))]
fn fitted_to_gpu(mut parameters: Parameters, file: &Path, machine: &Machine, window: u32) -> Parameters {
    /// What is left free on a GPU.
    const MARGIN: usize = 1 << 30;
    static ALONE: Mutex<()> = Mutex::new(());
    if let (Ok(path), 1..) = (std::ffi::CString::new(file.to_string_lossy().as_bytes()), machine.gpu_memory) {
        let (_alone, mut context) = (ALONE.lock(), context_parameters(machine, window));
        let mut margins = vec![MARGIN; llama_cpp_2::max_devices()];
        _ = parameters.as_mut().fit_params(
            &path,
            &mut context,
            &mut margins,
            window,
            sys::GGML_LOG_LEVEL_ERROR,
        );
    }
    parameters
}

#[cfg(not(any(feature = "gpu", all(target_os = "macos", target_arch = "aarch64"))))]
fn fitted_to_gpu(parameters: Parameters, _: &Path, _: &Machine, _: u32) -> Parameters {
    parameters
}

/// What each token of the window takes in the cache: a key and a value of 16 bits in each layer that attends.
fn bytes_a_token(model: &LlamaModel) -> u64 {
    let family = model.meta_val_str("general.architecture").unwrap_or_default();
    let told = |key: &str| model.meta_val_str(&format!("{family}.{key}")).ok()?.parse::<u64>().ok();
    let head =
        told("attention.key_length").unwrap_or(model.n_embd() as u64 / u64::from(model.n_head().max(1)));
    let heads = told("attention.head_count_kv").unwrap_or(model.n_head_kv().into());
    let layers = u64::from(model.n_layer()) / told("full_attention_interval").unwrap_or(1).max(1);
    layers * heads * head * 4
}

/// All sequences share one cache, so a common start is stored once and a copy costs nothing.
fn context_parameters(machine: &Machine, window: u32) -> LlamaContextParams {
    LlamaContextParams::default()
        .with_n_ctx(NonZeroU32::new(window))
        .with_n_batch(BATCH)
        .with_n_ubatch(BATCH)
        .with_n_threads(machine.cores as i32)
        .with_n_threads_batch(machine.cores as i32)
        .with_kv_unified(true)
        .with_swa_full(true)
}

/// A pass takes seconds on a processor. `waiting` must outlive the context.
fn abortable(parameters: LlamaContextParams, waiting: &Waiting) -> LlamaContextParams {
    unsafe extern "C" fn is_unwanted(waiting: *mut c_void) -> bool {
        // SAFETY: it is the pointer that was set below, and the context is dropped first.
        let flags = unsafe { &*waiting.cast::<Waiting>() }.lock();
        !flags.is_empty() && flags.iter().all(|halted| halted.load(Ordering::Relaxed))
    }
    // SAFETY: the wrapper has no setter for this. Its one field is the C struct, and `transmute` checks that the sizes are equal.
    unsafe {
        let mut raw: sys::llama_context_params = std::mem::transmute(parameters);
        raw.abort_callback = Some(is_unwanted);
        raw.abort_callback_data = std::ptr::from_ref(waiting).cast_mut().cast();
        std::mem::transmute(raw)
    }
}
