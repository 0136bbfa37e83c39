//! Accepting connections, and the queue of those that wait for their handshake.

use std::collections::VecDeque;
use std::future::{pending, poll_fn};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use tokio::net::TcpStream;
use tokio::task::{JoinSet, yield_now};
use tokio::time::{Instant, sleep, sleep_until};

use super::admission::Place;
use super::server::Shared;
use crate::application::Device;
use crate::fault::Fault;
use crate::metrics::{self, Protocol};
use crate::source::Source;

/// The system may grant less.
const BACKLOG: i32 = 4096;
/// How long to wait when the system is out of descriptors or memory.
const RESPITE: Duration = Duration::from_millis(100);

/// A socket for [`serve`](super::serve). One on `[::]` takes IPv4 too.
pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        // That is not worth failing for on a system that lacks it.
        let _ = socket.set_only_v6(false);
    }
    // A restart need not wait for old connections to expire. On Windows this would share the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

/// The system's own queue is first come, first served, so a flood could fill it. It is kept empty,
/// and connections wait here, where one from a quiet address can pass them.
pub(super) struct Listener {
    shared: Arc<Shared>,
    waiting: VecDeque<(TcpStream, SocketAddr, Instant)>,
    connections: JoinSet<()>,
}

impl Listener {
    /// Only ends if it cannot begin. After a drain it closes the sockets, and keeps the connections.
    pub(super) async fn run(shared: Arc<Shared>, sockets: Vec<TcpListener>) -> io::Result<()> {
        let register = |it: TcpListener| it.set_nonblocking(true).and_then(|()| it.try_into());
        let sockets = sockets.into_iter().map(register).collect::<io::Result<_>>()?;
        let mut this = Self { shared, waiting: VecDeque::new(), connections: JoinSet::new() };
        this.accept_all(sockets).await;
        this.waiting.clear();
        this.shared.admission.set_waiting(0);
        pending().await
    }

    async fn accept_all(&mut self, mut sockets: Vec<tokio::net::TcpListener>) {
        let admission = self.shared.admission.clone();
        while !admission.is_draining() {
            let retry = self.start_waiting().await;
            admission.set_waiting(self.waiting.len());
            let accepted = poll_fn(|cx| {
                let mut each = sockets.iter().map(|it| it.poll_accept(cx));
                each.find(Poll::is_ready).unwrap_or(Poll::Pending)
            });
            let accepted = tokio::select! {
                biased;
                () = admission.changed.notified() => continue,
                () = async { sleep_until(retry.unwrap_or_else(Instant::now)).await }, if retry.is_some() => continue,
                accepted = accepted => accepted,
            };
            match accepted {
                Ok((socket, address)) => self.arrive(socket, address).await,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    let words = format!("cannot accept a TLS connection: {error}");
                    metrics::refusal(Protocol::Tls, "cannot_accept", None, None, words);
                    admission.relieve();
                    sleep(RESPITE).await;
                }
            }
            // A flood at one address must not starve the others.
            sockets.rotate_left(1);
            while self.connections.try_join_next().is_some() {}
        }
    }

    async fn arrive(&mut self, socket: TcpStream, address: SocketAddr) {
        let (admission, waiting) = (&self.shared.admission, self.waiting.len());
        match admission.begin(Source::of(address), waiting) {
            Ok(place) => self.start(socket, address, place).await,
            Err(_) if admission.may_wait(waiting) => {
                let patience = self.shared.current().settings.limits.handshake_time;
                self.waiting.push_back((socket, address, Instant::now() + patience));
            }
            Err(_) => self.refuse(address, &Fault::QueueFull),
        }
    }

    /// Starts as many as there are places for. If any is left, it gives the time to try again.
    async fn start_waiting(&mut self) -> Option<Instant> {
        loop {
            let (socket, address, deadline) = self.waiting.pop_front()?;
            match self.shared.admission.begin(Source::of(address), self.waiting.len()) {
                Ok(place) => self.start(socket, address, place).await,
                Err(_) if deadline <= Instant::now() => self.refuse(address, &Fault::Slow),
                Err(retry) => {
                    self.waiting.push_front((socket, address, deadline));
                    return Some(retry.min(deadline));
                }
            }
        }
    }

    async fn start(&mut self, socket: TcpStream, address: SocketAddr, place: Place) {
        let has_evicted = place.has_evicted;
        self.connections.spawn(self.shared.clone().connection(socket, address, place));
        if has_evicted {
            yield_now().await;
        }
    }

    fn refuse(&self, address: SocketAddr, fault: &Fault) {
        self.shared.report(&Device { address, peer: None }, fault);
    }
}
