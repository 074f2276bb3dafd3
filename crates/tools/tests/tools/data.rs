//! JSON and SQLite.

use super::*;

#[tokio::test]
async fn a_json_path_has_two_spellings_and_a_wrong_one_lists_the_keys() {
    let desk = Desk::roomy(&[("a.json", "\u{feff}{\"items\": [{\"name\": \"x\", \"a.b\": 2}]}\r\n")]);
    let query = |query: &str| json!({"path": "a.json", "query": query});
    for path in ["items.0.name", "items[0].name", "$.items[-1]['name']"] {
        desk.gives("json_query", query(path), "\"x\"").await;
    }
    desk.gives("json_query", query("items[0][\"a.b\"]"), "2").await;
    desk.refuses("json_query", query("items.0.nmae"), "`items.0` has no `nmae`. Its 2 keys: name, a.b").await;
    desk.refuses("json_query", query("items.1"), "a list of 1").await;
}

#[tokio::test]
async fn sqlite_is_only_read_and_answers_are_bounded() {
    let desk = Desk::roomy(&[]);
    let fill = "PRAGMA journal_mode=WAL; CREATE TABLE t(n, text, data);
        WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 300) INSERT INTO t SELECT n, 'é', x'0102' FROM c";
    rusqlite::Connection::open(desk.folder.path().join("a b?.db")).unwrap().execute_batch(fill).unwrap();
    let (before, query) = (desk.bytes("a b?.db"), |query: &str| json!({"path": "a b?.db", "query": query}));
    desk.gives(
        "sqlite_query",
        query("select * from t limit 1;"),
        "columns: [\"n\",\"text\",\"data\"]\n[1,\"é\",\"<blob of 2 bytes>\"]",
    )
    .await;
    for (limit, rows) in [(json!(null), 50), (json!(1000), 200)] {
        let answer = desk
            .call("sqlite_query", json!({"path": "a b?.db", "query": "select n from t", "limit": limit}))
            .await
            .unwrap();
        assert_eq!((answer.lines().count(), answer.contains("There are more")), (rows + 2, true));
    }
    assert_eq!(
        desk.call("sqlite_query", query("select hex(zeroblob(900)) x")).await.unwrap().matches('0').count(),
        500
    );
    let copy = format!("VACUUM INTO '{}/copy'", desk.folder.path().display());
    for writing in [
        "DELETE FROM t",
        "WITH a AS (SELECT 1) DELETE FROM t",
        "ATTACH ':memory:' AS b",
        "PRAGMA query_only=0",
        "CREATE TEMP TABLE u(a)",
        &copy,
    ] {
        assert!(desk.call("sqlite_query", query(writing)).await.is_err(), "{writing}");
    }
    desk.refuses("sqlite_query", query("SELECT 1; SELECT 2"), "one statement").await;
    desk.refuses("sqlite_query", query("SELECT * FROM u"), "The tables are: t").await;
    desk.refuses(
        "sqlite_query",
        query("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT count(*) FROM c"),
        "took over",
    )
    .await;
    assert_eq!((desk.bytes("a b?.db"), fs::read_dir(desk.folder.path()).unwrap().count()), (before, 1));
}
