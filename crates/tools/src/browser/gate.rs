//! A SOCKS5 proxy through which the browser makes every connection, so that the web policy holds for it too.

use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::Remarks;
use crate::web::Dialler;

/// Version 5, and no authentication.
const GREETING: [u8; 2] = [5, 0];
const CONNECT_TO_NAME: [u8; 4] = [5, 1, 0, 3];
const NOT_ALLOWED: u8 = 2;

/// Dropping it closes all of its connections.
pub(super) struct Gate {
    pub(super) port: u16,
    _task: JoinSet<()>,
}

impl Gate {
    pub(super) async fn open(web: Option<Dialler>, remarks: Arc<Remarks>) -> io::Result<Self> {
        let (listener, mut task) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, JoinSet::new());
        let port = listener.local_addr()?.port();
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((browser, _)) = listener.accept().await {
                while connections.try_join_next().is_some() {}
                connections.spawn(relay(browser, web.clone(), remarks.clone()));
            }
        });
        Ok(Self { port, _task: task })
    }
}

/// A length, and so many bytes.
async fn counted(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// Chromium gives every host as a name, an address too.
async fn relay(mut browser: TcpStream, web: Option<Dialler>, remarks: Arc<Remarks>) -> io::Result<()> {
    browser.read_u8().await?;
    counted(&mut browser).await?;
    browser.write_all(&GREETING).await?;
    if browser.read_u32().await?.to_be_bytes() != CONNECT_TO_NAME {
        return Ok(());
    }
    let host = String::from_utf8_lossy(&counted(&mut browser).await?).into_owned();
    let dialled = dial(&host, browser.read_u16().await?, web).await;
    dialled.as_ref().err().into_iter().for_each(|why| remarks.refuse(&host, why));
    browser.write_all(&[5, if dialled.is_ok() { 0 } else { NOT_ALLOWED }, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    if let Ok(mut server) = dialled {
        tokio::io::copy_bidirectional(&mut browser, &mut server).await?;
    }
    Ok(())
}

async fn dial(host: &str, port: u16, web: Option<Dialler>) -> Result<TcpStream, String> {
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    match web {
        _ if is_local => TcpStream::connect((host, port))
            .await
            .map_err(|_| format!("nothing listens on {host}:{port}; start the server first, with `&`")),
        Some(web) => web.dial(host, port).await,
        None => Err(format!("{host} is refused: without --web, the browser reaches only localhost")),
    }
}
