//! Certificates and revocation lists as OpenSSL makes them.

use std::net::TcpListener;

use pqair_testkit::output_of;

use super::support::{Broker, DEVICE, Gateway, Process, SERVER, as_device, revoke, workdir};
use crate::support::{Workdir, assert_mentions};

/// Makes `NAME.pem` and `NAME.key`.
fn certify(dir: &Workdir, name: &str, key: &str, rest: &str) {
    let files = format!("-keyout {name}.key -out {name}.pem");
    output_of(&mut dir.tool("openssl", &format!("req -x509 -noenc -newkey {key} {files} {rest}")));
}

const LEAF: &str = "-addext basicConstraints=CA:FALSE";
const P256: &str = "ec -pkeyopt ec_paramgen_curve:P-256";
const P384: &str = "ec -pkeyopt ec_paramgen_curve:P-384";
const P521: &str = "ec -pkeyopt ec_paramgen_curve:P-521";

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_server_with_a_public_cas_algorithms_and_alpn_is_reached() {
    let pss = "-sha384 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest";
    for ([root, middle, leaf], digest, shown, schemes) in [
        (["rsa:4096", "rsa:3072", "rsa:3072"], "-sha384", "rsa-3072", ""),
        (["rsa:2048", P384, "rsa:4096"], "-sha512", "rsa-4096", "-sigalgs rsa_pss_rsae_sha512"),
        ([P384, P256, P384], "-sha384", "ecdsa-p384", ""),
        ([P521, P384, P521], "-sha512", "ecdsa-p521", ""),
        ([P256, P384, P256], "-sha512", "ecdsa-p256", ""),
        (["rsa:3072", "rsa:2048", "rsa:2048"], pss, "rsa-2048-pss", "-sigalgs rsa_pss_rsae_sha384"),
    ] {
        let dir = Workdir::new();
        certify(&dir, "root", root, &format!("-subj /CN=root {digest}"));
        certify(
            &dir,
            "middle",
            middle,
            &format!("-subj /CN=middle -CA root.pem -CAkey root.key {digest}"),
        );
        let names = "-subj /CN=leaf -addext subjectAltName=IP:127.0.0.1";
        certify(
            &dir,
            "leaf",
            leaf,
            &format!("{names} {LEAF} -CA middle.pem -CAkey middle.key {digest}"),
        );
        dir.run("pki verify leaf.pem --chain middle.pem --ca root.pem");
        dir.run("pki verify root.pem --ca root.pem");
        output_of(&mut dir.tool("openssl", "x509 -in leaf.pem -badsig -out forged.pem"));
        let forged = dir.failure("pki verify forged.pem --chain middle.pem --ca root.pem");
        assert_mentions(forged, &["signature is invalid"]);

        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let files = "-cert leaf.pem -key leaf.key -cert_chain middle.pem";
        let line =
            format!("s_server -accept {address} {files} -rev -alpn x-amzn-mqtt-ca {schemes}");
        let mut server = Process::start(dir.tool("openssl", &line));
        server.expect("ACCEPT");
        let connect = format!("connect tls://{address} --ca root.pem --wait 60 --alpn");
        let (printed, _) = dir.run(&format!("{connect} h2 --alpn x-amzn-mqtt-ca"));
        assert_mentions(
            printed,
            &[&format!("auth      {shown} (server)"), "alpn      x-amzn-mqtt-ca"],
        );
        assert_mentions(dir.failure(&format!("{connect} h2")), &["--alpn"]);

        // The same for the gateway's own connection, which only gets as far as ALPN.
        dir.run("pki init k");
        let broker = format!(
            "--broker mqtts://{address} --broker-ca root.pem --broker-alpn h2 --max-commands 0"
        );
        let mut gateway = Gateway::start(&dir, &format!("{SERVER} {broker}"));
        dir.failure(&gateway.connects(DEVICE)[0]);
        gateway.process.expect("none of our ALPN names");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn openssls_lists_revoke_here_and_ours_revoke_there() {
    let settings = "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=default\ndefault_crl_days=1\n\
        [v2]\nauthorityKeyIdentifier=keyid\nissuingDistributionPoint=critical,@point\n\
        [point]\nfullname=URI:http://ca.example/list\n";
    let dir = workdir("").with_file("ca.cnf", settings);
    let ca = "ca -config ca.cnf -cert k/ca.pem -keyfile k/ca.key";
    for (reason, extensions) in [("", ""), ("-crl_reason keyCompromise", "-crlexts v2")] {
        std::fs::write(dir.path("index"), "").unwrap();
        output_of(&mut dir.tool("openssl", &format!("{ca} -revoke k/client.pem {reason}")));
        output_of(&mut dir.tool("openssl", &format!("{ca} -gencrl {extensions} -out list.pem")));
        output_of(&mut dir.tool("openssl", "crl -in list.pem -outform der -out list.der"));
        for list in ["list.pem", "list.der"] {
            let verify = |name| format!("pki verify k/{name}.pem --ca k/ca.pem --crl {list}");
            assert_mentions(dir.failure(&verify("client")), &["revoked"]);
            assert_eq!(dir.run(&verify("server")).1, "");
        }
    }
    revoke(&dir, "ca", &["client"], "ours.pem");
    let verify = "verify -no_check_time -crl_check -CRLfile ours.pem -CAfile k/ca.pem";
    output_of(&mut dir.tool("openssl", &format!("{verify} k/server.pem")));
    let refused = dir.tool("openssl", &format!("{verify} k/client.pem")).output().unwrap();
    assert_mentions(String::from_utf8_lossy(&refused.stderr), &["certificate revoked"]);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn devices_that_differ_only_in_their_uris_have_their_own_topics() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let mut gateway = Gateway::before(&dir, &broker, "");
    for name in ["a", "b"] {
        let names = format!("-subj /O=Works -addext subjectAltName=URI:urn:dev:{name}");
        certify(
            &dir,
            &format!("k/{name}"),
            "ML-DSA-44",
            &format!("{names} {LEAF} -CA k/ca.pem -CAkey k/ca.key"),
        );
        dir.run(&format!("connect tls://{} {}", gateway.tls, as_device(name)));
        let home = gateway.process.expect("confined to ");
        assert_eq!(home, format!("devices/O=Works,uri=urn%3Adev%3A{name}/"));
    }
}
