//! TLS to PostgreSQL, under libpq's names for its parameters. The server is always verified.

use std::error::Error as _;
use std::io;
use std::net::IpAddr;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use percent_encoding::percent_decode_str;
use pqair_host::algorithms;
use pqair_host::trust::{CaFile, Rules};
use pqair_tls::rustls::{self, pki_types::ServerName};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres::{Config, Socket};

/// The parameters that `tokio-postgres` lacks, or takes in part.
const OWN_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

/// The settings of a URL, or why it is refused. No message quotes it, since it may hold a password.
pub(super) fn read_url(url: &str) -> Result<(Config, Connector), String> {
    let (base, query) = url.rsplit_once('?').filter(|it| it.1.contains("ssl")).unwrap_or((url, ""));
    let (mut own, mut others) = ([const { None }; 4], Vec::new());
    for pair in query.split('&').filter(|it| !it.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        match OWN_PARAMETERS.iter().position(|it| *it == name) {
            Some(at) => own[at] = Some(percent_decode_str(value).decode_utf8_lossy().into_owned()),
            None => others.push(pair),
        }
    }
    let rest = if others.is_empty() { base.into() } else { format!("{base}?{}", others.join("&")) };
    let mut config: Config = rest.parse().map_err(|error: tokio_postgres::Error| {
        format!("its URL is not valid: {}", error.source().unwrap_or(&error))
    })?;
    // The rest of the password would be looked up as a host's name.
    if config.get_hosts().iter().any(|it| matches!(it, Host::Tcp(name) if name.contains('@'))) {
        return Err("its URL has a second `@`; in a user's name or password, write %40".into());
    }
    let [mode, files @ ..] = own;
    let [cas, cert, key] = files.map(|it| it.map(PathBuf::from));
    let how = "add ?sslrootcert=FILE with its CA to the URL";
    let tls = match (mode.as_deref(), cas) {
        (Some("disable"), _) => None,
        (None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full"), Some(cas)) => {
            Some(client(cas, cert, key).map_err(|error| error.to_string())?)
        }
        (None | Some("allow" | "prefer"), None) if is_local(&config) => None,
        (None | Some("allow" | "prefer"), None) => {
            return Err(format!("it is on another host: {how}, or ?sslmode=disable for no TLS"));
        }
        (Some("require" | "verify-ca" | "verify-full"), None) => {
            return Err(format!("TLS always verifies the server: {how}"));
        }
        _ => return Err("its sslmode is unknown; use verify-full or disable".into()),
    };
    config.ssl_mode(if tls.is_some() { SslMode::Require } else { SslMode::Disable });
    Ok((config, Connector { tls, host: String::new() }))
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// It offers curves after ML-KEM, since few servers have more. The secrets in the store are sealed,
/// and do not rest on this key exchange.
fn client(
    cas: PathBuf,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
) -> Result<Arc<rustls::ClientConfig>, Box<dyn std::error::Error>> {
    let trusted = Rules::default().store(&[CaFile::read(&cas)?])?;
    let own = pqair_host::tls::read_identity(cert.as_deref(), key.as_deref())?;
    let kems = algorithms::kems(&pqair_tls::host::USUAL.map(|it| it.name().to_owned()))?;
    let alpn = ["postgresql".into()];
    Ok(pqair_host::tls::client(&kems, &trusted, own.map(|(_, own)| own), &alpn)?.to_rustls()?)
}

#[derive(Clone)]
pub(super) struct Connector {
    tls: Option<Arc<rustls::ClientConfig>>,
    host: String,
}

impl MakeTlsConnect<Socket> for Connector {
    type Stream = Stream;
    type TlsConnect = Self;
    type Error = io::Error;

    fn make_tls_connect(&mut self, host: &str) -> io::Result<Self> {
        Ok(Self { tls: self.tls.clone(), host: host.into() })
    }
}

impl TlsConnect<Socket> for Connector {
    type Stream = Stream;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Stream>> + Send>>;

    fn connect(self, socket: Socket) -> Self::Future {
        Box::pin(async move {
            let tls = tokio_rustls::TlsConnector::from(self.tls.ok_or(io::ErrorKind::Unsupported)?);
            let name = ServerName::try_from(self.host).map_err(io::Error::other)?;
            tls.connect(name, socket).await.map(Stream).map_err(|error| {
                let ours = |it: rustls::Error| io::Error::other(pqair_tls::Error::from(it));
                error.downcast().map_or_else(|other| other, ours)
            })
        })
    }
}

pub(super) struct Stream(tokio_rustls::client::TlsStream<Socket>);

impl TlsStream for Stream {
    /// The server's certificate is verified instead.
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, out)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::read_url;

    /// Nothing connects here: the URL is only read.
    #[test]
    fn only_a_local_server_goes_without_tls_unasked() {
        let refusal = |rest: &str| read_url(&format!("postgres://u:secret@{rest}")).err();
        for fine in ["localhost/d", "[::1]:1/d", "%2Frun/d", "db.invalid/d?sslmode=disable&port=1"]
        {
            assert_eq!(refusal(fine), None, "{fine}");
        }
        for (rest, part) in [
            ("db.invalid/d", "another host"),
            ("localhost,db.invalid/d?sslmode=prefer", "another host"),
            ("localhost/d?hostaddr=192.0.2.1", "another host"),
            ("localhost/d?sslmode=require", "sslrootcert"),
            ("localhost/d?sslmode=on", "verify-full"),
            ("localhost/d?sslrootcert=no%20such.pem", "cannot read no such.pem"),
            ("localhost:x/d", "not valid"),
            ("secret@localhost/d?sslmode=disable", "%40"),
        ] {
            let why = refusal(rest).unwrap();
            assert!(why.contains(part) && !why.contains("secret"), "{why}");
        }
    }
}
