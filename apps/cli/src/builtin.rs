//! The model that runs in process.

use std::sync::Arc;

use divvy_engine::Model;
use divvy_settings::Settings;

use crate::Error;

pub(crate) fn load(_: &Settings, _: &str) -> Result<Arc<dyn Model>, Error> {
    Err(Error::new("this divvy was built without the built-in model", "name a server with --base-url"))
}
