//! One device, one identity, whoever issued its certificate.

use std::fs;

use pqair_host::tls::Stream;
use pqair_tls::Credentials;
use pqair_tls::mqtt::{Reason, Version};

use super::support::{
    Broker, End, Gateway, PATIENCE, Process, SERVER, as_device, beside, identity, issue, revoke,
    workdir,
};
use crate::support::{Workdir, assert_mentions};

/// A gateway, and the test as its broker.
struct Site {
    broker: Broker,
    publisher: Option<End>,
}

impl Site {
    fn new() -> Self {
        Self { broker: Broker::bind(), publisher: None }
    }

    /// The identity under which a device's message reaches the broker.
    fn identity(&mut self, dir: &Workdir, url: &str, flags: &str) -> String {
        let (line, mut topic) = (format!("connect {url}/t {flags} --data x"), String::new());
        let take = || {
            let mut relayed = None;
            let slot = if url.starts_with("coap") { &mut self.publisher } else { &mut relayed };
            let upstream = slot.get_or_insert_with(|| self.broker.welcome(Version::V5));
            let publish = upstream.publication();
            topic = publish.message.topic.to_owned();
            let answer = publish.answer(Reason::SUCCESS).unwrap();
            upstream.send(&answer);
            relayed.map(|mut it| it.verdict());
        };
        beside(|| dir.run(&line), take);
        topic.strip_prefix("devices/").and_then(|it| it.strip_suffix("/t")).unwrap().to_owned()
    }

    /// The same at both listeners, which must agree.
    fn identity_at(&mut self, dir: &Workdir, gateway: &Gateway, device: &str) -> String {
        let urls = [format!("coap://{}", gateway.coap), format!("mqtts://{}", gateway.tls)];
        let [first, second] = urls.map(|url| self.identity(dir, &url, &as_device(device)));
        assert_eq!(first, second);
        first
    }
}

/// `k/ours.pem` from the first CA and `k/theirs.pem` from `other/ca.pem`, both `CN=lock-7`.
fn two_cas(key: &str) -> Workdir {
    let dir = workdir(&format!("--server {key}"));
    dir.run("pki init other");
    for (ca, name) in [("k", "ours"), ("other", "theirs")] {
        dir.run(&format!(
            "pki issue --ca {ca}/ca.pem --algorithm {key} --subject lock-7 -o k/{name}.pem"
        ));
    }
    dir
}

fn pin(dir: &Workdir, names: &[&str]) {
    fs::create_dir_all(dir.path("pins")).unwrap();
    for name in names {
        fs::copy(dir.path(&format!("k/{name}.pem")), dir.path(&format!("pins/{name}.pem")))
            .unwrap();
    }
}

#[test]
fn a_further_domain_has_its_own_names_and_renames_no_device_of_the_first() {
    let dir = two_cas("ml-dsa-44");
    pin(&dir, &["ours", "theirs"]);
    for pins in ["", "--peers pins"] {
        let mut site = Site::new();
        let gateway =
            Gateway::before(&dir, &site.broker, &format!("--ca acme=other/ca.pem {pins}"));
        assert_eq!(site.identity_at(&dir, &gateway, "ours"), "lock-7");
        assert_eq!(site.identity_at(&dir, &gateway, "theirs"), "acme@lock-7");
    }
}

#[test]
fn a_device_keeps_its_domain_by_kem_and_when_it_resumes() {
    let (dir, mut site) = (two_cas("ml-kem-512"), Site::new());
    let flags = format!(
        "{SERVER} --ca acme=other/ca.pem --broker mqtt://{} --max-commands 0",
        site.broker.address()
    );
    let mut gateway = Process::start(
        dir.command(&format!("gateway --coap 127.0.0.1:0 --stop-after 300 {flags}")),
    );
    let url = gateway.expect("listening on ");
    for (device, identity) in [("theirs", "acme@lock-7"), ("ours", "lock-7")].repeat(2) {
        let flags = format!("{} --resume {device}.json", as_device(device));
        assert_eq!(site.identity(&dir, &url, &flags), identity);
    }
}

#[test]
fn a_device_cannot_choose_its_domain_by_the_certificates_that_it_sends() {
    let (dir, broker) = (two_cas("ml-dsa-44"), Broker::bind());
    let mut gateway = Gateway::before(&dir, &broker, "--ca acme=other/ca.pem");
    let (theirs, ours) = (identity(&dir, "theirs"), identity(&dir, "ours"));
    let (chain, key) = ([&theirs, &ours].map(|it| it.chain()[0].der().to_vec()), theirs.key());
    let own = Credentials::new(chain, key.algorithm().signer, key.expose_secret().to_vec());
    let remote = gateway.remote_as(&dir, own.unwrap());
    for resumed in ["", ", resumed"] {
        let mut stream = Stream::open(&remote, PATIENCE).unwrap();
        stream.finish(&mut Vec::new()).unwrap();
        let logged = gateway.process.expect("acme@CN=lock-7: connected");
        assert!(
            logged.ends_with(&format!("768{resumed}, confined to devices/acme@lock-7/")),
            "{logged}"
        );
    }
}

