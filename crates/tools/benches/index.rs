//! The time and memory that the index takes on a real project, and on ten copies of it.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::time::Instant;

use divvy_analysis::Index;
use divvy_workspace::Files;

type Fallible<T> = Result<T, Box<dyn Error>>;

fn main() -> Fallible<()> {
    let folder = std::env::args().skip(1).find(|argument| argument != "--bench");
    let files = Files::open(Path::new(&folder.ok_or("give a project's folder")?), Vec::new())?;
    let sources = measure(&files)?;
    let copies = tempfile::tempdir()?;
    for (copy, path) in (0..10).flat_map(|copy| sources.iter().map(move |path| (copy, path))) {
        let target = copies.path().join(format!("{copy}/{path}"));
        target.parent().map(fs::create_dir_all).transpose()?;
        // The cache is by content, so each copy must differ.
        fs::write(target, [files.read(path)?, vec![b'\n'; copy]].concat())?;
    }
    measure(&Files::open(copies.path(), Vec::new())?).map(drop)
}

fn measure(files: &Files) -> Fallible<Vec<String>> {
    let index = Index::default();
    let timed = || {
        let started = Instant::now();
        (index.sources(files), started.elapsed())
    };
    let ((_, cold), (sources, warm)) = (timed(), timed());
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default().trim();
    let megabytes = sources.iter().map(|source| source.bytes).sum::<usize>() / 1_000_000;
    println!("{} sources, {megabytes} MB: cold {cold:.2?}, warm {warm:.2?}, peak {peak}", sources.len());
    Ok(sources.into_iter().map(|source| source.path).collect())
}
