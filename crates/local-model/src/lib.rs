//! divvy's built-in language model, run in process.
