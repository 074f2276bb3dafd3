//! From the settings to the models of a run, by looking on this machine if need be.

use std::sync::Arc;

use divvy_engine::{Engine, Model, ModelError, Observer, Reply, Request, async_trait};
use divvy_llm_client::{Endpoint, HttpModel, USUAL_ADDRESSES, choose_model};
use divvy_settings::Settings;
use futures_util::future::join_all;

use crate::{Error, view};

pub(crate) const BUILTIN: &str = "builtin";
const OPENAI: &str = "https://api.openai.com/v1";

pub(crate) struct Models {
    /// `None` when all run in process.
    pub(crate) endpoint: Option<Endpoint>,
    pub(crate) main: Arc<dyn Model>,
}

/// A server on this machine, and what it offers.
pub(crate) struct Found {
    pub(crate) label: String,
    pub(crate) address: String,
    pub(crate) models: Vec<String>,
}

pub(crate) fn explained(error: ModelError) -> Error {
    match error {
        ModelError::Refused { cause, mend } => Error::new(cause, mend),
        other => Error::new(other.to_string(), "start the server, or check --base-url"),
    }
}

fn builtin_source(name: &str) -> Option<&str> {
    name.strip_prefix(BUILTIN)
        .and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix(':') })
        .or(name.ends_with(".gguf").then_some(name).filter(|path| std::path::Path::new(path).is_file()))
}

/// No key is sent, since it is not known who listens.
pub(crate) async fn discover(settings: &Settings) -> Vec<Found> {
    let mut places: Vec<(String, String)> =
        settings.list("discover").into_iter().map(|address| ("a server".into(), address)).collect();
    if places.is_empty() {
        places
            .extend(USUAL_ADDRESSES.iter().map(|(label, address)| (label.to_string(), address.to_string())));
    }
    let asked = places.into_iter().map(|(label, address)| async {
        let models = Endpoint::new(&address, None, settings.proxies()).ok()?.models().await.ok()?;
        Some(Found { label, address, models })
    });
    join_all(asked).await.into_iter().flatten().collect()
}

/// Settles `base-url` and `model`, unless the model is built in.
async fn locate(settings: &mut Settings) -> Result<(), Error> {
    let wanted = settings.text("model").map(str::to_owned);
    if settings.text("base-url").is_some() || wanted.as_deref().and_then(builtin_source).is_some() {
        return Ok(());
    }
    let found = discover(settings).await;
    let offer = found.iter().find_map(|server| match &wanted {
        Some(name) => server
            .models
            .iter()
            .any(|model| model == name || *model == format!("{name}:latest"))
            .then_some((server, name.as_str())),
        None => Some((server, choose_model(&server.models)?)),
    });
    let has_key = settings.text("api-key").or(settings.text("api-key-command")).is_some();
    match (offer, &wanted) {
        (Some((server, model)), _) => {
            view::note(&format!(
                "using {model} on {} at {}; change that with --model and --base-url, or `divvy config`",
                server.label, server.address
            ));
            settings.set_found("base-url", &server.address);
            settings.set_found("model", model);
        }
        (None, Some(name)) if has_key && (name.starts_with("gpt-") && !name.contains("oss")) => {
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
            return Err(Error::new(format!("no server on this machine has the model `{name}`"), mend));
        }
        (None, None)
            if view::confirm(
                "No model server was found. Use the built-in model (a download of about 3 GB)?",
            ) =>
        {
            settings.set_found("model", BUILTIN)
        }
        (None, None) => {
            let typed: Vec<String> = std::env::args().skip(1).collect();
            let again = shlex::try_join(typed.iter().map(String::as_str))
                .ok()
                .filter(|typed| !typed.contains("api-key"));
            let mend = format!(
                "use the built-in model, or name a server with --base-url:\ndivvy --model builtin {}",
                again.unwrap_or("GOAL".into())
            );
            return Err(Error::new("no model is set, and no server on this machine offers one", mend));
        }
    }
    Ok(())
}

impl Models {
    pub(crate) async fn connect(settings: &mut Settings) -> Result<Self, Error> {
        locate(settings).await?;
        let key = if settings.text("base-url").is_some() { settings.api_key()? } else { None };
        let endpoint = settings
            .text("base-url")
            .map(|address| Endpoint::new(address, key.as_deref(), settings.proxies()));
        let endpoint = endpoint.transpose().map_err(explained)?;
        if let (Some(endpoint), None) = (&endpoint, settings.text("model")) {
            let names = endpoint.models().await.map_err(explained)?;
            let model = choose_model(&names).ok_or_else(|| {
                Error::new(
                    format!("{endpoint} offers no chat model"),
                    "load one there, or name it with --model",
                )
            })?;
            view::note(&format!("using {model} at {endpoint}; change that with --model"));
            settings.set_found("model", model);
        }
        let main = load(settings, endpoint.as_ref(), settings.text("model").unwrap_or(BUILTIN))?;
        Ok(Self { endpoint, main })
    }

    /// The name under which `doctor` keeps what it learns.
    pub(crate) fn identity(&self) -> String {
        format!(
            "{} at {}",
            self.main.name().trim_end_matches(":latest"),
            self.endpoint.as_ref().map_or(BUILTIN.to_owned(), Endpoint::to_string)
        )
    }

    pub(crate) fn engine(&self, settings: &mut Settings) -> Result<Engine, Error> {
        settings.apply_learnt(&self.identity());
        let other =
            |name| settings.text(name).map(|model| load(settings, self.endpoint.as_ref(), model)).transpose();
        let mut engine = Engine::new(settings.config(), self.main.clone());
        if let Some(planner) = other("planner-model")? {
            engine = engine.with_planner(planner);
        }
        Ok(other("strong-model")?.into_iter().fold(engine, Engine::with_strong))
    }
}

fn load(settings: &Settings, endpoint: Option<&Endpoint>, name: &str) -> Result<Arc<dyn Model>, Error> {
    match (builtin_source(name), endpoint) {
        #[cfg(feature = "builtin")]
        (Some(source), _) => crate::builtin::load(settings, source),
        #[cfg(not(feature = "builtin"))]
        (Some(_), _) => {
            Err(Error::new("this divvy was built without its model", "name a server with --base-url"))
        }
        (None, Some(endpoint)) => {
            Ok(Arc::new(HttpModel::new(endpoint.clone(), name, settings.http_options())))
        }
        (None, None) => Err(Error::new(format!("`{name}` needs a server"), "name one with --base-url")),
    }
}

/// For work that makes no call, such as repeating a result or looking over a written plan.
pub(crate) struct NoModel;

#[async_trait]
impl Model for NoModel {
    fn name(&self) -> &str {
        "none"
    }

    async fn complete(&self, _: &Request, _: &mut dyn Observer) -> Result<Reply, ModelError> {
        Err(ModelError::Refused {
            cause: "this needs a model after all".into(),
            mend: "run `divvy resume`".into(),
        })
    }
}
