//! Where a server is, and how to reach it.

use std::fmt;
use std::sync::Arc;

use hyper::header::HeaderValue;
use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use crate::ModelError;

/// What people paste after the base address, and what stands in its place.
const PASTED_ENDS: &[(&str, &str)] = &[
    ("/chat/completions", ""),
    ("/completions", ""),
    ("/models", ""),
    ("/api/chat", "/v1"),
    ("/api/generate", "/v1"),
    ("/api/tags", "/v1"),
];

/// The proxies to use. The default is none.
#[derive(Clone, Default)]
pub struct Proxies(pub(crate) Option<Arc<Matcher>>);

impl Proxies {
    /// From `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`, in either case. Loopback is never proxied.
    pub fn from_vars(var: impl Fn(&str) -> Option<String>) -> Self {
        let get = |name: &str| var(&name.to_lowercase()).or_else(|| var(name)).unwrap_or_default();
        let matcher = Matcher::builder()
            .all(get("ALL_PROXY"))
            .http(get("HTTP_PROXY"))
            .https(get("HTTPS_PROXY"))
            .no(format!("localhost,127.0.0.0/8,::1,{}", get("NO_PROXY")));
        Self(Some(Arc::new(matcher.build())))
    }
}

#[derive(Clone)]
pub struct Endpoint {
    base: Url,
    key: Option<String>,
    pub(crate) authorization: Option<HeaderValue>,
    pub(crate) proxies: Proxies,
}

impl Endpoint {
    /// Takes an address with or without its scheme, `/v1`, a final slash or `/chat/completions`.
    pub fn new(address: &str, api_key: Option<&str>, proxies: Proxies) -> Result<Self, ModelError> {
        let refuse = |cause: &str, mend: &str| ModelError::Refused { cause: cause.into(), mend: mend.into() };
        let address = address.trim();
        let whole = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
        let parsed = Url::parse(&whole).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut base = parsed.ok_or_else(|| {
            refuse("the base URL is no http or https address", "give one such as http://localhost:11434/v1")
        })?;
        if base.password().is_some() || !base.username().is_empty() {
            return Err(refuse(
                "the base URL holds a user name",
                "leave it out, and give the key with --api-key",
            ));
        }
        let path = base.path().trim_end_matches('/');
        let cut =
            PASTED_ENDS.iter().find_map(|(end, instead)| Some(path.strip_suffix(end)?.to_owned() + instead));
        let path = cut.unwrap_or_else(|| path.to_owned());
        base.set_path(if path.is_empty() { "/v1" } else { &path });
        base.set_fragment(None);
        let key = api_key.map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned);
        let header = key.as_ref().map(|key| HeaderValue::from_str(&format!("Bearer {key}"))).transpose();
        let authorization = header
            .map_err(|_| refuse("the key holds a control character", "copy the key again, as one line"))?;
        Ok(Self { base, key, authorization, proxies })
    }

    pub(crate) fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    /// A route of the OpenAI API.
    pub(crate) fn api(&self, route: &str) -> Url {
        self.at(format!("{}/{route}", self.base.path()))
    }

    /// A route of the server's own, beside `/v1`.
    pub(crate) fn native(&self, route: &str) -> Url {
        self.at(format!("{}/{route}", self.base.path().trim_end_matches("/v1")))
    }

    /// The same server with `/v1` added, if the address lacks it.
    pub(crate) fn versioned(&self) -> Option<Self> {
        (!self.base.path().ends_with("/v1")).then(|| Self { base: self.api("v1"), ..self.clone() })
    }

    fn at(&self, path: String) -> Url {
        let mut url = self.base.clone();
        url.set_path(&path);
        url
    }

    /// Servers echo a refused key.
    pub(crate) fn without_key(&self, text: &str) -> String {
        match &self.key {
            Some(key) if key.len() >= 8 => text.replace(key, "[key]"),
            _ => text.to_owned(),
        }
    }
}

/// The address without its query, which may hold a key.
impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.base[..url::Position::AfterPath])
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Endpoint({self})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_addresses_lead_to_one_base() {
        for address in [
            "localhost:11434",
            " http://localhost:11434/ ",
            "HTTP://localhost:11434/v1/",
            "http://localhost:11434/v1/chat/completions",
            "http://localhost:11434/chat/completions/",
            "http://localhost:11434/api/generate",
        ] {
            let endpoint = Endpoint::new(address, None, Proxies::default()).unwrap();
            assert_eq!(endpoint.to_string(), "http://localhost:11434/v1", "{address}");
        }
        for address in ["", "ftp://host", "http://", "http://me:secret@host"] {
            assert!(Endpoint::new(address, None, Proxies::default()).is_err(), "{address}");
        }
    }

    #[test]
    fn a_query_is_sent_and_not_shown() {
        let endpoint =
            Endpoint::new("https://host/ai/chat/completions?key=1", None, Proxies::default()).unwrap();
        assert_eq!(endpoint.api("models").as_str(), "https://host/ai/models?key=1");
        assert_eq!(endpoint.to_string(), "https://host/ai");
    }

    #[test]
    fn no_proxy_and_loopback_go_direct() {
        let proxies = Proxies::from_vars(|name| match name {
            "HTTPS_PROXY" | "http_proxy" => Some("http://proxy.test:1".into()),
            "NO_PROXY" => Some(".inside.test".into()),
            _ => None,
        });
        let proxied = |url: &str| proxies.0.as_ref().unwrap().intercept(&url.parse().unwrap()).is_some();
        assert!(proxied("https://outside.test/v1") && proxied("http://outside.test/v1"));
        assert!(
            !proxied("https://gpu.inside.test/v1")
                && !proxied("http://127.0.0.1:8/")
                && !proxied("http://localhost/")
        );
    }
}
