//! A session's events, one JSON object a line.

use std::fs::{self, File};
use std::io::{self, BufRead, Read, Seek, Write};
use std::path::{Path, PathBuf};

use divvy_task_model::{FORMAT, Record};
use divvy_workspace::{WriterLock, make_private};
use serde_json::Value;

use crate::error::EngineError;

pub(super) const FILE: &str = "journal.jsonl";
pub(super) const LOCK: &str = "lock";

/// Open for writing, which marks the session as live.
pub(crate) struct Journal {
    folder: PathBuf,
    file: File,
    /// A line may be torn, so nothing can follow it.
    has_failed: bool,
    _lock: WriterLock,
}

impl Journal {
    /// Also gives what it holds so far.
    pub(crate) fn open(folder: &Path) -> Result<(Self, Vec<Record>), EngineError> {
        let busy = || EngineError::new("the session is running", "wait for it, or stop it with Ctrl-C");
        let lock = WriterLock::take(&folder.join(LOCK))?.ok_or_else(busy)?;
        let file = File::options().create(true).append(true).read(true).open(folder.join(FILE))?;
        make_private(&folder.join(FILE))?;
        let (records, whole) = read(folder, 0)?;
        File::options().write(true).open(folder.join(FILE))?.set_len(whole)?;
        Ok((Self { folder: folder.to_owned(), file, has_failed: false, _lock: lock }, records))
    }

    /// Writes it anew if it has been deleted, as `git clean -fdx` does. Says whether it had been.
    pub(super) fn restore(&mut self) -> Result<bool, EngineError> {
        let path = self.folder.join(FILE);
        if path.exists() {
            return Ok(false);
        }
        let sessions = self.folder.parent().unwrap_or(&self.folder);
        fs::create_dir_all(&self.folder)?;
        make_private(sessions)?;
        fs::write(sessions.join(".gitignore"), "*\n")?;
        self.file.rewind()?;
        io::copy(&mut self.file, &mut File::create(path)?)?;
        *self = Self::open(&self.folder)?.0;
        Ok(true)
    }

    /// `durable`: the line must outlast a power cut.
    pub(super) fn append(&mut self, line: &str, durable: bool) -> io::Result<()> {
        if std::mem::replace(&mut self.has_failed, true) {
            return Err(io::Error::other("the journal could not be written"));
        }
        self.file.write_all(format!("{line}\n").as_bytes())?;
        self.has_failed = false;
        if durable { self.file.sync_data() } else { Ok(()) }
    }
}

/// Whether its first line is whole.
pub(super) fn has_begun(folder: &Path) -> bool {
    let mut line = Vec::new();
    File::open(folder.join(FILE))
        .and_then(|file| io::BufReader::new(file).read_until(b'\n', &mut line))
        .is_ok()
        && line.ends_with(b"\n")
}

/// The records from this byte on, and where they end. A last line without its end was never acted on, and is left out.
pub(super) fn read(folder: &Path, from: u64) -> Result<(Vec<Record>, u64), EngineError> {
    let path = folder.join(FILE);
    let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
    file.seek(io::SeekFrom::Start(from))?;
    file.read_to_end(&mut bytes)?;
    let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    let lines = bytes[..whole].split_inclusive(|&byte| byte == b'\n');
    let first: Value =
        lines.clone().next().and_then(|line| serde_json::from_slice(line).ok()).unwrap_or_default();
    if let Some(format) = first["format"].as_u64().filter(|&format| format > FORMAT.into()) {
        let cause = format!("{} has format {format}, and this divvy reads up to {FORMAT}", path.display());
        return Err(EngineError::new(cause, "upgrade divvy"));
    }
    let records = (1..).zip(lines).map(|(number, line)| {
        serde_json::from_slice(line).map_err(|error| {
            let cause = format!("line {number} of {} is damaged: {error}", path.display());
            EngineError::new(
                cause,
                "delete that line and all after it to go on from there, or start a new run",
            )
        })
    });
    Ok((records.collect::<Result<_, _>>()?, from + whole as u64))
}