#[test]
fn several_roots_need_a_name_each_or_one_domain() {
    let (dir, mut site) = (two_cas("ml-dsa-44"), Site::new());
    let text = |name| fs::read_to_string(dir.path(name)).unwrap();
    let roots = text("k/ca.pem") + &text("other/ca.pem");
    let dir = dir.with_file("roots.pem", roots);
    let start = "gateway --tls 127.0.0.1:0 --stop-after 1 --cert k/server.pem --key k/server.key";
    for (flags, parts) in [
        ("--ca roots.pem", &["roots.pem", "several roots", "NAME=FILE", "--one-domain"][..]),
        ("--ca k/ca.pem --ca other/ca.pem", &["NAME=FILE"]),
        ("--ca k/ca.pem --ca acme=roots.pem", &["roots.pem", "two trust domains"]),
        ("--ca k/ca.pem --ca a/b=other/ca.pem", &["name is 1 to 32"]),
    ] {
        assert_mentions(dir.refusal(&format!("{start} {flags}")), parts);
    }
    let broker = site.broker.address();
    let flags = SERVER.replace(
        "k/ca.pem",
        &format!("roots.pem --one-domain --broker mqtt://{broker} --max-commands 0"),
    );
    let gateway = Gateway::start(&dir, &flags);
    for device in ["ours", "theirs"] {
        assert_eq!(site.identity_at(&dir, &gateway, device), "lock-7");
    }
}

#[test]
fn certificates_with_one_subject_and_no_common_name_are_told_apart() {
    let (dir, mut site) = (workdir(""), Site::new());
    let gateway = Gateway::before(&dir, &site.broker, "");
    let mut identity = |name, subject, flags| {
        issue(&dir, name, subject, flags);
        site.identity_at(&dir, &gateway, name)
    };
    assert_eq!(identity("a", "O=Works", "--name a.example"), "O=Works,dns=a.example");
    assert_eq!(identity("b", "O=Works", "--name b.example"), "O=Works,dns=b.example");
    assert_ne!(identity("c", "O=Works", ""), identity("d", "O=Works", ""));
    assert_eq!(identity("e", "O=Works, serialNumber=7", ""), "O=Works,serialNumber=7");
    assert_eq!(identity("f", "O=Works, CN=f", "--name f.example"), "O=Works,CN=f");
}

#[test]
fn a_pin_shares_its_identity_with_no_other_issuers_device() {
    let dir = two_cas("ml-dsa-44");
    pin(&dir, &["theirs"]);
    let mut gateway = Gateway::start(&dir, &format!("{SERVER} --peers pins"));
    for (pinned, other) in
        gateway.connects(&as_device("theirs")).into_iter().zip(gateway.connects(&as_device("ours")))
    {
        dir.run(&pinned);
        dir.failure(&other);
        let logged = gateway.process.expect("failed: ");
        assert_mentions(logged, &["CN=lock-7", "pinned", "--one-domain"]);
    }
    let sharing = Gateway::start(&dir, &format!("{SERVER} --peers pins --one-domain"));
    sharing.connects(&as_device("ours")).iter().for_each(|line| drop(dir.run(line)));

    pin(&dir, &["ours"]);
    let gateway = Gateway::start(&dir, "--cert k/server.pem --key k/server.key --peers pins");
    assert_mentions(&gateway.process.log, &["theirs.pem", "--one-domain", "is not trusted"]);
    gateway.connects(&as_device("ours")).iter().for_each(|line| drop(dir.run(line)));
}

#[test]
fn no_intermediate_blurs_two_domains() {
    let dir = two_cas("ml-dsa-44");
    dir.run("pki issue --ca other/ca.pem --algorithm ml-dsa-44 --subject sub --is-ca -o k/sub.pem");
    dir.run("pki issue --ca k/sub.pem --algorithm ml-dsa-44 --subject lock-7 -o k/below.pem");
    revoke(&dir, "sub", &[], "sub.crl");
    let start = "gateway --tls 127.0.0.1:0 --stop-after 1 --cert k/server.pem --key k/server.key";
    for (flags, part) in [
        ("--ca other/ca.pem --ca acme=k/sub.pem", "issued by a CA of another trust domain"),
        ("--ca k/ca.pem --ca acme=other/ca.pem --crl sub.crl", "add that CA"),
    ] {
        assert_mentions(dir.refusal(&format!("{start} {flags}")), &[part]);
    }

    let leaf = identity(&dir, "below").chain()[0].to_pem();
    pin(&dir, &[]);
    let (dir, mut site) = (dir.with_file("pins/leaf.pem", leaf), Site::new());
    let gateway = Gateway::before(&dir, &site.broker, "--ca acme=other/ca.pem --peers pins");
    assert_mentions(&gateway.process.log, &["leaf.pem", "add the certificates of its CAs"]);
    assert_eq!(site.identity_at(&dir, &gateway, "below"), "acme@lock-7");
    assert_eq!(site.identity_at(&dir, &gateway, "ours"), "lock-7");
}

#[test]
fn a_damaged_pin_keeps_no_other_device_out() {
    let dir = workdir("");
    pin(&dir, &["client"]);
    let dir = dir.with_file("pins/broken.pem", "-----BEGIN CERTIFICATE-----\nMIIB");
    let gateway = Gateway::start(&dir, "--cert k/server.pem --key k/server.key --peers pins");
    assert_mentions(&gateway.process.log, &["broken.pem", "that device is not trusted"]);
    gateway.connects(&as_device("client")).iter().for_each(|line| drop(dir.run(line)));
}
