//! A server that we connect to.

use std::cell::Cell;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use pqair_tls::rustls::client::ResolvesClientCert;
use pqair_tls::rustls::pki_types::ServerName;
use pqair_tls::rustls::sign::CertifiedKey;
use pqair_tls::rustls::{self, SignatureScheme};
use pqair_tls::{Client, ClientConfig, device};

use super::StreamError;
use super::device::{DeviceClient, DeviceConfig};
use super::engine::Engine;

#[derive(Debug, Clone)]
struct Tls {
    config: ClientConfig,
    rustls: Arc<rustls::ClientConfig>,
    name: ServerName<'static>,
}

thread_local! {
    /// Whether the handshake on this thread has signed with our key, which rustls does not tell.
    pub(super) static SIGNED: Cell<bool> = const { Cell::new(false) };
}

#[derive(Debug)]
struct Watched(Arc<dyn ResolvesClientCert>);

impl ResolvesClientCert for Watched {
    fn resolve(&self, hints: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let own = self.0.resolve(hints, schemes)?;
        SIGNED.set(own.key.choose_scheme(schemes).is_some());
        Some(own)
    }

    fn has_certs(&self) -> bool {
        self.0.has_certs()
    }
}

/// A server, and how to reach it.
#[derive(Debug, Clone)]
pub struct Remote {
    host: String,
    port: u16,
    tls: Option<Tls>,
    /// In its place, the device's client and the server's name.
    device: Option<(Arc<DeviceConfig>, String)>,
}

impl Remote {
    /// Over bare TCP.
    pub fn new(host: &str, port: u16) -> Self {
        Self { host: host.to_owned(), port, tls: None, device: None }
    }

    /// Over TLS, to a server that is certified for `name`.
    pub fn with_tls(self, config: ClientConfig, name: &str) -> Result<Self, pqair_tls::Error> {
        let name = ServerName::try_from(name.trim_matches(['[', ']']).to_owned());
        let name = name.map_err(|_| pqair_tls::Error::InvalidHost)?;
        let mut rustls = Arc::unwrap_or_clone(config.to_rustls()?);
        rustls.client_auth_cert_resolver = Arc::new(Watched(rustls.client_auth_cert_resolver));
        Ok(Self { tls: Some(Tls { rustls: Arc::new(rustls), config, name }), device: None, ..self })
    }

    /// The same with the heapless client that a device runs. Only a [`Stream`](super::Stream) can use it.
    pub fn with_device_client(
        self,
        config: DeviceConfig,
        name: &str,
    ) -> Result<Self, device::Error> {
        let config = Arc::new(config);
        DeviceClient::start(config.clone(), name)?;
        Ok(Self { tls: None, device: Some((config, name.to_owned())), ..self })
    }

    /// Looks its name up.
    pub fn resolve(&self) -> io::Result<Vec<SocketAddr>> {
        (&*self.host, self.port).to_socket_addrs().map(Iterator::collect)
    }

    /// Its TLS configuration, if it has TLS.
    pub fn config(&self) -> Option<&ClientConfig> {
        self.tls.as_ref().map(|tls| &tls.config)
    }

    /// A client for one connection, if it has TLS.
    pub(super) fn client(&self) -> Result<Option<Engine>, StreamError> {
        /// Holds the longest handshake message that rustls takes, and the record after it.
        const BUFFER_LEN: usize = 96 << 10;

        if let Some((config, name)) = &self.device {
            let mut client = DeviceClient::start(config.clone(), name)?;
            return client.load_ticket().map(|()| Some(Engine::Device(client)));
        }
        Ok(self.start_tls(vec![0; BUFFER_LEN])?.map(|it| Engine::Rustls(it.into())))
    }

    /// A client on rustls with this receive buffer, if it has TLS. This makes a key pair.
    pub fn start_tls(&self, buffer: Vec<u8>) -> Result<Option<Client<Vec<u8>>>, pqair_tls::Error> {
        // Never in the clear by mistake.
        if self.device.is_some() {
            return Err(pqair_tls::Error::NothingToOffer);
        }
        let start = |Tls { config, rustls, name }: &Tls| {
            Client::with_rustls(config, rustls.clone(), name.clone(), buffer)
        };
        self.tls.as_ref().map(start).transpose()
    }
}
