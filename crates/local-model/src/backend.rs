//! Starting llama.cpp once, hearing its complaints, and asking it about the machine.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::sync::OnceLock;

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use llama_cpp_2::{LlamaBackendDeviceType as Device, list_llama_ggml_backend_devices};
use llama_cpp_sys_2 as sys;

use crate::gguf::Header;
use crate::{LoadError, container};

const ARCHITECTURE: &str = "general.architecture";
/// llama.cpp lists its GPU, but its own releases for such a Mac leave Metal out.
pub(crate) const IS_INTEL_MAC: bool = cfg!(all(target_os = "macos", target_arch = "x86_64"));

thread_local! {
    /// llama.cpp says why something failed only in its log. `Some` while that is wanted.
    static COMPLAINTS: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub(crate) struct Machine {
    /// In bytes, with that of a GPU that has its own.
    pub(crate) memory: u64,
    pub(crate) gpu_memory: u64,
    pub(crate) cores: usize,
}

pub(crate) fn backend() -> Result<&'static LlamaBackend, LoadError> {
    static BACKEND: OnceLock<Result<LlamaBackend, LoadError>> = OnceLock::new();
    BACKEND.get_or_init(start).as_ref().map_err(Clone::clone)
}

fn start() -> Result<LlamaBackend, LoadError> {
    // SAFETY: `log` has the type that is asked for, and uses no data of its own.
    unsafe { sys::llama_log_set(Some(log), std::ptr::null_mut()) };
    prepare_processor()?;
    LlamaBackend::init().map_err(|error| LoadError::new(error.to_string(), "let only divvy start llama.cpp"))
}

/// llama.cpp looks in the folder that it was built for and in the working directory too, which may be anyone's project.
#[cfg(feature = "portable")]
fn prepare_processor() -> Result<(), LoadError> {
    let program = std::env::current_exe()?.canonicalize()?;
    let folder = program.parent().filter(|folder| folder.to_str().is_some());
    folder.into_iter().for_each(llama_cpp_2::llama_backend::load_backends_from_path);
    match list_llama_ggml_backend_devices().iter().any(|device| device.device_type == Device::Cpu) {
        true => Ok(()),
        false => Err(LoadError::new(
            format!(
                "no library of llama.cpp for this processor could be loaded from beside {}",
                program.display()
            ),
            "keep all the files of divvy's archive in one folder, and link to the program",
        )),
    }
}

/// Built into the program for x86, llama.cpp takes AVX2 for granted, and would crash without it.
#[cfg(not(feature = "portable"))]
fn prepare_processor() -> Result<(), LoadError> {
    #[cfg(target_arch = "x86_64")]
    if !std::is_x86_feature_detected!("avx2") {
        return Err(LoadError::new(
            "this build of the built-in model needs a processor with AVX2",
            "name a server with --base-url, or build divvy with `scripts/pack`, which runs on any",
        ));
    }
    Ok(())
}

unsafe extern "C" fn log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    // SAFETY: llama.cpp passes a string that ends with a zero and outlives this call.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    tracing::trace!("{}", text.trim_end());
    if [sys::GGML_LOG_LEVEL_WARN, sys::GGML_LOG_LEVEL_ERROR].contains(&level) {
        _ = COMPLAINTS.try_with(|all| all.borrow_mut().iter_mut().for_each(|all| *all += &text));
    }
}

/// Also gives the warnings and errors that llama.cpp logs meanwhile.
pub(crate) fn with_complaints<T>(work: impl FnOnce() -> T) -> (T, String) {
    COMPLAINTS.set(Some(String::new()));
    (work(), COMPLAINTS.take().unwrap_or_default())
}

pub(crate) fn machine() -> Result<Machine, LoadError> {
    backend()?;
    let devices = list_llama_ggml_backend_devices();
    let memory_of = |kind: Device| -> u64 {
        devices
            .iter()
            .filter(|device| device.device_type == kind)
            .map(|device| device.memory_total as u64)
            .sum()
    };
    let gpu_memory = if IS_INTEL_MAC { 0 } else { memory_of(Device::Gpu) };
    let main_memory = memory_of(Device::Cpu).min(container::memory_limit(Path::new("/")).unwrap_or(u64::MAX));
    // A Mac's GPU shares the main memory.
    let memory = main_memory + if cfg!(target_os = "macos") { 0 } else { gpu_memory };
    // Two threads on one core only wait for each other.
    Ok(Machine { memory, gpu_memory, cores: num_cpus::get_physical().min(num_cpus::get()) })
}

/// Gives the model, and llama.cpp's warnings about it.
pub(crate) fn load(file: &Path, parameters: &LlamaModelParams) -> Result<(LlamaModel, String), LoadError> {
    let backend = backend()?;
    match with_complaints(|| LlamaModel::load_from_file(backend, file, parameters)) {
        (Ok(model), warnings) => Ok((model, warnings)),
        (Err(error), said) => {
            let why = said.lines().find_map(|line| line.split_once("error loading model: "));
            Err(LoadError::unfit(why.map_or(error.to_string(), |(_, why)| why.to_owned())))
        }
    }
}

/// `start` is that of a GGUF file. llama.cpp lists its architectures nowhere, so it is shown a file with only the name.
pub(crate) fn check_architecture(start: &[u8]) -> Result<(), LoadError> {
    if !start.starts_with(b"GGUF") {
        return Err(LoadError::unfit("it is no GGUF file"));
    }
    let Some(name) = architecture_in(start) else { return Ok(()) };
    let (mut header, mut file) = (Header::default(), tempfile::NamedTempFile::new()?);
    header.set(ARCHITECTURE, name);
    header.write(&mut file)?;
    match load(file.path(), &LlamaModelParams::default().with_vocab_only(true)) {
        Err(error) if error.cause.contains("unknown model architecture") => Err(error),
        _ => Ok(()),
    }
}

/// A key is followed by four bytes of type, and a text starts with eight of length.
fn architecture_in(start: &[u8]) -> Option<&str> {
    let key = start.windows(ARCHITECTURE.len()).position(|bytes| bytes == ARCHITECTURE.as_bytes())?;
    let (length, rest) = start.get(key + ARCHITECTURE.len() + 4..)?.split_first_chunk()?;
    str::from_utf8(rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?).ok()
}
