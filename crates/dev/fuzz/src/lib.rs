//! A fuzz target for each of pqair's parsers. `cargo xtask fuzz` runs them under libFuzzer.

pub mod damage;
pub mod handshakes;
mod targets;
pub mod tls;

// The command is no library, so `targets::config` compiles its module a second time.
use targets::config::failure;
use targets::{
    algorithms, central, certificates, chains, coap, config, elf, enrolment, files, flash, gateway,
    hci, mqtt, protected, scenario, text, tls_ends,
};

/// Something to give arbitrary bytes to. It panics if they bring a defect to light.
pub struct Target {
    /// What `cargo xtask fuzz` calls it.
    pub name: &'static str,
    parts: &'static [Part],
}

/// One way into the parsers of a target.
struct Part {
    run: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
}

impl Target {
    /// Takes one input. Its first byte chooses the part that gets the rest.
    pub fn run(&self, input: &[u8]) {
        if let [choice, rest @ ..] = input {
            (self.parts[usize::from(*choice) % self.parts.len()].run)(rest);
        }
    }

    /// Valid inputs, for the fuzzer to start from.
    pub fn seeds(&self) -> Vec<Vec<u8>> {
        let of = |(part, choice): (&Part, u8)| {
            (part.seeds)().into_iter().map(move |seed| [vec![choice], seed].concat())
        };
        self.parts.iter().zip(0..).flat_map(of).collect()
    }
}

const fn target(name: &'static str, parts: &'static [Part]) -> Target {
    Target { name, parts }
}

/// Every target.
pub const TARGETS: &[Target] = &[
    target("classic", &[handshakes::CLASSIC]),
    target("low-energy", &[handshakes::LOW_ENERGY]),
    target("ble-pair", &[handshakes::BLE_PAIR, central::FRAMES, central::ARGUMENTS]),
    target("edhoc", &[handshakes::EDHOC]),
    target("tls", &[tls_ends::CLIENT, tls_ends::TICKET, tls_ends::HELLO]),
    target("coap", &[coap::MESSAGES, protected::ANSWERS]),
    target("certificates", &[certificates::FILES, certificates::ENCRYPTED, chains::CHAINS]),
    target("algorithms", &[algorithms::SIGNATURES, algorithms::KEMS, algorithms::SIGNED_FILES]),
    target("enrolment", &[enrolment::ANSWERS, enrolment::ROLLOVER]),
    target("mqtt", &[mqtt::PACKETS]),
    target("gateway", &[gateway::REQUESTS, gateway::ROWS, gateway::METRICS]),
    target(
        "stored",
        &[
            flash::RECORDS,
            flash::BONDS,
            enrolment::KEYSTORE,
            protected::CONTEXT,
            files::RESUMPTION,
            files::CA_RECORD,
            files::BATCH,
            files::CREDENTIALS,
        ],
    ),
    target("hci", &[hci::CONTROLLER]),
    target("elf", &[elf::PROGRAMS]),
    target("scenario", &[scenario::SCENARIOS, scenario::POWER_TRACES]),
    target("text", &[text::TYPED, text::TOKEN_URIS, config::FILE, config::STORE_URL]),
];
