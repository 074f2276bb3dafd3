//! Downloads, from a stand-in for the hub on loopback.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use divvy_llm_client::Model;
use divvy_local_model::*;

/// Serves the tiny model as the fallback, and refuses all else.
#[derive(Default)]
struct Hub {
    /// Bytes of the weights past this are never sent.
    sent_up_to: AtomicUsize,
    /// Where each transfer of the weights began.
    starts: Mutex<Vec<usize>>,
    /// Added to the last byte of the weights.
    damage: AtomicUsize,
}

impl Hub {
    fn answer(&self, head: &[String]) -> Vec<u8> {
        let [method, path, _] = head[0].split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let name = path.rsplit('/').next().unwrap();
        let file = std::fs::read(format!("{}/tests/reference/tiny-qwen2/{name}", env!("CARGO_MANIFEST_DIR")));
        let Some(mut content) = file.ok().filter(|_| path.contains(FALLBACK_MODEL)) else {
            return b"HTTP/1.1 403 No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n".to_vec();
        };
        let etag: String = ring::digest::digest(&ring::digest::SHA256, &content)
            .as_ref()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let start = head
            .iter()
            .find_map(|line| line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok());
        let (status, start, length) =
            (if start.is_some() { 206 } else { 200 }, start.unwrap_or(0), content.len());
        if name == "model.safetensors" && method == "GET" {
            self.starts.lock().unwrap().push(start);
            content[length - 1] ^= self.damage.load(Ordering::Relaxed) as u8;
            content.truncate(self.sent_up_to.load(Ordering::Relaxed));
        }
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
    assert!(steps[0].contains("FallingBack") && steps[1].contains("done: 0, total: "));
    assert!(folder.path().join(".cache/huggingface/hub/models--HuggingFaceTB--SmolLM2-1.7B-Instruct/snapshots/abc/model.safetensors").is_file());
    let missing = LocalModel::load("some/other", &options, &mut |_| {}).err().unwrap();
    assert!(missing.mend.contains("model.safetensors") && missing.mend.contains("builtin:FOLDER"));
}
