//! Outlines and symbols.

use super::*;

const SOURCES: &[(&str, &str)] = &[
    (
        "a.py",
        "import os\n\nclass Box:\n    @property\n    def size(self,\n             unit: str) -> int:\n        return area(1)  # area\n\ndef area(side):\n    return 'area'\n",
    ),
    ("b.rs", "/// area\npub fn area(side: u32) -> u32 {\n    side\n}\n"),
    ("c.go", "package c\n\nfunc (b *Box) area() int { return 1 }\n"),
    ("d.tsx", "export const View = ({side}: Props) => <b>area {area(side)}</b>;\n"),
    (
        "E.java",
        "class E {\n    // area(1)\n    static int area(int side) {\n        if (side > 0) {\n            return area(0);\n",
    ),
];

#[tokio::test]
async fn an_outline_has_whole_signatures_and_no_bodies() {
    let desk = Desk::roomy(SOURCES);
    let python =
        "a.py:3-7: class Box\na.py:5-7:   def size(self, unit: str) -> int\na.py:9-10: def area(side)";
    desk.gives("outline", json!({"path": "a.py"}), python).await;
    desk.gives("outline", json!({"path": "d.tsx"}), "d.tsx:1: const View = ({side}: Props) =>").await;
    desk.gives(
        "outline",
        json!({"path": "E.java"}),
        "E.java:1-5: class E\nE.java:3-5:   static int area(int side)",
    )
    .await;
}

#[tokio::test]
async fn symbols_are_found_in_code_alone_and_as_files_change() {
    let desk = Desk::roomy(SOURCES);
    let places = async |arguments| {
        let found = desk.call("find_symbol", arguments).await.unwrap();
        found
            .lines()
            .filter(|line| {
                line.split(':').next().is_some_and(|path| SOURCES.iter().any(|source| source.0 == path))
            })
            .map(|line| line.split(": ").next().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(places(json!({"name": "area"})).await, "E.java:3 a.py:9 b.rs:2 c.go:3");
    assert_eq!(places(json!({"name": "Box::area"})).await, "c.go:3");
    assert_eq!(
        places(json!({"name": "area", "references": true})).await,
        "E.java:3 E.java:5 a.py:7 a.py:9 b.rs:2 c.go:3 d.tsx:1"
    );
    write_files(desk.folder.path(), &[("b.rs", "\nstruct Fresh;\n")]);
    assert_eq!(places(json!({"name": "Fresh"})).await, "b.rs:2");
}

#[tokio::test]
async fn a_definition_comes_with_its_body() {
    let found = Desk::roomy(SOURCES).call("find_symbol", json!({"name": "size"})).await.unwrap();
    assert!(
        found.starts_with("a.py:5: def size") && found.ends_with("7|        return area(1)  # area\n"),
        "{found}"
    );
}

#[tokio::test]
async fn a_search_gives_source_first_caps_each_file_and_passes_over_foreign_files() {
    let many = "sha256\n".repeat(50);
    let desk = Desk::roomy(&[
        ("a.md", &many),
        ("gen.py", "# @generated\nsha256\n"),
        ("src/z.py", "WIDTH = 256\n"),
        ("uv.lock", &many),
    ]);
    let found = desk.call("search_files", json!({"pattern": "256"})).await.unwrap();
    assert!(
        found.starts_with("src/z.py:1: WIDTH = 256\na.md:1:") && found.contains("[42 more in a.md"),
        "{found}"
    );
    assert!(
        !found.contains("uv.lock:") && !found.contains("gen.py:") && found.contains("gen.py, uv.lock"),
        "{found}"
    );
    let asked = desk.call("search_files", json!({"pattern": "256", "glob": "uv.lock"})).await.unwrap();
    assert_eq!(asked.matches("uv.lock:").count(), 50);
}

#[tokio::test]
async fn a_search_lists_tests_after_code_whose_name_merely_holds_test() {
    let desk = Desk::roomy(&[("a_test.py", "x\n"), ("b.spec.js", "x\n"), ("testimonials.py", "x\n")]);
    let found = desk.call("search_files", json!({"pattern": "x"})).await.unwrap();
    assert!(found.starts_with("testimonials.py:1: x\n"), "{found}");
}
