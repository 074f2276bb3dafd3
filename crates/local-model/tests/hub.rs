//! Downloads, from a stand-in for the hub on loopback.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use divvy_llm_client::Model;
use divvy_local_model::*;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference");
const GGUF_FILES: [&str; 6] = [
    "m-Q4_K_M.gguf",
    "Q8_0/m-Q8_0-00001-of-00002.gguf",
    "Q8_0/m-Q8_0-00002-of-00002.gguf",
    "m-NEW.gguf",
    "m-HUGE.gguf",
    "m-TWIN.gguf",
];

/// Serves a tiny model as the fallback and another as `some/gguf`, and refuses all else.
#[derive(Default)]
struct Hub {
    /// Bytes of the weights past this are never sent.
    sent_up_to: AtomicUsize,
    /// Where each transfer of the weights began.
    starts: Mutex<Vec<usize>>,
    /// Added to the last byte of the weights.
    damage: AtomicUsize,
    /// So many listings fail before one is given.
    outages: AtomicUsize,
}

fn content_of(path: &str) -> Option<Vec<u8>> {
    let (name, read) =
        (path.rsplit('/').next()?, |name: &str| std::fs::read(format!("{REFERENCE}/{name}")).ok());
    match name {
        _ if path.starts_with("/api/models/some/gguf/") => {
            serde_json::to_vec(&GGUF_FILES.map(|path| serde_json::json!({"type": "file", "path": path}))).ok()
        }
        _ if path.contains(FALLBACK_MODEL) => read(&format!("tiny-qwen2/{name}")),
        _ if !path.starts_with("/some/gguf/") => None,
        "m-NEW.gguf" => {
            Some([b"GGUFgeneral.architecture\x08\0\0\0", &6_u64.to_le_bytes()[..], b"future"].concat())
        }
        _ => read(
            &name
                .strip_prefix("m-Q8_0")
                .map_or("tiny-qwen3_5.gguf".to_owned(), |part| format!("split{part}")),
        ),
    }
}

impl Hub {
    fn answer(&self, head: &[String]) -> Vec<u8> {
        let [method, path, _] = head[0].split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let name = path.rsplit('/').next().unwrap();
        let bare = |status: &str| {
            format!("HTTP/1.1 {status}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").into_bytes()
        };
        let token = head.iter().find_map(|line| line.strip_prefix("authorization: Bearer "));
        let is_down = || {
            self.outages
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
                .is_ok()
        };
        match token {
            _ if path.starts_with("/api/") && is_down() => return bare("503 Later"),
            Some("expired") => return bare("401 No"),
            _ if path.contains("/old/") => {
                return bare(&format!("307 Moved\r\nlocation: {}", path.replace("/old/", "/gated/")));
            }
            None if path.contains("/gated/") => return bare("401 No"),
            _ => {}
        }
        let Some(mut content) = content_of(&path.replace("/gated/", "/some/")) else { return bare("403 No") };
        let etag: String = ring::digest::digest(&ring::digest::SHA256, &content)
            .as_ref()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let start =
            head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split('-').next()?.parse().ok());
        let (status, start, length) =
            (if start.is_some() { 206 } else { 200 }, start.unwrap_or(0), content.len());
        if name == "model.safetensors" && method == "GET" {
            self.starts.lock().unwrap().push(start);
            content[length - 1] ^= self.damage.load(Ordering::Relaxed) as u8;
            content.truncate(self.sent_up_to.load(Ordering::Relaxed));
        }
        let length = if name == "m-HUGE.gguf" && method == "HEAD" { 1 << 50 } else { length };
        let head = format!(
            "HTTP/1.1 {status} Yes\r\netag: \"{etag}\"\r\nx-repo-commit: abc\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
            length - start
        );
        [head.as_bytes(), if method == "GET" { &content[start..] } else { &[] }].concat()
    }

    fn start(self: Arc<Self>) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<String> = BufReader::new(&stream)
                    .lines()
                    .map(Result::unwrap)
                    .take_while(|line| !line.is_empty())
                    .collect();
                _ = stream.write_all(&self.answer(&head));
            }
        });
        url
    }
}

