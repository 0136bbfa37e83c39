//! More handshakes than the gateway has places for.

use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::Duration;

use pqair_pki::UnixTime;
use pqair_testkit::wait_for;

use crate::{Gateway, visit};

/// No handshake ever gives way for its age, so only the sharing among addresses can make room.
fn crowded(handshakes: usize, waiting: usize) -> Gateway {
    Gateway::start(|it| {
        (it.limits.handshakes, it.limits.waiting) = (handshakes, waiting);
        [it.limits.grace, it.limits.handshake_time] = [Duration::from_secs(3600); 2];
    })
}

#[test]
#[cfg(target_os = "linux")]
fn half_open_handshakes_from_one_address_keep_no_other_out() {
    use socket2::{Domain, Socket, Type};

    let gateway = crowded(32, 16);
    let stall = |host| {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&SocketAddr::from(([127, 0, 0, host], 0)).into()).unwrap();
        socket.connect(&SocketAddr::from(([127, 0, 0, 1], gateway.port)).into()).unwrap();
        TcpStream::from(socket)
    };
    let slow_device = stall(3);
    let _flood: Vec<_> = (0..100).map(|_| stall(2)).collect();
    let is_full = |it: &pqair_gateway::tls::Gauges| (it.handshakes, it.waiting) == (32, 16);
    wait_for("every place to be taken", || Some(gateway.server.gauges()).filter(is_full));
    let remote = gateway.remote("client", UnixTime::NEVER);
    assert_eq!([visit(&remote), visit(&remote)], [Some(false), Some(true)]);

    slow_device.set_nonblocking(true).unwrap();
    assert_eq!(slow_device.peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn many_devices_behind_one_address_wait_their_turn() {
    let gateway = crowded(2, 64);
    let remotes: Vec<_> = (0..40).map(|_| gateway.remote("client", UnixTime::NEVER)).collect();
    let blockers = [(); 2].map(|()| TcpStream::connect(("127.0.0.1", gateway.port)).unwrap());
    thread::scope(|scope| {
        for remote in &remotes {
            scope.spawn(|| assert_eq!(visit(remote), Some(false)));
        }
        wait_for("all to wait", || (gateway.server.gauges().waiting == 40).then_some(()));
        drop(blockers);
    });
}
