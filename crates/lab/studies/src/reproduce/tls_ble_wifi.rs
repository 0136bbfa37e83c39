//! Bozhko et al.: TLS 1.3 from a Raspberry Pi to a laptop, over Bluetooth and over Wi-Fi.

use std::fmt::Write;

use pqair_lab::settings::find_signature;
use pqair_lab::{Basis, Error};
use serde::Deserialize;

use super::{Line, Paper, SEED, ScenarioFile, published};

pub(super) const PAPER: Paper = Paper {
    name: "tls-ble-wifi",
    citation: "Bozhko et al.: Performance Evaluation of Quantum-Resistant TLS for Consumer IoT \
               Devices, CCNC 2023",
    scenarios: || LINKS.map(scenario).into(),
    lines,
};

/// One of the paper's links.
struct Link {
    /// Its name in the tables.
    name: &'static str,
    settings: &'static str,
}

/// Each fitted value is that of least squares in the relative error, over Table I's seven rows
/// without SPHINCS+. The rate and the interval were searched on a grid.
const LINKS: [Link; 2] = [
    Link {
        name: "bluetooth",
        settings: "# The paper calls it BLE, and sets up a network access point, which is Classic.\n\
                   link.profile = \"bt-pan\"\n\
                   # These three are fitted on Table I's Bluetooth rows without SPHINCS+.\n\
                   link.hci_rate = \"1 Mbit/s\"\nlink.poll_interval = \"1.25 ms\"\n\
                   link.startup = \"15.4 ms\"\n",
    },
    Link {
        name: "wifi",
        settings: "link.profile = \"wifi\"\n\
                   # Fitted on Table I's Wi-Fi rows without SPHINCS+.\n\
                   link.startup = \"2 ms\"\n",
    },
];

/// On Arm the paper's liboqs emulates Falcon's floating point in integers. That code signs in 4.76 ms
/// on the core behind `host`, and the Pi's profile takes four times a cost there.
const FALCON_SIGNING: &str = "19 ms";

/// OpenSSL writes two tickets, which race the reset with which `s_time` hangs up. How many cross the
/// link is fitted, among none, one and two, on Table III's Dilithium2 rows over Bluetooth.
const TICKETS: usize = 1;

/// A figure of Tables I to III.
#[derive(Deserialize)]
struct Record {
    signature: String,
    key_exchange: String,
    authentication: String,
    link: String,
    handshake_ms: f64,
}

impl Record {
    fn all() -> Vec<Self> {
        published(include_str!("../../data/published/tls-tables1-3-handshake.csv"))
    }

    fn name(&self) -> String {
        format!("{}, {}, {}, {}", self.signature, self.key_exchange, self.authentication, self.link)
    }

