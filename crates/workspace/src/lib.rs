//! Confined files, mirrors, merges and processes for divvy.
