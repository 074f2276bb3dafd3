//! Per-test results, root causes and fingerprints from build and test logs.