    fn table(&self) -> &'static str {
        match (self.authentication.as_str(), self.key_exchange.as_str()) {
            ("mutual", _) => "III",
            (_, "X25519") => "I",
            _ => "II",
        }
    }

    fn is_sphincs(&self) -> bool {
        self.signature.starts_with("SPHINCS+")
    }

    fn is_fitted(&self) -> bool {
        match self.table() {
            "I" => !self.is_sphincs(),
            "III" => self.signature == "Dilithium2" && self.link == "bluetooth",
            _ => false,
        }
    }

    /// After a mutual handshake, a ticket of OpenSSL's holds the client's certificate. The two
    /// overheads are measured on OpenSSL 3.6.5.
    fn ticket_bytes(&self) -> Option<usize> {
        const OF_A_RECORD: usize = 258;
        const OF_A_CERTIFICATE: usize = 233;

        let signature = find_signature(self.algorithms().1).ok()?.0.info();
        let certificate = OF_A_CERTIFICATE + signature.public_key_len + signature.signature_len;
        (self.authentication == "mutual").then_some(TICKETS * (OF_A_RECORD + certificate))
    }

    /// The key exchange and the signature, as they are called today.
    fn algorithms(&self) -> (String, &'static str) {
        let signature = match self.signature.as_str() {
            "RSA" => "rsa-2048-pss",
            "ECDSA" => "ecdsa-p256",
            "Dilithium2" => "ml-dsa-44",
            "Dilithium3" => "ml-dsa-65",
            "Dilithium5" => "ml-dsa-87",
            "Falcon-512" => "falcon-512",
            "Falcon-1024" => "falcon-1024",
            "SPHINCS+ Haraka" => "sphincs-haraka-128f",
            "SPHINCS+ SHA" => "slh-dsa-sha2-128f",
            _ => "slh-dsa-shake-128f",
        };
        (self.key_exchange.replace("Kyber", "ml-kem-").to_lowercase(), signature)
    }

    fn note(&self) -> &'static str {
        match self.signature.as_str() {
            "SPHINCS+ Haraka" => {
                "pqair does not run Haraka: a stand-in has its sizes, and is assumed to cost what \
                 SLH-DSA-SHA2 does"
            }
            _ if self.is_sphincs() => {
                "SLH-DSA, with our host's cost of signing and not the laptop's"
            }
            _ if self.table() == "III" => {
                "with one of OpenSSL's two tickets, a count that is fitted on Dilithium2 over Bluetooth"
            }
            _ => "TLS 1.3 on rustls, with the standardised algorithms",
        }
    }
}

fn scenario(link: Link) -> ScenarioFile {
    let Link { name, settings } = link;
    let mut text = format!(
        "# Tables I to III over {name}: a TCP connection and a TLS 1.3 handshake, with no data.\n\
         protocol = \"tls\"\nseed = {SEED}\nruns = 1\nmeasure = \"transaction\"\n\
         usage.payload = \"0 B\"\ndevice.profile = \"rpi4\"\npeer.profile = \"host\"\n\
         handshake.chain = \"self-signed\"\nlink.connected = true\n{settings}\
         # Assumed: the costs of SLH-DSA-SHA2-128f.\n\
         device.costs.sphincs-haraka-128f.verify = \"3220 us\"\n\
         peer.costs.sphincs-haraka-128f.sign = \"13661 us\"\n\
         # Assumed: four times what liboqs's portable Falcon takes on `host`.\n\
         device.costs.falcon-512.sign = {FALCON_SIGNING:?}\n\
         # A mutual case has one of OpenSSL's tickets: a count fitted on Dilithium2 over Bluetooth.\n"
    );
    for record in Record::all().iter().filter(|record| record.link == name) {
        let (kem, signature) = record.algorithms();
        let _ = write!(
            text,
            "\n[[case]]\nname = {:?}\nkem = {kem:?}\nsignature = {signature:?}\nhandshake.auth = {:?}\n",
            record.name(),
            record.authentication
        );
        if let Some(len) = record.ticket_bytes() {
            let _ = writeln!(text, "handshake.ticket_bytes = \"{len} B\"");
        }
    }
    ScenarioFile { name: format!("tls-{name}.toml"), text }
}

/// Each of the paper's figures, with ours in milliseconds.
type Figures = [(Record, f64)];

fn lines() -> Result<Vec<Line>, Error> {
    let mut rows = Vec::new();
    for link in LINKS {
        rows.extend(scenario(link).run()?.rows);
    }
    let mut figures = Vec::new();
    for record in Record::all() {
        let row = rows.iter().find(|row| row.name == record.name());
        figures.push((record, row.and_then(|row| row.time_mean_ms).unwrap_or(f64::NAN)));
    }
    let tables = figures.iter().map(|(record, ours)| line(record, *ours));
    Ok(tables.chain(summaries(&figures)).chain(claims(&figures)).collect())
}

fn line(record: &Record, ours: f64) -> Line {
    let line = Line::new(record.table(), &record.name(), "handshake_ms")
        .published(record.handshake_ms)
        .ours(ours, Basis::Published)
        .like_for_like()
        .note(record.note());
    if record.is_fitted() { line.fitted() } else { line }
}

