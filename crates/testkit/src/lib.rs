//! A scripted model server and other helpers for divvy's tests.
