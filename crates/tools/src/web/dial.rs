//! The one place where a model's request becomes a connection.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;

use super::policy::{PORTS, is_global};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);

pub(super) type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Dialler {
    /// `host` or `host:port`, to which the policy does not apply.
    pub(super) exempt: Vec<String>,
    pub(super) resolver: Resolver,
}

impl Dialler {
    pub(super) fn new(exempt: &[String]) -> Self {
        let resolver = |host: &str| Ok((host, 0).to_socket_addrs()?.map(|address| address.ip()).collect());
        Self {
            exempt: exempt.iter().map(|host| host.trim().to_lowercase()).collect(),
            resolver: Arc::new(resolver),
        }
    }

    /// The name is resolved once, and just the addresses that were judged are dialled.
    pub(crate) async fn dial(&self, host: &str, port: u16) -> Result<TcpStream, String> {
        let addresses = self.permitted(host, port).await?;
        let connected = tokio::time::timeout(CONNECT_LIMIT, TcpStream::connect(&addresses[..])).await;
        connected
            .map_err(io::Error::from)
            .flatten()
            .map_err(|error| format!("{host} did not answer: {error}"))
    }

    async fn permitted(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, String> {
        let is_exempt =
            [host.to_owned(), format!("{host}:{port}")].iter().any(|name| self.exempt.contains(name));
        if !is_exempt && !PORTS.contains(&port) {
            return Err(format!(
                "port {port} is refused: only 80 and 443 may be reached. Call a server of your own with run_bash"
            ));
        }
        let addresses =
            self.addresses(host).await.map_err(|error| format!("{host} was not found: {error}"))?;
        if !is_exempt && !addresses.iter().copied().all(is_global) {
            return Err(format!(
                "{host} is refused: it is not a public address. Call a server of your own with run_bash"
            ));
        }
        Ok(addresses.into_iter().map(|address| (address, port).into()).collect())
    }

    async fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        let (host, resolver) = (host.trim_matches(['[', ']']).to_owned(), self.resolver.clone());
        match host.parse() {
            Ok(address) => Ok(vec![address]),
            Err(_) => tokio::task::spawn_blocking(move || resolver(&host)).await?,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    #[tokio::test]
    async fn every_address_of_every_look_up_is_judged() {
        let answers =
            Mutex::new(vec![vec!["1.1.1.1", "::ffff:10.0.0.1"], vec!["127.0.0.1"], vec!["1.1.1.1"]]);
        let resolver = move |_: &str| {
            Ok(answers.lock().unwrap().pop().unwrap().iter().map(|text| text.parse().unwrap()).collect())
        };
        let dialler = Dialler { exempt: Vec::new(), resolver: Arc::new(resolver) };
        assert_eq!(dialler.permitted("shifty.test", 443).await, Ok(vec![([1, 1, 1, 1], 443).into()]));
        for host in ["shifty.test", "shifty.test", "[::1]", "192.168.0.1"] {
            assert!(
                dialler.permitted(host, 80).await.is_err_and(|why| why.contains("not a public")),
                "{host}"
            );
        }
    }
}
