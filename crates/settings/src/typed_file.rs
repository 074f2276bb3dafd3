//! Reading a file that a person has typed.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use divvy_engine::EngineError;

pub(crate) const MAX_BYTES: u64 = 8 << 20;

/// A file that people type, without its BOM and with plain line ends.
pub(crate) fn read_text(path: &Path) -> Result<String, EngineError> {
    let mut text = String::new();
    let failed = |cause: String, mend: &str| {
        EngineError::new(format!("{} cannot be read: {cause}", path.display()), mend)
    };
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text))
        .map_err(|error| failed(error.to_string(), "check the path, and save the file as UTF-8"))?;
    if text.len() as u64 > MAX_BYTES {
        return Err(failed("it is over the limit of 8 MiB".into(), "check that it is the right file"));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}
