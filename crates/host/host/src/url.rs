//! The URLs of servers.

use percent_encoding::percent_decode_str;
use url::{Host, ParseError};
use zeroize::Zeroizing;

use crate::error::{Error, Result};

/// CoAP's port.
pub const COAP_PORT: u16 = 5683;
/// MQTT's port with TLS, which bare TLS takes too.
pub const TLS_PORT: u16 = 8883;
const MQTT_PORT: u16 = 1883;

/// `SCHEME://[USER[:PASSWORD]@]HOST[:PORT][/PATH]`, with its `%` escapes undone. CoAP has no
/// login, and may have a `?QUERY`.
#[non_exhaustive]
pub struct Url {
    /// Whether the scheme has TLS.
    pub is_secure: bool,
    /// The user, for MQTT.
    pub user: Option<String>,
    /// That user's password.
    pub password: Option<Zeroizing<Vec<u8>>>,
    /// A name, or an address with no brackets.
    pub host: String,
    /// The one given, or else the scheme's.
    pub port: u16,
    /// A topic or a CoAP path, without its first `/`.
    pub path: String,
    /// What follows the `?`, for CoAP.
    pub query: String,
}

impl Url {
    /// Reads what follows `scheme://`. No message repeats the text, which may hold a password.
    pub fn parse(scheme: &str, text: &str) -> Result<Self> {
        Self::read(scheme, text)
            .map_err(|why| Error::refused(format!("the {scheme}:// URL: {why}")))
    }

    /// The `url` crate gets only the server. It would leave copies of a password behind, and in a
    /// topic it would take `?`, `#` and `..` for syntax.
    fn read(scheme: &str, text: &str) -> Result<Self, &'static str> {
        let (is_coap, is_secure) = (scheme == "coap", matches!(scheme, "tls" | "mqtts"));
        let (rest, query) = text.split_once('?').filter(|_| is_coap).unwrap_or((text, ""));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, server) = authority.rsplit_once('@').unzip();
        let has_late_login = !is_coap && login.is_none() && path.contains('@');
        let (host, port) = host_and_port(server.unwrap_or(authority))
            .map_err(|why| if has_late_login { "in a password, write `/` as %2F" } else { why })?;
        if is_coap {
            if login.is_some() || text.contains('#') {
                return Err("write it like coap://HOST[:PORT][/PATH], with IPv6 in brackets");
            }
            if path.to_lowercase().contains("%2f") || query.contains("%26") {
                return Err("a `%` must stand for UTF-8 text that is not a separator");
            }
        }
        let string = |text| String::from_utf8(unescape(text)?).map_err(|_| BAD_ESCAPE);
        let (path, query) = (string(path)?, string(query)?);
        if is_coap && path.len() + query.len() > 255 {
            return Err("the path and query are over 255 bytes");
        }
        let mut login = login.into_iter().flat_map(|login| login.splitn(2, ':'));
        let user = login.next().map(string).transpose()?;
        let password = login.next().map(unescape).transpose()?.map(Zeroizing::new);
        let port = port.unwrap_or(match scheme {
            "coap" => COAP_PORT,
            "mqtt" => MQTT_PORT,
            _ => TLS_PORT,
        });
        Ok(Self { is_secure, user, password, host, port, path, query })
    }

    /// The host and port, for messages.
    pub fn server(&self) -> String {
        match self.host.contains(':') {
            true => format!("[{}]:{}", self.host, self.port),
            false => format!("{}:{}", self.host, self.port),
        }
    }
}

fn host_and_port(server: &str) -> Result<(String, Option<u16>), &'static str> {
    const NO_HOST: &str = "it needs a HOST[:PORT], with IPv6 in brackets";
    const BAD_PORT: &str = "the port must be a number from 1 to 65535";

    // A link-local address needs its zone, as in `[fe80::1%eth0]`, which URLs do not have.
    let zone = server.find('%').zip(server.find(']')).and_then(|(from, to)| server.get(from..to));
    let zone = zone.unwrap_or_default();
    let url = url::Url::parse(&format!("tcp://{}", server.replacen(zone, "", 1)));
    let url = url.map_err(|error| match error {
        ParseError::InvalidPort => BAD_PORT,
        ParseError::InvalidIpv6Address if !server.contains(']') => "the `]` is missing",
        _ => NO_HOST,
    })?;
    let host = match url.host().filter(|_| !server.contains(['?', '#'])).ok_or(NO_HOST)? {
        Host::Ipv6(address) => format!("{address}{zone}"),
        name => percent_decode_str(&name.to_string()).decode_utf8_lossy().into_owned(),
    };
    if url.port() == Some(0) || server.ends_with(':') {
        Err(BAD_PORT)
    } else {
        Ok((host, url.port()))
    }
}

const BAD_ESCAPE: &str = "a `%` must stand for UTF-8 text, in two hex digits a byte";

fn unescape(text: &str) -> Result<Vec<u8>, &'static str> {
    let bytes: Vec<_> = percent_decode_str(text).collect();
    // The decoder passes over a `%` that is no escape.
    let is_sound = bytes.len() + 2 * text.matches('%').count() == text.len();
    is_sound.then_some(bytes).ok_or(BAD_ESCAPE)
}

#[cfg(test)]
mod tests {
    use super::Url;

    #[test]
    fn a_topic_and_a_password_are_taken_as_they_are_typed() {
        let url = Url::parse("mqtts", "ann:p#s?%40@s@[fe80::1%eth0]/a/../b c?d#e").unwrap();
        assert_eq!((url.server(), &*url.path), ("[fe80::1%eth0]:8883".into(), "a/../b c?d#e"));
        assert_eq!(
            (url.user.unwrap(), &url.password.unwrap()[..]),
            ("ann".into(), &b"p#s?@@s"[..])
        );
        let refusal = Url::parse("mqtt", "ann:pa/ss@host").err().unwrap();
        assert!(refusal.to_string().contains("%2F"), "{refusal}");
        let url = Url::parse("coap", "Gw_1.example?a=/b").unwrap();
        assert_eq!(
            (url.server(), &*url.path, &*url.query),
            ("Gw_1.example:5683".into(), "", "a=/b")
        );
        for text in ["", ":1", "h:", "h:0", "::1", "h#x", "u@h", "h/a%2Fb", "h?a%26b", "h/%f"] {
            assert!(Url::parse("coap", text).is_err(), "{text}");
        }
    }
}
