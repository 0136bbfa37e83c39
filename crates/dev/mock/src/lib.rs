//! Either end of MQTT, played packet by packet, for the tests of the gateway and of the commands.

#![allow(missing_docs, reason = "only tests call it")]

pub mod keys;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use pqair_host::tls::{Stream, StreamError};
use pqair_tls::mqtt::{
    ConnAck, Connect, Message, Packet, PacketId, Publish, QoS, Reason, Version, packet_len,
};

/// Only a test that fails waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A port on which the test plays the broker.
pub struct Broker(TcpListener);

impl Broker {
    pub fn bind() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }

    pub fn accept(&self, version: Version) -> End {
        let began = Instant::now();
        self.0.set_nonblocking(true).unwrap();
        loop {
            if let Ok((socket, _)) = self.0.accept() {
                socket.set_nonblocking(false).and(socket.set_read_timeout(Some(PATIENCE))).unwrap();
                return End::new(Socket::Broker(socket), version);
            }
            assert!(began.elapsed() < PATIENCE, "no one has come");
            thread::sleep(Duration::from_millis(5));
        }
    }

    /// Takes a connection, and accepts its CONNECT.
    pub fn welcome(&self, version: Version) -> End {
        let mut end = self.accept(version);
        end.accept_next();
        end
    }

    /// A device that has connected through a gateway, and our end of its connection.
    pub fn pair(&self, stream: Stream, version: Version) -> (End, End) {
        let mut device = End::device(stream, version, Connect::new("c"));
        let upstream = self.welcome(version);
        assert_eq!(device.verdict(), Reason::SUCCESS);
        (device, upstream)
    }

    pub fn is_untouched(&self) -> bool {
        self.0.set_nonblocking(true).is_ok() && self.0.accept().is_err()
    }
}

pub enum Socket {
    Device(Box<Stream>),
    Broker(TcpStream),
}

/// One end of an MQTT connection.
pub struct End {
    pub socket: Socket,
    version: Version,
    unread: Vec<u8>,
    last: Vec<u8>,
}

impl End {
    pub fn new(socket: Socket, version: Version) -> Self {
        Self { socket, version, unread: Vec::new(), last: Vec::new() }
    }

    /// A device that has sent its CONNECT.
    pub fn device(stream: Stream, version: Version, connect: Connect<'_>) -> Self {
        let mut device = Self::new(Socket::Device(Box::new(stream)), version);
        device.send(&Packet::Connect(version, connect));
        device
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        match &mut self.socket {
            Socket::Device(stream) => stream.send(bytes).unwrap(),
            Socket::Broker(socket) => socket.write_all(bytes).unwrap(),
        }
    }

    pub fn send(&mut self, packet: &Packet<'_>) {
        self.send_bytes(&bytes_of(packet, self.version));
    }

    /// The next packet, or nothing if the other end has closed.
    pub fn receive(&mut self) -> Option<Packet<'_>> {
        loop {
            if let Some(len) =
                packet_len(&self.unread).unwrap().filter(|it| *it <= self.unread.len())
            {
                self.last = self.unread.drain(..len).collect();
                return Some(Packet::parse(&self.last, self.version).unwrap());
            }
            match &mut self.socket {
                Socket::Device(stream) => {
                    match stream.receive(&mut self.unread, Instant::now() + PATIENCE) {
                        Err(StreamError::Closed) => return None,
                        outcome => assert!(outcome.unwrap(), "nothing has come"),
                    }
                }
                Socket::Broker(socket) => {
                    let mut chunk = [0; 4096];
                    let len = match socket.read(&mut chunk) {
                        Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
                        read => read.unwrap(),
                    };
                    self.unread.extend(Some(&chunk[..len]).filter(|_| len > 0)?);
                }
            }
        }
    }

    pub fn accept_next(&mut self) {
        let answer = self.receive().and_then(|packet| packet.acceptance());
        self.send(&answer.expect("a packet that takes an answer"));
    }

    /// The reason in the CONNACK or DISCONNECT that comes next.
    #[track_caller]
    pub fn verdict(&mut self) -> Reason {
        match self.receive() {
            Some(Packet::ConnAck(ConnAck { reason, .. }) | Packet::Disconnect(reason, _)) => reason,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    pub fn connect(&mut self) -> Connect<'_> {
        match self.receive() {
            Some(Packet::Connect(_, connect)) => connect,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    pub fn publication(&mut self) -> Publish<'_> {
        match self.receive() {
            Some(Packet::Publish(publish)) => publish,
            other => panic!("{other:?}"),
        }
    }
}

pub fn bytes_of(packet: &Packet<'_>, version: Version) -> Vec<u8> {
    let mut bytes = Vec::new();
    pqair_host::mqtt::append(&mut bytes, |out| Ok((packet.write(version, out)?, ()))).unwrap();
    bytes
}

pub fn publish(message: Message<'_>) -> Packet<'_> {
    let id = PacketId::new(7).filter(|_| message.qos != QoS::AtMostOnce);
    Packet::Publish(Publish { message, id, duplicate: false })
}

pub fn conn_ack(reason: Reason) -> Packet<'static> {
    Packet::ConnAck(ConnAck { reason, ..ConnAck::default() })
}

/// A port that is held, so that no other test gets it, and that refuses every connection.
pub struct DeadPort(TcpStream, #[expect(dead_code, reason = "it keeps the port held")] TcpStream);

impl DeadPort {
    pub fn bind() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        Self(near, listener.accept().unwrap().0)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }
}

/// Runs `command` while `script` plays its server.
pub fn beside<T: Send>(command: impl FnOnce() -> T + Send, script: impl FnOnce()) -> T {
    thread::scope(|scope| {
        let command = scope.spawn(command);
        script();
        command.join().unwrap()
    })
}
