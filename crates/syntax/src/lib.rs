//! Outlines, unfinished functions and splices, on tree-sitter.
