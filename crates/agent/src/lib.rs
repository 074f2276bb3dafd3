//! How divvy talks to a model: drafts, the tool loop and the planner.
