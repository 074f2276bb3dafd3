//! divvy's flags, environment and files, resolved into one config.