/// How far each table's rows without SPHINCS+ are from ours.
fn summaries(figures: &Figures) -> Vec<Line> {
    let summary = |table, link: &str| {
        let is_counted = |it: &Record| it.table() == table && it.link == link && !it.is_sphincs();
        let mut rows = figures.iter().filter(|(record, _)| is_counted(record));
        let errors: Vec<_> =
            rows.clone().map(|(record, ours)| (ours / record.handshake_ms - 1.0).abs()).collect();
        let case = format!("Table {table}, {link}, {} rows without SPHINCS+", errors.len());
        let mean = 100.0 * errors.iter().sum::<f64>() / errors.len() as f64;
        let line =
            Line::new("fit", &case, "mean_absolute_error_percent").ours(mean, Basis::Published);
        if rows.any(|(record, _)| record.is_fitted()) { line.fitted() } else { line }
    };
    ["I", "II", "III"].into_iter().flat_map(|it| LINKS.map(|link| summary(it, link.name))).collect()
}

// What the paper concludes, tested on our figures.

const KYBERS: [&str; 3] = ["Kyber512", "Kyber768", "Kyber1024"];

fn claims(figures: &Figures) -> Vec<Line> {
    let ours = |signature: &str, kem: &str, authentication: &str, link: &str| {
        let name = format!("{signature}, {kem}, {authentication}, {link}");
        figures.iter().find(|(it, _)| it.name() == name).map_or(f64::NAN, |(_, ours)| *ours)
    };
    let least = |keep: &dyn Fn(&Record) -> bool| {
        figures.iter().filter(|(it, _)| keep(it)).map(|(_, ours)| *ours).fold(f64::NAN, f64::min)
    };
    let below = |case: &str, claim: &str, lesser, greater| {
        Line::below(case, claim, lesser, greater).stated()
    };

    let mut lines = Vec::new();
    for link in ["bluetooth", "wifi"] {
        let falcon = |kem| ours("Falcon-512", kem, "server", link);
        let is_in_table_2 = |it: &Record| it.link == link && it.table() == "II";
        let rival = least(&|it| {
            is_in_table_2(it) && !["RSA", "ECDSA", "Falcon-512"].contains(&it.signature.as_str())
        });
        let sphincs = least(&|it| is_in_table_2(it) && it.is_sphincs());
        let [kyber_512, kyber_768, kyber_1024] = KYBERS.map(falcon);
        let largest_lattice = ours("Dilithium5", "Kyber1024", "server", link);
        lines.extend([
            below(link, "Kyber512 is the fastest KEM", kyber_512, kyber_768.min(kyber_1024)),
            below(link, "Falcon-512 is the fastest post-quantum signature", kyber_512, rival),
            below(link, "SPHINCS+ is the slowest", largest_lattice, sphincs),
            below(link, "ECDH is faster than any KEM", falcon("X25519"), kyber_512),
        ]);
    }
    let (on_wifi, mutual) = (
        |it| ours(it, "Kyber512", "server", "wifi"),
        |it, link| ours(it, "Kyber512", "mutual", link),
    );
    lines.extend([
        below(
            "wifi",
            "Dilithium2 and Falcon-512 are faster than RSA",
            on_wifi("Dilithium2").max(on_wifi("Falcon-512")),
            on_wifi("RSA"),
        ),
        below(
            "bluetooth, mutual",
            "Falcon-512 is faster than Dilithium2",
            mutual("Falcon-512", "bluetooth"),
            mutual("Dilithium2", "bluetooth"),
        ),
        below(
            "wifi, mutual",
            "Dilithium2 is faster than Falcon-512",
            mutual("Dilithium2", "wifi"),
            mutual("Falcon-512", "wifi"),
        )
        .note("ours is the ratio; it turns on the Pi's cost of Falcon signing, which is assumed"),
    ]);
    lines
}
