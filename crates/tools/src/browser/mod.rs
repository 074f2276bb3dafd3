//! A headless Chromium for one attempt. It is one of the attempt's processes, in its sandbox, and ends with it.

mod gate;
mod page;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use divvy_workspace::{Processes, Shell};
use headless_chrome::Browser as Connection;
use parking_lot::Mutex;

use gate::Gate;

pub(crate) use page::Page;

use crate::error::blocking;
use crate::{ToolError, Web};

const START_LIMIT: Duration = Duration::from_secs(30);
/// A slow model may think for long between two calls.
const IDLE_LIMIT: Duration = Duration::from_secs(24 * 3600);
const MAX_REMARKS: usize = 10;
const FLAGS: &str = "--headless --remote-debugging-port=0 --window-size=1280,800 --disable-gpu --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --disable-extensions --disable-breakpad \
    --disable-dev-shm-usage --password-store=basic --use-mock-keychain --disable-quic \
    --force-webrtc-ip-handling-policy=disable_non_proxied_udp '--proxy-bypass-list=<-loopback>'";

/// What has gone wrong, for the model to hear.
#[derive(Default)]
struct Remarks {
    console: Mutex<Vec<String>>,
    /// By host: why it was not reached. Chromium calls home too, so these are told only when asked for.
    refusals: Mutex<BTreeMap<String, String>>,
}

impl Remarks {
    fn note(&self, text: &str) {
        let mut console = self.console.lock();
        if console.len() < MAX_REMARKS {
            console.push(text.chars().take(300).collect());
        }
    }

    fn refuse(&self, host: &str, why: &str) {
        self.refusals.lock().insert(host.to_owned(), why.to_owned());
    }
}

pub(crate) struct Browser {
    pub(crate) page: Arc<Page>,
    _processes: Processes,
    _gate: Gate,
    _profile: tempfile::TempDir,
}

fn failed(error: impl std::fmt::Display) -> ToolError {
    ToolError(format!("the browser failed: {error}"))
}

impl Browser {
    pub(crate) async fn start(
        program: &Path,
        shell: &Shell,
        root: &Path,
        web: Option<&Web>,
    ) -> Result<Self, ToolError> {
        let remarks = Arc::<Remarks>::default();
        let gate = Gate::open(web.map(|web| web.dialler.clone()), remarks.clone()).await.map_err(failed)?;
        let profile =
            shell.variable("TMPDIR").map_or_else(tempfile::tempdir, tempfile::tempdir_in).map_err(failed)?;
        let quoted =
            |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from).map_err(failed);
        let (program, folder) = (quoted(program)?, quoted(profile.path())?);
        // Chromium's own sandbox starts neither inside divvy's nor for root.
        let own_sandbox =
            if shell.is_confined() { "--no-sandbox" } else { "$([ $(id -u) = 0 ] && echo --no-sandbox)" };
        // Its socket's path must be short, so that is given from inside the profile.
        let command = format!(
            "cd {folder} && {{ HOME=$PWD TMPDIR=. {program} {FLAGS} {own_sandbox} --user-data-dir=$PWD \
             --proxy-server=socks5://127.0.0.1:{} about:blank >log 2>&1 & }}",
            gate.port
        );
        let processes = shell.scope(root);
        processes.run(&command, START_LIMIT).await.map_err(failed)?;
        let address = address_of(profile.path(), &processes).await?;
        let page = blocking(move || {
            Page::open(Connection::connect_with_timeout(address, IDLE_LIMIT).map_err(failed)?, remarks)
        });
        Ok(Self { page: page.await?.into(), _processes: processes, _gate: gate, _profile: profile })
    }
}

/// Chromium writes it into its profile once it listens.
async fn address_of(profile: &Path, processes: &Processes) -> Result<String, ToolError> {
    let (started, read) =
        (Instant::now(), |name| std::fs::read_to_string(profile.join(name)).unwrap_or_default());
    while started.elapsed() < START_LIMIT && processes.has_background() {
        if let Some((port, path)) = read("DevToolsActivePort").split_once('\n') {
            return Ok(format!("ws://127.0.0.1:{port}{}", path.trim()));
        }
        tokio::time::sleep(Duration::from_millis(30)).await;
    }
    Err(failed(format!("it did not start. {}", read("log").lines().last().unwrap_or_default())))
}
