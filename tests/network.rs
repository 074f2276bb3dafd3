//! Commands reach the loopback and the registries. A proxy of the test's own stands for all other hosts, so no packet leaves.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use divvy_testkit::{ScriptedServer, write_files};

use crate::harness::*;
use crate::terminal::Terminal;

/// Answers each request with its first line.
fn echo() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            _ = write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{}", head.concat());
        }
    });
    address
}

fn fetching(address: &str) -> String {
    format!("python3 -c \"import urllib.request as u; print(u.urlopen('{address}').read().decode())\" > got")
}

#[test]
fn a_registry_and_the_loopback_are_reached_and_another_host_needs_leave() {
    let outside = echo();
    for (mode, address, flag, is_reached) in [
        (MIRRORS[0], &*outside, "--yolo", true),
        (MIRRORS[0], "http://npm.own.invalid/a", "--yolo", true),
        (MIRRORS[1], "http://npm.own.invalid/a", "--yolo", true),
        (MIRRORS[0], "http://other.invalid/a", "--yolo", false),
        (MIRRORS[1], "http://other.invalid/a", "--yolo", false),
        (MIRRORS[0], "http://other.invalid/a", "--allow-host=other.invalid", true),
        (MIRRORS[0], "http://other.invalid/a", "--network", true),
    ] {
        let (project, server) = (Project::new(&[]), running(&fetching(address)));
        write_files(&project.home, &[(".npmrc", "registry=http://npm.own.invalid/\n")]);
        let arguments = [
            "Go",
            "--json",
            "--model=m",
            "--base-url",
            &server.url(),
            "--check=grep GET got",
            mode,
            flag,
            ONCE[0],
            ONCE[1],
        ];
        let ran = Ran::from(
            project
                .command(&arguments)
                .env("http_proxy", &outside)
                .env("no_proxy", "127.0.0.1")
                .output()
                .unwrap(),
        );
        match is_reached {
            true => ran.ends("verified"),
            false => ran.says("--allow-host other.invalid").ends("failed"),
        };
    }
}

/// To connect a datagram socket sends nothing.
#[test]
fn a_socket_is_tied_to_the_loopback_and_cannot_be_untied() {
    let script = "import socket as s, unittest\nt = unittest.TestCase()\nown = s.socket(type=s.SOCK_DGRAM)\n\
        assert own.getsockopt(s.SOL_SOCKET, s.SO_BINDTODEVICE, 16).startswith(b'lo')\n\
        t.assertRaises(OSError, own.setsockopt, s.SOL_SOCKET, s.SO_BINDTODEVICE, b'')\n\
        t.assertRaises(PermissionError, own.connect, ('192.0.2.1', 9))\n\
        t.assertRaises(PermissionError, own.connect, ('127.0.0.53', 53))\n\
        t.assertRaises(OSError, s.socket, s.AF_INET, s.SOCK_RAW, s.IPPROTO_ICMP)\n\
        engine = s.socket(s.AF_UNIX)\nengine.bind('docker.sock')\nengine.listen()\n\
        t.assertRaises(PermissionError, s.socket(s.AF_UNIX).connect, 'docker.sock')\nopen('done', 'w')\n";
    for mode in MIRRORS {
        let project = Project::new(&[("probe.py", script)]);
        project
            .run(&obedient(), &["python3 probe.py", "--check=ls done", mode, ONCE[0], ONCE[1]])
            .ends("verified");
    }
}

#[test]
fn a_person_is_asked_about_a_host() {
    let server =
        ScriptedServer::replies([bash(&fetching("http://other.invalid/")), write("a", "a"), finish()]);
    let project = Project::new(&[]);
    let mut terminal = Terminal::open(&project, &server, &["Go", ONCE[1]]);
    terminal.expect("other.invalid").answer("Allow this host? ", "y").exits(4);
    assert!(answers(&server)[0].contains("has now allowed other.invalid"));
}
