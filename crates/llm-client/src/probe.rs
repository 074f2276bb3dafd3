//! Asking a server what it is, what it serves, and with how large a window.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use crate::capabilities::Capabilities;
use crate::catalogue::choose_by_size;
use crate::fault::{Fault, Kind};
use crate::servers::{self, Server};
use crate::{Endpoint, ModelError, parameters_in_name, transport};

/// Probes are a courtesy, and are not waited for.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default)]
pub(crate) struct Facts {
    /// `None` for one that is not recognised.
    pub(crate) server: Option<&'static Server>,
    pub(crate) window: Option<u32>,
    pub(crate) parameters: Option<u64>,
    /// How many replies it works on at once, if it says.
    pub(crate) slots: Option<usize>,
    pub(crate) told: Capabilities,
}

impl Facts {
    pub(crate) fn offers(&self) -> &'static Server {
        self.server.unwrap_or(&servers::OTHER)
    }

    pub(crate) fn samples(&self) -> usize {
        self.offers().samples.min(self.slots.unwrap_or(usize::MAX)).max(1)
    }
}

impl Endpoint {
    /// The names of the models that the server offers. One try, of five seconds at most.
    pub async fn models(&self) -> Result<Vec<String>, ModelError> {
        let listing = match (self.get(self.api("models")).await, self.versioned()) {
            (Err(fault), Some(versioned)) if fault.kind != Kind::Passing => {
                self.get(versioned.api("models")).await
            }
            (listing, _) => listing,
        };
        let listing = listing.map_err(|fault| self.error(&fault))?;
        Ok(entries(&listing, "data").filter_map(|model| Some(model["id"].as_str()?.to_owned())).collect())
    }

    pub(crate) fn error(&self, fault: &Fault) -> ModelError {
        let said = fault.shown(self);
        let (what, mend) = match fault.kind {
            Kind::Passing => return ModelError::Unavailable(format!("{self} does not answer: {said}")),
            Kind::Overflow => return ModelError::Overflow { window: fault.window() },
            Kind::NoNativeTools => return ModelError::NoNativeTools(said),
            Kind::NoImages => return ModelError::NoImages,
            Kind::Key if self.authorization.is_none() => {
                ("wants a key", "give it with --api-key or OPENAI_API_KEY")
            }
            Kind::Key => ("refused the key", "give a valid one with --api-key or OPENAI_API_KEY"),
            Kind::Billing => ("wants payment", "add credit to the account, or use another --base-url"),
            Kind::UnknownModel => ("does not have that model", "name another with --model"),
            Kind::NotFound => ("is no OpenAI-compatible API", "check --base-url; it usually ends in /v1"),
            Kind::Rejected | Kind::NoSystemRole => ("rejected the request", "check --model and --extra"),
        };
        ModelError::Refused { cause: format!("{self} {what} ({said})"), mend: mend.to_owned() }
    }

    async fn get(&self, url: Url) -> Result<Value, Fault> {
        let answer = tokio::time::timeout(PROBE_TIMEOUT, self.fetch(&url, None)).await;
        answer.unwrap_or_else(|_| Err(Fault::new(Kind::Passing, "no answer in five seconds")))
    }

    pub(crate) async fn fetch(&self, url: &Url, body: Option<&Value>) -> Result<Value, Fault> {
        let passing = |cause| Fault::new(Kind::Passing, cause);
        let response = transport::send(self, url, body).await.map_err(passing)?;
        let status = response.status();
        let text = transport::text(response).await.map_err(passing)?;
        if !status.is_success() {
            return Err(Fault::from_response(status.as_u16(), &text, None));
        }
        serde_json::from_str(&text).map_err(|_| Fault::new(Kind::NotFound, "the answer is not JSON"))
    }

