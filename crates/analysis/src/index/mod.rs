//! Which sources hold a name. All are only split into words; a file is parsed when it is first asked about.

mod words;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use divvy_syntax::{Item, Language, is_source, outline};
use divvy_workspace::{Files, hash};
use parking_lot::Mutex;

use words::Words;

/// A larger source is generated.
const MAX_BYTES: u64 = 1 << 20;
/// Outlines are forgotten when those of this much source are kept.
const OUTLINED_BYTES: usize = 8 << 20;

type Stamp = (u64, Option<SystemTime>);

#[derive(Default)]
pub struct Index(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    /// By whole path: its size and time when it was last read.
    seen: HashMap<std::path::PathBuf, (Stamp, Arc<Words>)>,
    /// By content hash, as is the next.
    words: HashMap<String, Arc<Words>>,
    outlines: HashMap<(String, &'static str), Arc<[Item]>>,
    outlined_bytes: usize,
}

/// A source as the index knows it.
pub struct Indexed {
    pub path: String,
    pub bytes: usize,
    words: Arc<Words>,
}

impl Indexed {
    /// Anywhere, comments and strings too. It may wrongly say yes, and so may the next.
    pub fn holds(&self, name: &str) -> bool {
        self.words.holds(name)
    }

    pub fn may_define(&self, name: &str) -> bool {
        self.words.may_define(name)
    }
}

impl Index {
    /// The sources as they are now, in order. Only those that have changed are read.
    pub fn sources(&self, files: &Files) -> Vec<Indexed> {
        let paths = files.walk("", None).into_iter().flatten().filter(|path| is_source(path));
        paths.filter_map(|path| self.source(files, path)).collect()
    }

    fn source(&self, files: &Files, path: String) -> Option<Indexed> {
        let whole = files.root().join(&path);
        let metadata = whole.metadata().ok().filter(|metadata| metadata.len() <= MAX_BYTES)?;
        let stamp = (metadata.len(), metadata.modified().ok());
        let known =
            self.0.lock().seen.get(&whole).filter(|(seen, _)| *seen == stamp).map(|(_, words)| words.clone());
        let words = known.or_else(|| {
            let content = files.read(&path).ok()?;
            let mut cache = self.0.lock();
            let words =
                cache.words.entry(hash(&content)).or_insert_with(|| Words::of(&content).into()).clone();
            cache.seen.insert(whole, (stamp, words.clone()));
            Some(words)
        })?;
        Some(Indexed { path, bytes: stamp.0 as usize, words })
    }

    pub fn outline(&self, language: Language, content: &[u8]) -> Arc<[Item]> {
        let key = (hash(content), language.tag());
        if let Some(items) = self.0.lock().outlines.get(&key) {
            return items.clone();
        }
        let (items, mut cache): (Arc<[Item]>, _) = (outline(language, content).into(), self.0.lock());
        cache.outlined_bytes += content.len();
        if cache.outlined_bytes > OUTLINED_BYTES {
            (cache.outlines, cache.outlined_bytes) = (HashMap::new(), content.len());
        }
        cache.outlines.insert(key, items.clone());
        items
    }
}
