//! Fetching one file of a repository: resumed if it is cut, and checked when it is whole.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use ring::digest::{Context, SHA256};
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::{HubError, Repository};

const PATIENCE: Duration = Duration::from_secs(20);
/// A transfer is begun anew after this, from where it got to, which is how a stalled one is noticed.
const STRETCH: Duration = Duration::from_secs(120);
/// Transfers in a row that may bring nothing.
const MAX_FAILURES: u32 = 3;
const MAX_REDIRECTS: usize = 5;

fn unreachable(error: impl std::fmt::Display) -> HubError {
    HubError::Unreachable(format!("the hub cannot be reached ({error})"))
}

pub(super) struct Remote {
    name: String,
    pub(super) commit: String,
    /// For a large file, its SHA-256.
    etag: String,
    pub(super) size: Option<u64>,
}

impl Repository<'_> {
    /// The paths of its files. A mirror of the hub may refuse to tell them.
    pub(super) fn listing(&self) -> Result<Vec<String>, HubError> {
        let (hub, revision) = (&self.options.hub_url, self.revision());
        let url = format!("{hub}/api/models/{}/tree/{revision}?recursive=true", self.name);
        let mut response = self.ask(|agent| agent.get(&url))?;
        let entries: Vec<serde_json::Value> =
            serde_json::from_reader(response.body_mut().as_reader()).map_err(unreachable)?;
        let paths =
            entries.iter().filter(|entry| entry["type"] == "file").filter_map(|entry| entry["path"].as_str());
        // They become paths here, and parts of addresses.
        Ok(paths.filter(|path| path.split('/').all(super::is_word)).map(str::to_owned).collect())
    }

    /// The first bytes of a file.
    pub(super) fn start_of(&self, remote: &Remote, bytes: u64) -> Result<Vec<u8>, HubError> {
        let (url, range) = (self.url(&remote.commit, &remote.name), format!("bytes=0-{}", bytes - 1));
        let mut response = self.ask(|agent| agent.get(&url).header("range", &range))?;
        let mut start = Vec::new();
        response.body_mut().as_reader().take(bytes).read_to_end(&mut start).map_err(unreachable)?;
        Ok(start)
    }

    /// The bytes of it that are not on this machine yet.
    pub(super) fn missing(&self, remote: &Remote) -> u64 {
        let blob = self.folder.join("blobs").join(&remote.etag);
        let stored = blob.metadata().or_else(|_| blob.with_extension("incomplete").metadata());
        remote.size.unwrap_or(0).saturating_sub(stored.map_or(0, |metadata| metadata.len()))
    }

    fn url(&self, revision: &str, file: &str) -> String {
        format!("{}/{}/resolve/{revision}/{file}", self.options.hub_url, self.name)
    }

    /// The hub refuses an expired token even a public model, so a refusal is tried again without it.
    fn ask(
        &self,
        request: impl Fn(&Agent) -> RequestBuilder<WithoutBody>,
    ) -> Result<Response<Body>, HubError> {
        let (agent, token) = (self.agent.get_or_init(new_agent), self.options.hub_token.as_ref());
        let signed =
            token.map(|token| request(agent).header("authorization", format!("Bearer {token}")).call());
        let signed = signed.transpose().map_err(unreachable)?;
        let is_expired = signed.as_ref().is_some_and(|response| response.status() == 401);
        let response = match signed.filter(|_| !is_expired) {
            Some(response) => response,
            None => request(agent).call().map_err(unreachable)?,
        };
        match response.status().as_u16() {
            status @ (401 | 403 | 404 | 451) => {
                let why = if is_expired { ", and does not accept your token" } else { "" };
                Err(HubError::Refused(format!("the hub answers {status}{why}")))
            }
            status @ 400.. => Err(unreachable(status)),
            _ => Ok(response),
        }
    }

    /// The facts are in the hub's own answer, and not in that of the store to which it sends a large file's reader.
    pub(super) fn describe(&self, revision: &str, name: &str) -> Result<Remote, HubError> {
        let mut url = self.url(revision, name);
        for _ in 0..MAX_REDIRECTS {
            let response = self.ask(|agent| agent.head(&url).config().max_redirects(0).build())?;
            let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
            let location = header("location").map(|to| to.strip_prefix(&self.options.hub_url).unwrap_or(to));
            match (response.status().as_u16(), location) {
                (300..400, Some(path)) if path.starts_with('/') && header("x-linked-etag").is_none() => {
                    url = format!("{}{path}", self.options.hub_url)
                }
                (status, _) => {
                    // They become names of files.
                    let word = |text: Option<&str>| {
                        let word =
                            text.map(|text| text.trim_start_matches("W/").trim_matches('"').to_owned());
                        word.filter(|word| {
                            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
                        })
                        .ok_or_else(|| unreachable("the answer is not the hub's"))
                    };
                    let size = header("x-linked-size")
                        .or(header("content-length").filter(|_| status == 200))
                        .and_then(|size| size.parse().ok());
                    return Ok(Remote {
                        name: name.to_owned(),
                        commit: word(header("x-repo-commit"))?,
                        etag: word(header("x-linked-etag").or(header("etag")))?,
                        size,
                    });
                }
            }
        }
        Err(unreachable("too many redirects"))
    }

    /// A blob gets its name only when it is whole and checked.
    pub(super) fn fetch(
        &self,
        remote: &Remote,
        snapshot: &Path,
        progress: &mut dyn FnMut(u64),
    ) -> Result<(), HubError> {
        let (blob, link) = (self.folder.join("blobs").join(&remote.etag), snapshot.join(&remote.name));
        let locks = self.options.hub_cache.join(".locks").join(self.folder.file_name().unwrap_or_default());
        [&locks, &blob.with_file_name(""), &link.with_file_name("")]
            .into_iter()
            .try_for_each(fs::create_dir_all)?;
        let lock = File::create(locks.join(format!("{}.lock", remote.etag)))?;
        lock.lock()?;
        if !blob.exists() {
            let unfinished = blob.with_extension("incomplete");
            let mut file =
                File::options().create(true).truncate(false).read(true).write(true).open(&unfinished)?;
            self.complete(remote, &mut file, progress)?;
            if !is_sound(&mut file, remote)? {
                fs::remove_file(unfinished)?;
                return Err(HubError::Unreachable(format!("{} arrived damaged", remote.name)));
            }
            file.sync_all()?;
            fs::rename(unfinished, &blob)?;
        }
        if !link.exists() {
            _ = fs::remove_file(&link);
            link_blob(remote, &link)?;
        }
        Ok(())
    }

    fn complete(
        &self,
        remote: &Remote,
        file: &mut File,
        progress: &mut dyn FnMut(u64),
    ) -> Result<(), HubError> {
        let mut failures = 0;
        loop {
            let had = file.seek(io::SeekFrom::End(0))?;
            progress(had);
            if remote.size.is_some_and(|size| had >= size) {
                return Ok(());
            }
            match self.transfer(remote, file, progress) {
                Err(HubError::Unreachable(_)) if file.metadata()?.len() > had => failures = 0,
                Err(HubError::Unreachable(_)) if failures + 1 < MAX_FAILURES => failures += 1,
                ended => return ended,
            }
        }
    }

    fn transfer(
        &self,
        remote: &Remote,
        file: &mut File,
        progress: &mut dyn FnMut(u64),
    ) -> Result<(), HubError> {
        let mut done = file.stream_position()?;
        let (url, range) = (self.url(&remote.commit, &remote.name), format!("bytes={done}-"));
        // The store's address may only have expired, which is no reason to fall back to another model.
        let mut response =
            self.ask(|agent| agent.get(&url).header("range", &range)).map_err(|error| match error {
                HubError::Refused(why) => HubError::Unreachable(why),
                other => other,
            })?;
        match response.status().as_u16() {
            206 => {}
            200 => done = file.set_len(0).and_then(|()| file.seek(io::SeekFrom::Start(0)))?,
            status => return Err(unreachable(status)),
        }
        let (mut body, mut buffer) = (response.body_mut().as_reader(), vec![0; 1 << 20]);
        while let count @ 1.. = body.read(&mut buffer).map_err(unreachable)? {
            file.write_all(&buffer[..count])?;
            done += count as u64;
            progress(done);
        }
        if remote.size.is_some_and(|size| done < size) {
            Err(unreachable("the transfer broke off"))
        } else {
            Ok(())
        }
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without cmake")]
fn new_agent() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    let config = Agent::config_builder().tls_config(tls.build()).http_status_as_error(false);
    config
        .redirect_auth_headers(RedirectAuthHeaders::SameHost)
        .timeout_connect(Some(PATIENCE))
        .timeout_recv_response(Some(STRETCH))
        .timeout_recv_body(Some(STRETCH))
        .build()
        .into()
}

fn is_sound(file: &mut File, remote: &Remote) -> io::Result<bool> {
    if remote.etag.len() != 64 {
        return Ok(remote
            .size
            .is_none_or(|size| file.metadata().is_ok_and(|metadata| metadata.len() == size)));
    }
    file.rewind()?;
    let (mut digest, mut buffer) = (Context::new(&SHA256), vec![0; 1 << 20]);
    while let count @ 1.. = file.read(&mut buffer)? {
        digest.update(&buffer[..count]);
    }
    Ok(digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>() == remote.etag)
}

/// Windows lets few users make symbolic links.
fn link_blob(remote: &Remote, link: &Path) -> io::Result<()> {
    let blob =
        Path::new(&"../".repeat(2 + remote.name.matches('/').count())).join("blobs").join(&remote.etag);
    #[cfg(unix)]
    return std::os::unix::fs::symlink(blob, link);
    #[cfg(not(unix))]
    return fs::hard_link(link.with_file_name(blob), link);
}
