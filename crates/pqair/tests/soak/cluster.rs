//! The servers, each a process on loopback with its log in one folder.

use std::env;
use std::fs;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use pqair_testkit::{
    Daemon, Postgres, Running, free_port, output_of, tool, tools_folder, wait_for,
};
use tempfile::TempDir;

use crate::DEVICES;

pub const GATEWAYS: usize = 3;

#[derive(Clone, Copy)]
pub struct Addresses {
    pub balancer: SocketAddr,
    /// CoAP on UDP, and the health check on TCP.
    pub gateways: [SocketAddr; GATEWAYS],
    pub broker: SocketAddr,
}

pub struct Cluster {
    gateways: Vec<Running>,
    broker: Running,
    _balancer: Running,
    pub database: Postgres,
    pub addresses: Addresses,
    home: TempDir,
}

/// Starts a command in `home`, and waits until it has added `sign` to the log `name`.
fn launch(home: &Path, name: &str, command: &mut Command, sign: &str) -> Running {
    let mut server = Daemon::start(command.current_dir(home), home.join(format!("{name}.log")));
    server.await_line(sign);
    server.process
}

fn broker(home: &Path) -> Running {
    launch(home, "broker", tool("mosquitto").args(["-c", "mosquitto.conf"]), " running")
}

/// It keeps each source address and port on one gateway, while that one answers.
fn balancer(home: &Path, addresses: &Addresses) -> Running {
    let module = tools_folder().join("debian/usr/lib/nginx/modules/ngx_stream_module.so");
    let load = if module.exists() { format!("load_module {module:?};") } else { String::new() };
    let servers = addresses.gateways.map(|it| format!("server {it} fail_timeout=1s;")).concat();
    // A session whose gateway was down stays dead until it has been quiet for `proxy_timeout`. So
    // that is shorter than a device's last wait for an answer.
    let configuration = format!(
        "{load} daemon off; master_process off; pid nginx.pid; error_log stderr notice;
        events {{ worker_connections 4096; }}
        stream {{
            upstream gateways {{ hash $remote_addr$remote_port consistent; {servers} }}
            server {{ listen {} udp; proxy_pass gateways; proxy_timeout 3s; }}
        }}",
        addresses.balancer,
    );
    fs::write(home.join("nginx.conf"), configuration).unwrap();
    let mut nginx = tool("nginx");
    launch(
        home,
        "nginx",
        nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(home),
        "nginx/",
    )
}

impl Cluster {
    pub fn start() -> Self {
        let parent = env::var_os("PQAIR_SOAK_HOME").map_or_else(env::temp_dir, PathBuf::from);
        let (directory, database) = (TempDir::new_in(parent).unwrap(), Postgres::start());
        let (home, free) = (directory.path(), || (Ipv4Addr::LOCALHOST, free_port()).into());
        let addresses = Addresses {
            balancer: free(),
            gateways: [(); GATEWAYS].map(|()| free()),
            broker: free(),
        };
        let pki = |line: &str| {
            let mut pqair = Command::new(env!("CARGO_BIN_EXE_pqair"));
            output_of(pqair.current_dir(home).arg("pki").args(line.split(' ')))
        };
        pki("init k");
        for at in 0..DEVICES {
            pki(&format!(
                "issue --ca k/ca.pem --algorithm ml-dsa-44 --subject d{at} --out k/d{at}.pem"
            ));
        }
        let write = |name, text: String| fs::write(home.join(name), text).unwrap();
        write("state.key", "5e".repeat(32));
        write(
            "gateway.toml",
            format!(
                "cert = 'k/server.pem'\nkey = 'k/server.key'\nca = 'k/ca.pem'\nlog-rate = 0\n\
                 state = '{}'\nstate-key = 'state.key'\nbroker = 'mqtt://{}'\n",
                database.url(),
                addresses.broker,
            ),
        );
        // Started by root, it would become a user who cannot write here.
        let (user, port) = (output_of(Command::new("id").arg("-un")), addresses.broker.port());
        write(
            "mosquitto.conf",
            format!(
                "user {user}listener {port} 127.0.0.1\nallow_anonymous true\npersistence true\n\
                 max_queued_messages 0\nlog_type subscribe\nlog_type information\nlog_type notice\n"
            ),
        );
        let (broker, _balancer) = (broker(home), balancer(home, &addresses));
        let mut this =
            Self { gateways: Vec::new(), broker, _balancer, database, addresses, home: directory };
        this.gateways = (0..GATEWAYS).map(|at| this.gateway(at)).collect();
        wait_for("the gateways' health", || this.is_healthy().then_some(()));
        this
    }

    fn gateway(&self, at: usize) -> Running {
        let program = env::var_os("PQAIR_SOAK_GATEWAY");
        let mut pqair = Command::new(program.unwrap_or(env!("CARGO_BIN_EXE_pqair").into()));
        let address = self.addresses.gateways[at];
        let line = format!("gateway --config gateway.toml --coap {address} --metrics {address}");
        launch(
            self.home(),
            &format!("gateway-{at}"),
            pqair.args(line.split(' ')),
            "listening on http",
        )
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Stops the servers, and leaves their folder.
    pub fn keep(self) -> PathBuf {
        self.home.keep()
    }

    pub fn restart(&mut self, which: Range<usize>, signal: &str, outage: impl Fn()) {
        for gateway in &mut self.gateways[which.clone()] {
            assert_eq!(gateway.0.try_wait().unwrap(), None, "a gateway has ended by itself");
            gateway.signal(signal);
            gateway.0.wait().unwrap();
        }
        outage();
        which.for_each(|at| self.gateways[at] = self.gateway(at));
    }

    pub fn pause(&mut self, at: usize, outage: impl Fn()) {
        self.gateways[at].signal("STOP");
        outage();
        self.gateways[at].signal("CONT");
    }

    /// In good order, since Mosquitto writes what it has acknowledged only now and then.
    pub fn restart_broker(&mut self, outage: impl Fn()) {
        self.broker.signal("TERM");
        self.broker.0.wait().unwrap();
        outage();
        self.broker = broker(self.home());
    }

    pub fn is_healthy(&self) -> bool {
        self.addresses.gateways.iter().all(|address| {
            let mut response = String::new();
            let asked = TcpStream::connect(address).and_then(|mut socket| {
                socket.write_all(b"GET /healthz HTTP/1.0\r\n\r\n")?;
                socket.read_to_string(&mut response)
            });
            asked.is_ok() && response.starts_with("HTTP/1.1 200")
        })
    }
}
