//! Commands reach only the loopback. There this proxy takes them on to the hosts that are allowed.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use url::{Position, Url};

use super::RefusedHosts;
use crate::Environment;

const MAX_HEAD: u64 = 64 << 10;
const LOCAL: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub(crate) struct Proxy {
    address: SocketAddr,
    /// The listener ends once this is gone.
    rules: Option<Arc<Rules>>,
}

struct Rules {
    allowed: Mutex<Vec<String>>,
    refused: RefusedHosts,
    /// The user's own proxies, for plain requests and for tunnels.
    upstream: [Option<Url>; 2],
    /// The hosts that are reached without those.
    direct: Vec<String>,
}

impl Proxy {
    pub(super) fn start(
        allowed: Vec<String>,
        environment: &Environment,
        refused: RefusedHosts,
    ) -> io::Result<Self> {
        let given = |wanted: &str| {
            let mut all = environment.all_variables();
            all.find(|(name, value)| name.eq_ignore_ascii_case(wanted) && !value.is_empty())
                .map(|(_, value)| value)
        };
        let upstream = ["http_proxy", "https_proxy"].map(|name| {
            let address = given(name).or_else(|| given("all_proxy"))?;
            Url::parse(&format!("{}{address}", if address.contains("://") { "" } else { "http://" })).ok()
        });
        let direct = given("no_proxy").into_iter().flat_map(|hosts| hosts.split(','));
        let direct = direct
            .map(|host| host.trim().trim_start_matches(['*', '.']).to_owned())
            .filter(|host| !host.is_empty())
            .collect();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, rules) = (
            listener.local_addr()?,
            Arc::new(Rules { allowed: Mutex::new(allowed), refused, upstream, direct }),
        );
        let weak = Arc::downgrade(&rules);
        thread::Builder::new().spawn(move || listen(&listener, &weak))?;
        Ok(Self { address, rules: Some(rules) })
    }

    pub(crate) fn allow(&self, host: &str) {
        self.rules.iter().for_each(|rules| rules.allowed.lock().push(host.to_owned()));
    }

    /// With which the usual tools find it.
    pub(super) fn variables(&self, environment: &Environment) -> Vec<(String, String)> {
        let (address, port) = (format!("http://{}", self.address), self.address.port());
        let names = "http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY YARN_HTTP_PROXY YARN_HTTPS_PROXY";
        let names = names
            .split(' ')
            .filter(|name| !name.eq_ignore_ascii_case("all_proxy") || environment.variable(name).is_some());
        let mut all: Vec<_> = names.map(|name| (name.to_owned(), address.clone())).collect();
        all.extend(["no_proxy", "NO_PROXY"].map(|name| (name.to_owned(), LOCAL.join(",") + ",0.0.0.0")));
        let java = ["http", "https"]
            .map(|scheme| format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}"))
            .concat();
        for (name, more) in
            [("GRADLE_OPTS", ""), ("MAVEN_OPTS", " -Daether.connector.http.useSystemProperties=true")]
        {
            all.push((
                name.to_owned(),
                format!("{}{java}{more}", environment.variable(name).unwrap_or_default()),
            ));
        }
        all
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.rules = None;
        _ = TcpStream::connect(self.address);
    }
}

fn listen(listener: &TcpListener, rules: &Weak<Rules>) {
    for client in listener.incoming().flatten() {
        if rules.strong_count() == 0 {
            return;
        }
        let rules = rules.clone();
        _ = thread::Builder::new().spawn(move || serve(&client, &rules));
    }
}

fn serve(mut client: &TcpStream, rules: &Weak<Rules>) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let head: Vec<String> = (&mut reader)
        .take(MAX_HEAD)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let opened = rules.upgrade().ok_or(io::ErrorKind::NotConnected)?.open(&head, client);
    let mut server = match opened {
        Ok(server) => server,
        Err(error) => {
            let status = if error.kind() == io::ErrorKind::PermissionDenied {
                "403 Forbidden"
            } else {
                "502 Bad Gateway"
            };
            return write!(client, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{error}\n");
        }
    };
    let mut sending = server.try_clone()?;
    thread::Builder::new().spawn(move || {
        _ = io::copy(&mut reader, &mut sending);
        sending.shutdown(Shutdown::Write)
    })?;
    _ = io::copy(&mut server, &mut client);
    client.shutdown(Shutdown::Both)
}

impl Rules {
    /// Connects to where the request leads, and passes its head on.
    fn open(&self, head: &[String], mut client: &TcpStream) -> io::Result<TcpStream> {
        let Some([method, target, version]) =
            head.first().and_then(|line| <[&str; 3]>::try_from(Vec::from_iter(line.split(' '))).ok())
        else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let is_tunnel = method == "CONNECT";
        let url = Url::parse(&format!("{}{target}", if is_tunnel { "https://" } else { "" }))
            .map_err(io::Error::other)?;
        let host = url.host_str().unwrap_or_default();
        let is_local = LOCAL.contains(&host.trim_matches(['[', ']']));
        if !is_local && !self.allowed.lock().iter().any(|allowed| allowed.eq_ignore_ascii_case(host)) {
            self.refused.note(host.to_owned());
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                format!("divvy's sandbox does not allow {host}"),
            ));
        }
        let is_direct =
            is_local || self.direct.iter().any(|own| host == own || host.ends_with(&format!(".{own}")));
        let upstream = self.upstream[usize::from(is_tunnel)].as_ref().filter(|_| !is_direct);
        let mut server = TcpStream::connect(&*upstream.unwrap_or(&url).socket_addrs(|| None)?)?;
        // Written anew, so that the next proxy cannot read another host out of it.
        let authority = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let path = &url[Position::BeforePath..Position::AfterQuery];
        let target = match (upstream, is_tunnel) {
            (None, true) => return write!(client, "HTTP/1.1 200 OK\r\n\r\n").map(|()| server),
            (None, false) => path.to_owned(),
            (Some(_), true) => authority,
            (Some(_), false) => format!("http://{authority}{path}"),
        };
        let is_kept = |line: &&String| {
            !["proxy-", "connection:"].iter().any(|start| line.to_lowercase().starts_with(start))
        };
        let mut lines = vec![format!("{method} {target} {version}")];
        lines.extend(
            head[1..]
                .iter()
                .filter(is_kept)
                .cloned()
                .chain((!is_tunnel).then(|| "Connection: close".to_owned())),
        );
        lines.extend(upstream.filter(|proxy| !proxy.username().is_empty()).map(|proxy| {
            let pair = format!("{}:{}", proxy.username(), proxy.password().unwrap_or_default());
            let plain: Vec<u8> = percent_encoding::percent_decode_str(&pair).collect();
            format!("Proxy-Authorization: Basic {}", BASE64_STANDARD.encode(plain))
        }));
        server.write_all((lines.join("\r\n") + "\r\n\r\n").as_bytes()).map(|()| server)
    }
}