    /// `None` if the server cannot be reached, so that it is asked again later.
    pub(crate) async fn facts(&self, model: &str) -> Option<Facts> {
        let (listing, running, props, studio) = tokio::join!(
            self.get(self.api("models")),
            self.get(self.native("api/ps")),
            self.get(self.native("props")),
            self.get(self.native("api/v0/models")),
        );
        if [&listing, &running]
            .iter()
            .all(|answer| answer.as_ref().is_err_and(|fault| fault.kind == Kind::Passing))
        {
            return None;
        }
        let [listing, running, props, studio] =
            [listing, running, props, studio].map(Result::unwrap_or_default);
        let listed = entry(&listing, "data", "id", model);
        let loaded = entry(&studio, "data", "id", model);
        let mut parameters = listed["meta"]["n_params"].as_u64();
        let (mut slots, mut told) = (None, Capabilities::of_listing(listed));
        let (server, window) = if running["models"].is_array() {
            let loaded = self.loaded_by_ollama(model, running).await;
            parameters = loaded["details"]["parameter_size"].as_str().and_then(parameters_in_name);
            let shown = self.fetch(&self.native("api/show"), Some(&json!({"model": model}))).await;
            told = Capabilities::of_ollama(&shown.unwrap_or_default());
            (Some(&servers::OLLAMA), loaded["context_length"].as_u64())
        } else if props.get("default_generation_settings").is_some() {
            let is_router = props["default_generation_settings"]["n_ctx"] == 0;
            let props = if is_router { self.routed_props(model).await? } else { props };
            parameters = match is_router {
                true => self.sizes().await.remove(model),
                false => parameters.or(listing["data"][0]["meta"]["n_params"].as_u64()),
            };
            slots = Some(props["total_slots"].as_u64().unwrap_or(1) as usize);
            told = Capabilities::of_llama_cpp(&props);
            (Some(&servers::LLAMA_CPP), props["default_generation_settings"]["n_ctx"].as_u64())
        } else if !loaded.is_null() {
            parameters = self.sizes().await.remove(model);
            told = Capabilities::of_lm_studio(loaded);
            let loaded = self.loaded_by_lm_studio(model, loaded).await?;
            (Some(&servers::LM_STUDIO), loaded["loaded_context_length"].as_u64())
        } else if let Some(window) = listed["max_model_len"].as_u64() {
            (Some(&servers::VLLM), Some(window))
        } else {
            let hosted = servers::HOSTED
                .iter()
                .find(|(host, owner, _)| self.host() == *host || listed["owned_by"] == *owner);
            let keys = ["context_length", "context_window", "max_input_tokens"];
            (hosted.map(|(.., server)| *server), keys.iter().find_map(|key| listed[key].as_u64()))
        };
        let window = window.and_then(|window| u32::try_from(window).ok()).filter(|&window| window > 0);
        Some(Facts { server, window, parameters, slots, told })
    }

    /// Of the `names` that the server offers, the best bet for writing code.
    pub async fn choose_model<'a>(&self, names: &'a [String]) -> Option<&'a str> {
        let sizes = self.sizes().await;
        choose_by_size(names, |name| sizes.get(name).copied())
    }

    /// By model: its parameters, as Ollama, LM Studio or llama.cpp tell them. No model is loaded for this.
    async fn sizes(&self) -> HashMap<String, u64> {
        let (ollama, studio, listing) = tokio::join!(
            self.get(self.native("api/tags")),
            self.get(self.native("api/v1/models")),
            self.get(self.api("models")),
        );
        let lists = [
            (ollama.unwrap_or_default(), "models", "name", "/details/parameter_size"),
            (studio.unwrap_or_default(), "models", "key", "/params_string"),
            (listing.unwrap_or_default(), "data", "id", "/meta/n_params"),
        ];
        let sizes = lists.iter().flat_map(|(listing, list, name, size)| {
            entries(listing, list).filter_map(move |model| {
                let size = model.pointer(size)?;
                let size = size.as_u64().or_else(|| parameters_in_name(size.as_str()?))?;
                Some((model[name].as_str()?.to_owned(), size))
            })
        });
        sizes.collect()
    }

    /// llama.cpp's router has no window of its own. Asked for a model's, it loads that model first.
    async fn routed_props(&self, model: &str) -> Option<Value> {
        let mut url = self.native("props");
        url.query_pairs_mut().append_pair("model", model);
        match self.fetch(&url, None).await {
            Err(fault) if fault.kind == Kind::Passing => None,
            props => Some(props.unwrap_or_default()),
        }
    }

    /// LM Studio settles a model's window as it loads it, which the first request does. `None` until it has.
    async fn loaded_by_lm_studio(&self, model: &str, listed: &Value) -> Option<Value> {
        if listed["state"] != "not-loaded" {
            return Some(listed.clone());
        }
        let greeting =
            json!({"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1});
        self.fetch(&self.api("chat/completions"), Some(&greeting)).await.ok()?;
        let listing = self.get(self.native("api/v0/models")).await.ok()?;
        let listed = entry(&listing, "data", "id", model);
        Some(if listed["state"] == "not-loaded" { Value::Null } else { listed.clone() })
    }

    /// Ollama knows the window only once the model is loaded, which a request without a prompt does.
    async fn loaded_by_ollama(&self, model: &str, mut running: Value) -> Value {
        if entry(&running, "models", "name", model).is_null() {
            _ = self
                .fetch(&self.native("api/generate"), Some(&json!({"model": model, "stream": false})))
                .await;
            running = self.get(self.native("api/ps")).await.unwrap_or_default();
        }
        entry(&running, "models", "name", model).clone()
    }
}

fn entries<'a>(listing: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> {
    listing.get(list).unwrap_or(listing).as_array().into_iter().flatten()
}

fn entry<'a>(listing: &'a Value, list: &str, key: &str, model: &str) -> &'a Value {
    let plain = |name: &str| name.trim_end_matches(":latest").to_lowercase();
    let mut all = entries(listing, list);
    all.find(|entry| entry[key].as_str().is_some_and(|name| plain(name) == plain(model)))
        .unwrap_or(&Value::Null)
}
