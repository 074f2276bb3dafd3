//! Toolchain detection and checks with per-test results, for divvy.
