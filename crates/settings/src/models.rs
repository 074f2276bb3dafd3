//! From the settings to the models of a run, by looking on this machine if need be.

use std::sync::Arc;

use divvy_engine::{Engine, EngineError, Model, ModelError};
use divvy_llm_client::{Endpoint, HttpModel, USUAL_ADDRESSES};
use futures_util::future::join_all;

use crate::{BUILTIN, Host, Settings};

const OPENAI: &str = "https://api.openai.com/v1";

#[non_exhaustive]
pub struct Models {
    /// `None` when all run in process.
    pub endpoint: Option<Endpoint>,
    pub main: Arc<dyn Model>,
}

/// A server on this machine, and what it offers.
#[non_exhaustive]
pub struct Found {
    pub label: String,
    pub address: String,
    pub models: Vec<String>,
    /// The best bet among them for writing code.
    pub choice: Option<String>,
}

pub fn explained(error: ModelError) -> EngineError {
    match error {
        ModelError::Refused { cause, mend } => EngineError::new(cause, mend),
        other => EngineError::new(other.to_string(), "start the server, or check --base-url"),
    }
}

/// llama.cpp names its model by the file's path, so a bare one is loaded only where there is no server.
fn builtin_source(name: &str, has_server: bool) -> Option<&str> {
    let is_file = !has_server && name.ends_with(".gguf") && std::path::Path::new(name).is_file();
    name.strip_prefix(BUILTIN)
        .and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix(':') })
        .or(is_file.then_some(name))
}

fn confirms_builtin(host: &mut dyn Host) -> bool {
    #[cfg(feature = "builtin")]
    let size = divvy_local_model::recommended().ok().map(|model| model.bytes as f64 / 1e9);
    #[cfg(not(feature = "builtin"))]
    let size = None::<f64>;
    let size = size.map(|size| format!(" (a download of {size:.1} GB)")).unwrap_or_default();
    host.confirm(&format!("No model server was found. Use the built-in model{size}?"))
}

/// No key is sent, since it is not known who listens.
pub async fn discover(settings: &Settings) -> Vec<Found> {
    let mut places: Vec<(String, String)> =
        settings.discovery_addresses().into_iter().map(|address| ("a server".into(), address)).collect();
    if places.is_empty() {
        places
            .extend(USUAL_ADDRESSES.iter().map(|(label, address)| (label.to_string(), address.to_string())));
    }
    let asked = places.into_iter().map(|(label, address)| async {
        let endpoint = Endpoint::new(&address, None, settings.proxies()).ok()?;
        let models = endpoint.models().await.ok()?;
        let choice = endpoint.choose_model(&models).await.map(str::to_owned);
        Some(Found { label, address, models, choice })
    });
    join_all(asked).await.into_iter().flatten().collect()
}

/// Settles `base-url` and `model`, unless the model is built in.
async fn locate(settings: &mut Settings, host: &mut dyn Host) -> Result<(), EngineError> {
    let wanted = settings.model().map(str::to_owned);
    if settings.base_url().is_some()
        || wanted.as_deref().and_then(|name| builtin_source(name, false)).is_some()
    {
        return Ok(());
    }
    let found = discover(settings).await;
    let offer = found.iter().find_map(|server| match &wanted {
        Some(name) => server
            .models
            .iter()
            .any(|model| model == name || *model == format!("{name}:latest"))
            .then_some((server, name.as_str())),
        None => Some((server, server.choice.as_deref()?)),
    });

    match (offer, &wanted) {
        (Some((server, model)), _) => {
            host.note(&format!(
                "using {model} on {} at {}; change that with --model and --base-url, or `divvy config`",
                server.label, server.address
            ));
            settings.set_found("base-url", &server.address);
            settings.set_found("model", model);
        }
        (None, Some(name)) if settings.has_key() && name.starts_with("gpt-") && !name.contains("oss") => {
            settings.set_found("base-url", OPENAI)
        }
        (None, Some(name)) => {
            let names: Vec<&str> =
                found.iter().flat_map(|server| &server.models).map(String::as_str).collect();
            let mend = if names.is_empty() {
                "start its server, or name one with --base-url".to_owned()
            } else {
                format!("name its server with --base-url, or use one of: {}", names.join(", "))
            };
            return Err(EngineError::new(format!("no server on this machine has the model `{name}`"), mend));
        }
        (None, None) if confirms_builtin(host) => settings.set_found("model", BUILTIN),
        (None, None) => {
            let mend = format!(
                "use the built-in model, or name a server with --base-url:\n{}",
                host.command_with("--model builtin")
            );
            return Err(EngineError::new("no model is set, and no server on this machine offers one", mend));
        }
    }
    Ok(())
}

impl Models {
    pub async fn connect(settings: &mut Settings, host: &mut dyn Host) -> Result<Self, EngineError> {
        locate(settings, host).await?;
        let key = if settings.base_url().is_some() { settings.api_key()? } else { None };
        let endpoint =
            settings.base_url().map(|address| Endpoint::new(address, key.as_deref(), settings.proxies()));
        let endpoint = endpoint.transpose().map_err(explained)?;
        if let (Some(endpoint), None) = (&endpoint, settings.model()) {
            let names = endpoint.models().await.map_err(explained)?;
            let model = endpoint.choose_model(&names).await.ok_or_else(|| {
                EngineError::new(
                    format!("{endpoint} offers no chat model"),
                    "load one there, or name it with --model",
                )
            })?;
            host.note(&format!("using {model} at {endpoint}; change that with --model"));
            settings.set_found("model", model);
        }
        let main = load(settings, endpoint.as_ref(), settings.model().unwrap_or(BUILTIN), host)?;
        Ok(Self { endpoint, main })
    }

    /// The name under which `doctor` keeps what it learns.
    pub fn identity(&self) -> String {
        let place = self.endpoint.as_ref().map_or(BUILTIN.to_owned(), Endpoint::to_string);
        format!("{} at {place}", self.main.name().trim_end_matches(":latest"))
    }

    pub fn engine(&self, settings: &mut Settings, host: &mut dyn Host) -> Result<Engine, EngineError> {
        settings.apply_learnt(&self.identity());
        let mut other = |name: Option<&str>| {
            name.map(|name| load(settings, self.endpoint.as_ref(), name, host)).transpose()
        };
        let mut engine = Engine::new(settings.config(), self.main.clone());
        engine = other(settings.planner_model())?.into_iter().fold(engine, Engine::with_planner);
        engine = other(settings.cheap_model())?.into_iter().fold(engine, Engine::with_cheap);
        Ok(other(settings.strong_model())?.into_iter().fold(engine, Engine::with_strong))
    }
}

#[cfg_attr(not(feature = "builtin"), expect(unused_variables))]
fn load(
    settings: &Settings,
    endpoint: Option<&Endpoint>,
    name: &str,
    host: &mut dyn Host,
) -> Result<Arc<dyn Model>, EngineError> {
    match (builtin_source(name, endpoint.is_some()), endpoint) {
        #[cfg(feature = "builtin")]
        (Some(source), _) => crate::BuiltinModels::new(settings).load(source, host),
        #[cfg(not(feature = "builtin"))]
        (Some(_), _) => {
            Err(EngineError::new("this divvy was built without its model", "name a server with --base-url"))
        }
        (None, Some(endpoint)) => {
            Ok(Arc::new(HttpModel::new(endpoint.clone(), name, settings.http_options())))
        }
        (None, None) => Err(EngineError::new(format!("`{name}` needs a server"), "name one with --base-url")),
    }
}
