//! Which lines the failing tests run, and how much the passing ones do too.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use divvy_workspace::Processes;
use serde_json::Value;

use crate::check_folder::CheckFolder;
use crate::counts::{Counts, Coverage, Runs};
use crate::runners::{LineCounts, calls};
use crate::scratch::scratch_folder;
use crate::selection::selecting_in;
use crate::warm::WarmRunner;

/// How often the check's tests run the lines of these files. Runs by those `left_out` count as 0. `None` where its runner cannot tell.
pub async fn line_counts(
    processes: &Processes,
    check: &str,
    (left_out, paths): (&[String], &[String]),
    limit: Duration,
) -> io::Result<Option<Counts>> {
    let (root, folder) = (Some(processes.root()), CheckFolder::of(check).0);
    let inner: Vec<&str> = paths.iter().filter_map(|path| folder.inner_path(path)).collect();
    let all: Option<Counts> = if let Some(mut runner) = WarmRunner::start(processes, check, limit).await? {
        let tests: Vec<String> =
            runner.tests.iter().filter(|test| !left_out.contains(test)).cloned().collect();
        let (theirs, own) =
            (runner.count(left_out, &inner, limit).await, runner.count(&tests, &inner, limit).await);
        own.map(|own| theirs.into_iter().flatten().map(|(line, _)| (line, 0.0)).chain(own).collect())
    } else if let Some(form) = calls(check, root).first().and_then(|call| call.runner.line_counts) {
        let some = match selecting_in(root, check, left_out) {
            Some(some) => counts(processes, form, &some, limit).await?,
            None if left_out.is_empty() => Counts::new(),
            None => return Ok(None),
        };
        let all = counts(processes, form, check, limit).await?.into_iter().filter(|(_, count)| *count > 0.0);
        Some(all.map(|(line, count)| (line.clone(), count - some.get(&line).unwrap_or(&0.0))).collect())
    } else {
        None
    };
    let own = all.into_iter().flatten().filter(|((path, _), _)| inner.contains(&&**path));
    let own: Counts = own.map(|((path, line), count)| ((folder.outer_path(&path), line), count)).collect();
    Ok(Some(own).filter(|own| !own.is_empty()))
}

/// For Go and Node, which count how often each line runs: with no test, with the failing ones, and with all.
pub(crate) async fn by_counts(
    processes: &Processes,
    check: &str,
    failing: &[String],
    limit: Duration,
) -> io::Result<Option<Coverage>> {
    let root = Some(processes.root());
    let form = calls(check, root).first().and_then(|call| call.runner.line_counts);
    let [none, some] =
        [&["no such test".to_owned()][..], failing].map(|tests| selecting_in(root, check, tests));
    let (Some(form), Some(none), Some(some)) = (form, none, some) else { return Ok(None) };
    let some = counts(processes, form, &some, limit).await?;
    if some.is_empty() {
        return Ok(None);
    }
    let (loading, all) =
        (counts(processes, form, &none, limit).await?, counts(processes, form, check, limit).await?);
    let lines = some.into_iter().filter_map(|(line, count)| {
        let [loading, all] = [&loading, &all].map(|counts| counts.get(&line).copied().unwrap_or(0.0));
        (count > loading)
            .then(|| (line, Runs { failed: 1.0, passed: (all - count).max(0.0) / (count - loading) }))
    });
    Ok(Some(Coverage { failing: 1, lines: lines.collect() }))
}

async fn counts(
    processes: &Processes,
    form: LineCounts,
    command: &str,
    limit: Duration,
) -> io::Result<Counts> {
    let folder = scratch_folder(processes)?;
    let place = shlex::try_quote(&folder.path().to_string_lossy()).map_err(io::Error::other)?.into_owned();
    let [root, seen_root] =
        [processes.root(), processes.seen_root()].map(|root| CheckFolder::of(command).0.under(root));
    let command = match form {
        LineCounts::GoProfile => {
            format!("{command} -covermode=count -coverpkg=./... -coverprofile={place}/profile")
        }
        LineCounts::V8 => format!("export NODE_V8_COVERAGE={place}\n{command}"),
    };
    processes.run(&command, limit).await?;
    let mut counts = Counts::new();
    for report in folder.path().read_dir()?.flatten().flat_map(|entry| std::fs::read_to_string(entry.path()))
    {
        let found = match form {
            LineCounts::GoProfile => go_profile(&report, &root),
            LineCounts::V8 => v8_report(&report, &root, &seen_root),
        };
        found.into_iter().for_each(|(line, count)| *counts.entry(line).or_default() += count);
    }
    Ok(counts)
}

/// Each line is `import/path/file.go:LINE.COLUMN,LINE.COLUMN STATEMENTS COUNT`.
fn go_profile(profile: &str, root: &Path) -> Counts {
    let (mut counts, mut paths) = (Counts::new(), HashMap::new());
    for (file, block) in profile.lines().filter_map(|line| line.rsplit_once(':')) {
        let numbers: Vec<usize> = block.split(['.', ',', ' ']).flat_map(str::parse).collect();
        let mut endings = file.match_indices('/').map(|(at, _)| &file[at + 1..]);
        let path = *paths.entry(file).or_insert_with(|| endings.find(|path| root.join(path).is_file()));
        if let (Some(path), &[first, _, last, _, _, count]) = (path, &numbers[..]) {
            for line in first..=last {
                let known = counts.entry((path.to_owned(), line)).or_default();
                *known = known.max(count as f64);
            }
        }
    }
    counts
}

/// V8 gives nested ranges of UTF-16 units, outer ones first. A line has the count of its first letter,
/// and the brace in `} else if` still belongs to the branch above.
fn v8_report(report: &str, root: &Path, seen_root: &Path) -> Counts {
    let (report, mut counts) = (serde_json::from_str::<Value>(report).unwrap_or_default(), Counts::new());
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
    for script in report["result"].as_array().into_iter().flatten() {
        let file = script["url"].as_str().and_then(|url| url::Url::parse(url).ok()?.to_file_path().ok());
        let path = file.as_ref().and_then(|file| file.strip_prefix(seen_root).ok()?.to_str());
        let Some(path) = path.filter(|path| !path.contains("node_modules")) else { continue };
        let (text, mut offset) = (std::fs::read_to_string(root.join(path)).unwrap_or_default(), 0);
        let ranges = each(&script["functions"])
            .iter()
            .flat_map(|function| each(&function["ranges"]))
            .collect::<Vec<_>>();
        let number = |range: &Value, field: &str| range[field].as_u64().unwrap_or(0) as usize;
        let ranges: Vec<[usize; 3]> = ranges
            .iter()
            .map(|range| ["startOffset", "endOffset", "count"].map(|field| number(range, field)))
            .collect();
        for (line, code) in (1..).zip(text.split_inclusive('\n')) {
            let start = code.trim_start_matches([' ', '\t']);
            let start = Some(start.trim_start_matches(['}', ' ']))
                .filter(|rest| rest.starts_with("else"))
                .unwrap_or(start);
            let at = offset + code.len() - start.len();
            let around = ranges.iter().filter(|[start, end, _]| (*start..*end).contains(&at));
            let innermost = around.min_by_key(|[start, end, _]| end - start);
            counts.extend(innermost.map(|[.., count]| ((path.to_owned(), line), *count as f64)));
            offset += code.encode_utf16().count();
        }
    }
    counts
}
