//! Converting a folder of safetensors into a GGUF file, once.

mod family;
mod folder;
mod vocabulary;
mod weights;

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use safetensors::SafeTensors;

pub(crate) use self::family::Family;
use self::family::Tensor;
pub(crate) use self::folder::{CONFIG_FILES, INDEX, OPTIONAL_FILES, WEIGHTS, shards};
use self::weights::Format;
use crate::gguf::{self, Header};
use crate::options::Report;
use crate::{LoadError, Step, room};

/// Part of a converted file's name, so that a change in the conversion converts anew.
const LAYOUT: u32 = 2;
/// The ending of layout 1, which nothing reads.
const OLD_ENDING: &str = "divvy";

/// All that a conversion will write but the numbers. It needs only the folder's small files.
pub(crate) struct Plan {
    header: Header,
    tensors: Vec<(Tensor, Format)>,
}

fn numbers(tensor: &Tensor) -> u64 {
    tensor.shape[0] * tensor.shape[1]
}

impl Plan {
    pub(crate) fn read(folder: &Path, quantisation: Option<&str>) -> Result<Self, LoadError> {
        let (family, mut header) = (Family::of_folder(folder)?, Header::default());
        family.describe(&mut header)?;
        vocabulary::describe(folder, family.vocabulary as usize, &mut header)?;
        let all = family.tensors();
        let parameters = all
            .iter()
            .try_fold(0_u64, |sum, tensor| sum.checked_add(numbers(tensor)).filter(|sum| sum >> 48 == 0));
        let parameters = parameters.ok_or_else(|| LoadError::unfit("its sizes are absurd"))?;
        let usual = Format::choose(quantisation, parameters)?;
        let mut tensors = Vec::new();
        for tensor in all {
            let format = usual.for_tensor(&tensor);
            header.add_tensor(&tensor.name, tensor.shape, format.kind as _, format.bytes(numbers(&tensor)));
            tensors.push((tensor, format));
        }
        Ok(Self { header, tensors })
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.tensors.iter().map(|(tensor, format)| format.bytes(numbers(tensor))).sum()
    }

    fn write(&self, folder: &Path, path: &Path, report: Report<'_>) -> Result<(), LoadError> {
        let open = |name: &String| {
            // SAFETY: the files are only read, and nothing else is expected to write a model while it is converted.
            let mapped = File::open(folder.join(name)).and_then(|file| unsafe { Mmap::map(&file) });
            mapped.map_err(|error| LoadError::unfit(format!("{name}: {error}")))
        };
        let mapped = shards(folder)?.iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let files: Result<Vec<_>, _> = mapped.iter().map(|bytes| SafeTensors::deserialize(bytes)).collect();
        let (files, mut file) = (files.map_err(LoadError::unfit)?, BufWriter::new(File::create(path)?));
        self.header.write(&mut file)?;
        let (total, mut done) = (self.tensors.iter().map(|(tensor, _)| numbers(tensor)).sum(), 0);
        for (tensor, format) in &self.tensors {
            report(Step::Converting { done, total });
            gguf::write_padded(&mut file, format.store(&weights::read(tensor, &files)?, tensor.shape[1]))?;
            done += numbers(tensor);
        }
        file.into_inner().map_err(|error| error.into_error())?.sync_all()?;
        report(Step::Converting { done, total });
        Ok(())
    }
}

/// The GGUF file in `cache` for the model that the user calls `name`.
pub(crate) fn converted(
    name: &str,
    folder: &Path,
    quantisation: Option<&str>,
    cache: &Path,
    report: Report<'_>,
) -> Result<PathBuf, LoadError> {
    let own_name = name.replace('/', "--").replace(':', "@");
    let path = cache.join(format!("{own_name}+{}.gguf", identity(folder)));
    if path.is_file() {
        return Ok(path);
    }
    let plan = Plan::read(folder, quantisation)?;
    fs::create_dir_all(cache)?;
    let lock = File::create(cache.join("lock"))?;
    lock.lock()?;
    // Someone else may have converted it meanwhile.
    if !path.is_file() {
        files_in(cache)
            .filter(|file| file.extension() == Some(OLD_ENDING.as_ref()))
            .try_for_each(fs::remove_file)?;
        room::check_disk(cache, plan.bytes())?;
        // Under the lock one name will do, so what an interrupted conversion leaves is written over by the next.
        let unfinished = cache.join("incomplete");
        plan.write(folder, &unfinished, report).inspect_err(|_| _ = fs::remove_file(&unfinished))?;
        fs::rename(unfinished, &path)?;
    }
    Ok(path)
}

/// Each converted file, with the name of its model.
pub(crate) fn conversions(cache: &Path) -> Vec<(String, PathBuf)> {
    let named = |file: PathBuf| {
        let (name, _) = file.file_name()?.to_str()?.strip_suffix(".gguf")?.rsplit_once('+')?;
        Some((name.replacen("--", "/", 1).replace('@', ":"), file))
    };
    files_in(cache).filter_map(named).collect()
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Changes whenever one of the folder's files does.
fn identity(folder: &Path) -> String {
    let stamp = |file: PathBuf| {
        let metadata = file.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((file.canonicalize().ok()?, metadata.len(), metadata.modified().ok()))
    };
    let mut stamps: Vec<_> = files_in(folder).filter_map(stamp).collect();
    stamps.sort();
    blake3::hash(format!("{LAYOUT} {stamps:?}").as_bytes()).to_hex()[..16].to_owned()
}
