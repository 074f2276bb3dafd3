//! The web tools. Every name resolves to loopback, so nothing else can be dialled.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

const LITE: &str = "<table><tr class='result-sponsored'><td><a class='result-link' href='//ads.test'>Buy</a></td></tr>\
    <tr><td><a href='//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.test%2Fb&amp;rut=1' class='result-link'>A &amp; B</a></td></tr>\
    <tr><td class='result-snippet'>On <b>both</b>.</td></tr></table>";

/// Its port.
fn site() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head: Vec<String> =
                reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length =
                head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
            let sent = std::io::read_to_string(reader.take(length)).unwrap();
            let (path, query) = head[0]
                .split(' ')
                .nth(1)
                .map(|target| target.split_once('?').unwrap_or((target, "")))
                .unwrap();
            let (status, body) = match path {
                "/page" => (
                    "200 OK\r\nContent-Type: text/html".into(),
                    "<script>x()</script><p>Fish &amp; chips</p>".into(),
                ),
                "/lite" => ("200 OK\r\nContent-Type: text/html".into(), LITE.into()),
                "/search" => (
                    "200 OK".into(),
                    json!({"results": [{"title": query, "url": "u", "content": "c"}, {"title": "2"}]})
                        .to_string(),
                ),
                "/go" => (format!("307 Moved\r\nLocation: {query}"), String::new()),
                "/bytes" => ("200 OK".into(), "x".repeat(query.parse().unwrap())),
                "/cut" => ("200 OK\r\nContent-Length: 9".into(), "half".into()),
                "/echo" => ("201 Created".into(), format!("{}\n{sent}", head.join("\n"))),
                _ => ("404 Not Found".into(), String::new()),
            };
            _ = write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}");
        }
    });
    port
}

fn desk(search_url: Option<String>, local_hosts: &[&str]) -> Desk {
    let local_hosts: Vec<String> = local_hosts.iter().map(ToString::to_string).collect();
    let web =
        Web::new(search_url, &local_hosts).unwrap().with_resolver(|_| Ok(vec![Ipv4Addr::LOCALHOST.into()]));
    Desk::new(&[]).with(|services| services.web = Some(web))
}

#[tokio::test]
async fn nothing_but_public_addresses_and_named_hosts_is_reached() {
    let (port, desk) = (site(), desk(None, &["site.test"]));
    desk.gives("web_fetch", json!({"url": format!("http://site.test:{port}/go?/page")}), "Fish & chips")
        .await;
    let other_port = format!("http://other.test:{port}/page");
    for (url, why) in
        [(other_port.as_str(), "only 80 and 443"), ("file:///a", "no http"), ("ftp://site.test", "no http")]
    {
        desk.refuses("web_fetch", json!({"url": url}), why).await;
        desk.refuses("web_fetch", json!({"url": format!("http://site.test:{port}/go?{url}")}), why).await;
    }
    desk.refuses("web_fetch", json!({"url": format!("http://site.test:{port}/gone")}), "404").await;
    Desk::new(&[]).refuses("web_fetch", json!({"url": other_port}), "--web").await;
}

/// Were a second look-up dialled, a name could change its address after it was judged.
#[tokio::test]
async fn a_name_is_resolved_once_for_a_connection() {
    static LOOKUPS: AtomicUsize = AtomicUsize::new(0);
    let web = Web::new(None, &["site.test".into()]).unwrap().with_resolver(|_| {
        LOOKUPS.fetch_add(1, Ordering::Relaxed);
        Ok(vec![Ipv4Addr::LOCALHOST.into()])
    });
    let desk = Desk::new(&[]).with(|services| services.web = Some(web));
    desk.gives("web_fetch", json!({"url": format!("http://site.test:{}/bytes?2", site())}), "xx").await;
    assert_eq!(LOOKUPS.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn a_request_keeps_its_headers_from_another_host() {
    let (port, desk) = (site(), desk(None, &["a.test", "b.test"]));
    for (host, has_key) in [("a.test", true), ("b.test", false)] {
        let url = format!("http://a.test:{port}/go?http://{host}:{port}/echo");
        let answer = desk
            .call(
                "http_request",
                json!({"url": url, "method": "put", "headers": {"X-Key": "k"}, "body": {"a": 1}}),
            )
            .await
            .unwrap();
        assert!(
            answer.starts_with("201") && answer.contains("PUT /echo") && answer.ends_with(r#"{"a":1}"#),
            "{answer}"
        );
        assert_eq!(answer.contains("x-key: k"), has_key);
    }
    desk.refuses("http_request", json!({"url": "a.test", "headers": {"X": "a\r\nY: b"}}), "cannot be sent")
        .await;
}

#[tokio::test]
async fn a_download_is_whole_or_absent() {
    let (port, desk) = (site(), desk(None, &["site.test"]));
    let from = |path: &str| json!({"url": format!("http://site.test:{port}{path}"), "path": "in/file"});
    desk.refuses("download_file", from("/bytes?20000001"), "20 MB").await;
    desk.refuses("download_file", from("/cut"), "broke off").await;
    assert_eq!(fs::read_dir(desk.folder.path()).unwrap().count(), 0);
    desk.gives("download_file", from("/bytes?20000000"), "Saved 20000000 bytes to in/file.").await;
    desk.refuses("download_file", from("/page"), "exists").await;
}

#[tokio::test]
async fn the_users_engine_is_exempt_for_searches_alone() {
    let engine = format!("http://engine.test:{}", site());
    let json = desk(Some(format!("{engine}/search?q={{query}}")), &[]);
    json.gives("web_search", json!({"query": "a&b c#", "max_results": 1}), "q=a%26b%20c%23\nu\nc").await;
    json.refuses("web_fetch", json!({"url": format!("{engine}/page")}), "refused").await;
    desk(Some(format!("{engine}/lite?{{query}}")), &[])
        .gives("web_search", json!({"query": "a"}), "A & B\nhttps://a.test/b\nOn both.")
        .await;
}
