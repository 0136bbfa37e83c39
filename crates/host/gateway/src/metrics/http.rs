//! `/metrics` and `/healthz`, with one request to a connection.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::Health;

/// Beyond these the oldest is closed, so idle ones neither block a scrape nor use up descriptors.
const MOST_CONNECTIONS: usize = 16;
const MAX_HEAD_LEN: usize = 16 << 10;
const MOST_HEADERS: usize = 100;
const PATIENCE: Duration = Duration::from_secs(10);

/// Serves until it is dropped.
pub async fn serve(listener: std::net::TcpListener, health: Health) -> io::Result<()> {
    super::start_at_zero();
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let (mut tasks, mut oldest_first) = (JoinSet::new(), VecDeque::<AbortHandle>::new());
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // The system may be out of descriptors.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        while tasks.try_join_next().is_some() {}
        oldest_first.retain(|task| !task.is_finished());
        if oldest_first.len() >= MOST_CONNECTIONS {
            oldest_first.pop_front().inspect(AbortHandle::abort);
        }
        oldest_first.push_back(tasks.spawn(timeout(PATIENCE, exchange(socket, health.clone()))));
    }
}

async fn exchange(mut socket: TcpStream, health: Health) -> io::Result<()> {
    let mut head = Vec::with_capacity(MAX_HEAD_LEN);
    let response = loop {
        if socket.read_buf(&mut head).await? == 0 {
            return Ok(());
        }
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match (request.parse(&head), request.method, request.path) {
            (Ok(status), Some(method), Some(target)) if status.is_complete() => {
                break answer(method, target, &health);
            }
            (Ok(_), ..) if head.len() < MAX_HEAD_LEN => {}
            _ => break response("400 Bad Request", "this is no short HTTP/1 request\n", true),
        }
    };
    socket.write_all(response.as_bytes()).await?;
    socket.shutdown().await?;
    // Closing with bytes unread would reset the connection, and could lose the response.
    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await.map(drop)
}

fn answer(method: &str, target: &str, health: &Health) -> String {
    let (status, body) = match (method, target.split('?').next()) {
        ("GET" | "HEAD", Some("/metrics")) => ("200 OK", super::render()),
        ("GET" | "HEAD", Some("/healthz")) => match health.faults() {
            faults if faults.is_empty() => ("200 OK", "ok\n".into()),
            faults => ("503 Service Unavailable", faults.join("\n") + "\n"),
        },
        ("GET" | "HEAD", _) => ("404 Not Found", "there are only /metrics and /healthz\n".into()),
        _ => ("405 Method Not Allowed", "use GET\n".into()),
    };
    response(status, &body, method != "HEAD")
}

fn response(status: &str, body: &str, sends_body: bool) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: {}; charset=utf-8\r\nContent-Length: {}\r\n\
         Allow: GET, HEAD\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n{}",
        prometheus::TEXT_FORMAT,
        body.len(),
        if sends_body { body } else { "" },
    )
}
