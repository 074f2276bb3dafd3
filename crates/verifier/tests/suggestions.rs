//! Applying what rustc suggests.

use std::time::Duration;

use divvy_testkit::write_files;
use divvy_verifier::apply_suggestions;
use divvy_workspace::{Files, Shell};

#[tokio::test]
async fn a_body_is_mended_and_its_signature_is_kept() {
    let source = |body: &str| format!("pub fn count(items: &[u8]) -> u32 {{\n    {body}\n}}\n");
    let (folder, manifest) =
        (tempfile::tempdir().unwrap(), "[package]\nname = \"calc\"\nedition = \"2021\"\n");
    write_files(folder.path(), &[("Cargo.toml", manifest), ("src/lib.rs", &source("items.len()"))]);
    let files = Files::open(folder.path(), Vec::new()).unwrap();
    let processes = Shell::new(files.root(), std::env::vars().collect()).scope(files.root());
    let (original, limit) = (source("todo!()"), Duration::from_secs(120));
    assert!(apply_suggestions(&processes, &files, "src/lib.rs", original.as_bytes(), limit).await.unwrap());
    assert!(files.read_text("src/lib.rs").unwrap().contains("-> u32 {\n    items.len().try_into()"));
}
