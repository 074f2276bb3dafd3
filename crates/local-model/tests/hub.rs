//! Downloads, from a stand-in for the hub on loopback.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use divvy_llm_client::Model;
use divvy_local_model::*;

const REFERENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reference");
const GGUF_FILES: [&str; 5] = [
    "m-Q4_K_M.gguf",
    "Q8_0/m-Q8_0-00001-of-00002.gguf",
    "Q8_0/m-Q8_0-00002-of-00002.gguf",
    "m-NEW.gguf",
    "m-HUGE.gguf",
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
        let Some(mut content) = content_of(path) else {
            return b"HTTP/1.1 403 No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n".to_vec();
        };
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
