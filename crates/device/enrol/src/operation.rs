use pqair_edhoc::coap::Code;

/// What a device can ask of its gateway. The last three are EST's own (RFC 9148, section 4.1).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// The date, and whether there is anything to do.
    Status,
    /// A ciphertext for a KEM's new key, with which to prove it.
    Challenge,
    /// The certificate by which a root vouches for its successor.
    Link,
    /// That successor.
    Successor,
    /// The CAs between a certificate's issuer and a root.
    Path,
    /// The certificates of the CA that issues.
    CaCertificates,
    /// A certificate in place of the factory's.
    Enrol,
    /// The next certificate.
    Renew,
}

macro_rules! names {
    ($($operation:ident $name:literal $method:ident;)*) => {
        impl Operation {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$operation),*];

            /// The last part of its path and of its topic.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$operation => $name),* }
            }

            /// Its method in CoAP.
            pub const fn method(self) -> Code {
                match self { $(Self::$operation => Code::$method),* }
            }

            /// Its path in CoAP.
            pub const fn path(self) -> &'static str {
                match self { $(Self::$operation => concat!("/.well-known/est/", $name)),* }
            }

            /// The topic under which to publish it in MQTT.
            pub const fn topic(self) -> &'static str {
                match self { $(Self::$operation => concat!("$est/", $name)),* }
            }

            /// The same topic for C.
            #[doc(hidden)]
            pub const fn terminated_topic(self) -> &'static str {
                match self { $(Self::$operation => concat!("$est/", $name, "\0")),* }
            }
        }
    };
}

names! {
    Status "status" GET;
    Challenge "kem" FETCH;
    Link "link" FETCH;
    Successor "root" FETCH;
    Path "path" FETCH;
    CaCertificates "crts" GET;
    Enrol "sen" POST;
    Renew "sren" POST;
}

impl Operation {
    /// The start of every topic that is the gateway's own.
    pub const TOPIC_PREFIX: &str = "$est/";

    /// The one with this [`name`](Self::name).
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name().as_bytes() == name)
    }

    /// The status in the topic of this operation's answer, such as `$est/sen/2.04`. For any other
    /// topic there is none.
    pub fn status_in(self, topic: &[u8]) -> Option<Code> {
        match *topic.strip_prefix(self.topic().as_bytes())? {
            [b'/', class @ b'2'..=b'5', b'.', tens @ b'0'..=b'3', ones @ b'0'..=b'9'] => {
                let detail = 10 * (tens - b'0') + (ones - b'0');
                (detail < 32).then_some(Code((class - b'0') << 5 | detail))
            }
            _ => None,
        }
    }
}