#[test]
fn a_download_falls_back_resumes_is_checked_and_then_works_offline() {
    let (folder, hub) = (tempfile::tempdir().unwrap(), Arc::<Hub>::default());
    let mut options = LoadOptions::new(
        folder.path().join("cache"),
        folder.path(),
        &[("HF_ENDPOINT".into(), hub.clone().start())].into(),
    );
    let mut steps = Vec::new();
    let mut load =
        |options: &LoadOptions| LocalModel::load("", options, &mut |step| steps.push(format!("{step:?}")));

    hub.sent_up_to.store(5000, Ordering::Relaxed);
    assert!(load(&options).err().unwrap().mend.contains("resumes"));
    hub.sent_up_to.store(usize::MAX, Ordering::Relaxed);
    hub.damage.store(1, Ordering::Relaxed);
    assert!(load(&options).err().unwrap().cause.contains("damaged"));
    hub.damage.store(0, Ordering::Relaxed);
    assert_eq!(load(&options).unwrap().name(), FALLBACK_MODEL);
    assert_eq!(*hub.starts.lock().unwrap(), [0, 5000, 5000, 5000, 5000, 0]);

    options.offline = true;
    load(&options).unwrap();
    assert!(
        steps[0].contains(" GB)")
            && steps[1].contains("FallingBack")
            && steps[2].contains("done: 0, total: ")
    );
    assert!(folder.path().join(".cache/huggingface/hub/models--HuggingFaceTB--SmolLM2-1.7B-Instruct/snapshots/abc/model.safetensors").is_file());
    let missing = LocalModel::load("some/other", &options, &mut |_| {}).err().unwrap();
    assert!(missing.mend.contains("model.safetensors") && missing.mend.contains("builtin:FOLDER"));
}

#[test]
fn gguf_files_are_checked_first_fetched_once_and_removed_one_by_one() {
    let folder = tempfile::tempdir().unwrap();
    let variables = [("HF_ENDPOINT".into(), Arc::<Hub>::default().start())].into();
    let mut options = LoadOptions::new(folder.path().join("cache"), folder.path(), &variables);
    let load = |source: &str, options: &LoadOptions| LocalModel::load(source, options, &mut |_| {}).map(drop);

    for (quantisation, reason) in [("NEW", "future"), ("HUGE", "of memory"), ("Q2_K", "Q4_K_M, Q8_0")] {
        let error = load(&format!("some/gguf:{quantisation}"), &options).unwrap_err();
        assert!(format!("{error:?}").contains(reason), "{error:?}");
    }
    assert!(!options.hub_cache.exists());

    for is_offline in [false, true] {
        options.offline = is_offline;
        load("some/gguf", &options).and(load("some/gguf:q8_0", &options)).unwrap();
    }
    let [Download { name, bytes, .. }] = &downloads(&options)[..] else { panic!() };
    let freed = remove("some/gguf:Q8_0", &options).unwrap();
    assert!(load("some/gguf:Q8_0", &options).is_err() && load("some/gguf", &options).is_ok());
    assert_eq!(freed + remove(name, &options).unwrap(), *bytes);
    assert!(downloads(&options).is_empty() && remove(name, &options).is_err());
}

fn options_for(hub: Arc<Hub>, folder: &tempfile::TempDir, token: &str) -> LoadOptions {
    let variables = [("HF_ENDPOINT".into(), hub.start()), ("HF_TOKEN".into(), token.into())].into();
    LoadOptions::new(folder.path().join("cache"), folder.path(), &variables)
}

#[test]
fn a_token_follows_a_renamed_model_and_an_expired_one_blocks_only_what_is_gated() {
    for (token, source, fault) in [
        ("good", "old/gguf", None),
        ("expired", "some/gguf", None),
        ("expired", "gated/gguf", Some("your token")),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let fetched = fetch(source, &options_for(Arc::default(), &folder, token), &mut |_| {});
        assert!(
            fault.map_or(fetched.is_ok(), |fault| format!("{fetched:?}").contains(fault)),
            "{source}: {fetched:?}"
        );
    }
}

#[test]
fn a_listing_that_fails_for_a_moment_is_no_reason_for_a_weaker_model() {
    let (folder, hub) = (tempfile::tempdir().unwrap(), Arc::<Hub>::default());
    let options = options_for(hub.clone(), &folder, "");
    hub.sent_up_to.store(usize::MAX, Ordering::Relaxed);
    hub.outages.store(1, Ordering::Relaxed);
    assert!(fetch_ahead(&options).unwrap_err().cause.contains("503") && downloads(&options).is_empty());
    fetch_ahead(&options).unwrap();
    assert!(downloads(&options)[0].name == FALLBACK_MODEL && !options.cache.exists());
}

#[test]
fn a_blob_stays_while_another_file_links_to_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = options_for(Arc::default(), &folder, "");
    // The stand-in gives both the same content.
    ["some/gguf:Q4_K_M", "some/gguf:TWIN"]
        .into_iter()
        .for_each(|source| _ = fetch(source, &options, &mut |_| {}).unwrap());
    remove("some/gguf:TWIN", &options).unwrap();
    options.offline = true;
    LocalModel::load("some/gguf:Q4_K_M", &options, &mut |_| {}).unwrap();
    assert!(remove("some/gguf:Q4_K_M", &options).unwrap() > 0);
}
