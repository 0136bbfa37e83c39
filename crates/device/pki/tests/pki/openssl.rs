//! Chains, keys and requests, both ways, against OpenSSL 3.5 or later.

use std::fs;

use pqair_crypto::signature::SignatureId::{self, *};
use pqair_pki::host::{Bundle, CertificateBuf, HostError, KemAlgorithm, KemKey, Template};
use pqair_pki::{Clock, Error, Host, Purpose, UnixTime};
use pqair_testkit::{output_of, tool_in};
use tempfile::TempDir;

use crate::support::*;

/// Each algorithm that both have, with what `genpkey` calls it.
const SHARED: [(SignatureId, &str); 11] = [
    (MlDsa44, "ML-DSA-44"),
    (MlDsa65, "ML-DSA-65"),
    (MlDsa87, "ML-DSA-87"),
    (SlhDsaSha2_128f, "SLH-DSA-SHA2-128f"),
    (SlhDsaShake128f, "SLH-DSA-SHAKE-128f"),
    (SlhDsaSha2_128s, "SLH-DSA-SHA2-128s"),
    (SlhDsaShake128s, "SLH-DSA-SHAKE-128s"),
    (EcdsaP256, "EC -pkeyopt ec_paramgen_curve:P-256"),
    (Ed25519, "ED25519"),
    (Rsa2048, "RSA"),
    (Rsa2048Pss, "RSA-PSS"),
];

pub const CA: &str =
    "-addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign";
pub const LEAF: &str = "-addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth \
    -addext subjectAltName=DNS:gateway.example,IP:::1";

/// OpenSSL, in an empty directory.
pub struct OpenSsl(pub TempDir);

impl OpenSsl {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn run(&self, arguments: &str) -> String {
        output_of(&mut tool_in(&self.0, "openssl", arguments))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn load(&self, name: &str) -> Result<Bundle, HostError> {
        Bundle::parse(&fs::read(self.0.path().join(name)).unwrap())
    }

    /// Makes `NAME.key` and `NAME.pem`, which is its own issuer if `issuer` is `name`.
    pub fn certify(
        &self,
        name: &str,
        algorithm: &str,
        issuer: &str,
        options: &str,
    ) -> CertificateBuf {
        self.run(&format!("genpkey -algorithm {algorithm} -out {name}.key"));
        let by = format!("-CA {issuer}.pem -CAkey {issuer}.key");
        let by = if issuer == name { "" } else { &by };
        let files = format!("-key {name}.key -out {name}.pem");
        self.run(&format!("req -x509 -new -subj /CN={name} {files} {by} {options}"));
        self.load(&format!("{name}.pem")).unwrap().certificates().unwrap()[0].clone()
    }
}

fn verify_now(anchor: &CertificateBuf, chain: &[CertificateBuf]) -> Result<usize, (String, Error)> {
    let (anchors, clock) = (std::slice::from_ref(anchor), Clock::Now(UnixTime::now()));
    verify_with(
        |p| p.for_purpose(Purpose::Server).for_host(Host::parse("::1")).allow_classical(),
        clock,
        anchors,
        chain,
    )
}

/// Each algorithm as a root, with the next as an intermediate and itself again as the leaf.
fn mixes() -> impl Iterator<Item = [(SignatureId, &'static str); 2]> {
    (0..SHARED.len()).map(|index| [SHARED[index], SHARED[[0, 7, 3, 9, 8, 10][index % 6]]])
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn openssl_verifies_our_chains_and_reads_our_keys() {
    let openssl = OpenSsl::new();
    for [(id, _), (middle_id, _)] in mixes() {
        let top = root(&ca("C=DE, O=Müller, CN=root"), id);
        let middle = child(&top, &ca("middle").with_path_len(0), middle_id);
        let leaf = child(&middle, &server(), id);
        for (name, identity) in [("root.pem", &top), ("middle.pem", &middle), ("leaf.pem", &leaf)] {
            openssl.write(name, own(identity).to_pem());
        }
        let verdict = openssl.run(&format!(
            "verify -x509_strict -check_ss_sig -purpose sslserver -verify_hostname {HOST} \
             -attime {} -no-CApath -no-CAstore -CAfile root.pem -untrusted middle.pem leaf.pem",
            NOW.as_secs()
        ));
        assert_eq!(verdict.trim(), "leaf.pem: OK", "{id:?}");

        openssl.write("leaf.key", leaf.key().to_pem());
        assert!(openssl.run("pkey -in leaf.key -check -noout").contains("Key is valid"), "{id:?}");
        let public_key = openssl.run("pkey -in leaf.key -pubout");
        assert_eq!(public_key, openssl.run("x509 -in leaf.pem -pubkey -noout"), "{id:?}");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn we_verify_openssls_chains_and_read_its_keys() {
    let openssl = OpenSsl::new();
    for [(id, algorithm), (_, middle_algorithm)] in mixes() {
        let top = openssl.certify("root", algorithm, "root", CA);
        let middle = openssl.certify("middle", middle_algorithm, "root", CA);
        let leaf = openssl.certify("leaf", algorithm, "middle", LEAF);
        assert_eq!(verify_now(&top, &[leaf.clone(), middle]), Ok(3), "{id:?}");

        openssl.run("pkey -in leaf.key -outform DER -out leaf.der");
        for file in ["leaf.key", "leaf.der"] {
            let key = openssl.load(file).unwrap().private_key().unwrap();
            assert!(key.algorithm().id() == id && key.matches(leaf.view().public_key()), "{id:?}");
        }
    }
    let top = openssl.certify("root", "RSA", "root", CA);
    let pss = format!("{LEAF} -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest");
    assert_eq!(verify_now(&top, &[openssl.certify("leaf", "ED25519", "root", &pss)]), Ok(2));
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn we_read_every_form_of_its_keys() {
    let openssl = OpenSsl::new();
    let ml_dsa = ["seed-only", "priv-only", "seed-priv", "bare-seed", "bare-priv", "oqskeypair"]
        .map(|form| format!("pkey -provparam ml-dsa.output_formats={form}"));
    let ec = ["pkey -traditional", "ec -no_public", "ec -conv_form compressed", "pkey -text"];
    let forms =
        (SHARED[..3].iter().flat_map(|&(_, set)| ml_dsa.iter().map(move |f| (set, &f[..]))))
            .chain(ec.map(|form| (SHARED[7].1, form)))
            .chain([("RSA", "pkey -traditional"), ("RSA -pkeyopt rsa_keygen_pubexp:3", "pkey")]);
    for (algorithm, form) in forms {
        openssl.run(&format!("genpkey -algorithm {algorithm} -out key"));
        openssl.run(&format!("{form} -in key -out converted"));
        openssl.run("pkey -in converted -pubout -out public");
        let key = openssl.load("converted").unwrap().private_key();
        let key = key.unwrap_or_else(|error| panic!("{algorithm}, {form}: {error}"));
        assert!(key.matches(openssl.load("public").unwrap().public_key().unwrap()), "{form}");
        let refusal = key.sign(b"", &mut pqair_pki::host::SystemRandom).err();
        let names_exponent = refusal.map(|error| error.to_string().contains("exponent"));
        assert_eq!(names_exponent, algorithm.contains("pubexp").then_some(true));
    }
    openssl.run("ecparam -name prime256v1 -genkey -out after-parameters");
    openssl.load("after-parameters").unwrap().private_key().unwrap();
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn what_we_cannot_use_is_named() {
    let openssl = OpenSsl::new();
    for (algorithm, options, expected) in [
        ("ED448", "", "OID 1.3.101.113"),
        ("EC -pkeyopt ec_paramgen_curve:P-384", "", "OID 1.3.132.0.34"),
        ("RSA -pkeyopt rsa_keygen_bits:1024", "", "1024 bits"),
        ("RSA", "-sha384", "OID 1.2.840.113549.1.1.12"),
    ] {
        let top = openssl.certify("root", algorithm, "root", CA);
        let leaf = openssl.certify("leaf", "ED25519", "root", &format!("{LEAF} {options}"));
        let (_, cause) = verify_now(&top, &[leaf]).unwrap_err();
        assert!(cause.to_string().contains(expected), "{cause}");
    }
    for (command, expected) in [
        ("pkey -in root.key -aes128 -passout pass:secret -traditional", "encrypted"),
        ("pkcs12 -export -in root.pem -inkey root.key -passout pass:secret", "PKCS #12"),
        ("crl2pkcs7 -nocrl -certfile root.pem", "PKCS #7"),
    ] {
        openssl.run(&format!("{command} -out packed"));
        assert!(openssl.load("packed").err().unwrap().to_string().contains(expected), "{command}");
    }
    let top = openssl.certify("root", "ML-DSA-44", "root", CA);
    let middle = openssl.certify("middle", "ML-DSA-44", "root", LEAF);
    let leaf = openssl.certify("leaf", "ML-DSA-44", "middle", LEAF);
    assert_eq!(verify_now(&top, &[leaf, middle]), Err(("middle".into(), Error::NotACa)));
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn we_issue_from_its_requests_but_make_none_a_ca() {
    let openssl = OpenSsl::new();
    let top = root(&ca("root"), MlDsa65);
    openssl.write("root.pem", own(&top).to_pem());
    for (_, algorithm) in [0, 3, 7, 8, 9, 10].map(|index| SHARED[index]) {
        openssl.run(&format!("genpkey -algorithm {algorithm} -out key"));
        let names = format!("-subj /O=Acme/CN=lock -addext subjectAltName=DNS:{HOST}");
        openssl.run(&format!("req -new -key key {names} {CA} -outform DER -out request"));
        let bundle = openssl.load("request").unwrap();
        let request = bundle.request().unwrap();
        let template = Template::leaf(&[Purpose::Client], ALWAYS).with_names_of(&request).unwrap();
        let issued = top.issue(&template, request.public_key(), &mut random()).unwrap();
        assert!(!issued.view().is_ca());
        assert_eq!(issued.view().subject().to_string(), "O=Acme, CN=lock");
        openssl.write("issued.pem", issued.to_pem());
        openssl.run(&format!(
            "verify -x509_strict -purpose sslclient -verify_hostname {HOST} -no_check_time \
             -CAfile root.pem issued.pem"
        ));

        let der = fs::read(openssl.0.path().join("request")).unwrap();
        let forged = Bundle::parse(&replaced(&der, b"Acme", b"Evil")).unwrap();
        assert!(forged.request().unwrap_err().to_string().contains("signature is invalid"));
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn ml_kem_keys_and_certificates_go_both_ways() {
    let (openssl, root) = (OpenSsl::new(), root(&ca("root"), MlDsa44));
    openssl.write("ca.pem", own(&root).to_pem());
    openssl.write("ca.key", &*root.key().to_pem());
    for algorithm in KemAlgorithm::all() {
        let key = KemKey::generate(algorithm, &mut random()).unwrap();
        openssl.write("ours.key", &*key.to_pem());
        openssl.write(
            "ours.pem",
            root.issue(&server(), key.public_key(), &mut random()).unwrap().to_pem(),
        );
        openssl
            .run(&format!("verify -x509_strict -attime {} -CAfile ca.pem ours.pem", NOW.as_secs()));
        assert!(
            openssl.run("x509 -in ours.pem -noout -ext keyUsage").ends_with(" Key Encipherment\n")
        );
        assert_eq!(
            openssl.run("pkey -in ours.key -pubout"),
            openssl.run("x509 -in ours.pem -noout -pubkey")
        );

        for form in ["seed-priv", "seed-only", "priv-only", "bare-seed", "bare-priv"] {
            openssl.run(&format!(
                "pkey -in ours.key -provparam ml-kem.output_formats={form} -out theirs.key"
            ));
            let theirs = openssl.load("theirs.key").unwrap().any_key().unwrap();
            assert_eq!(theirs.expose_secret(), key.expose_secret(), "{form}");
            openssl.write("again.key", &*theirs.to_pem());
            openssl.run("pkey -in again.key -check -noout");
        }

        openssl.run("pkey -in ours.key -pubout -out public.pem");
        for (usage, outcome) in
            [("keyEncipherment", Ok(2)), ("keyAgreement", Err(Error::MayNotEncipher))]
        {
            openssl.write("extensions", format!("keyUsage=critical,{usage}"));
            openssl.run("x509 -new -subj /CN=kem -force_pubkey public.pem -CA ca.pem -CAkey ca.key -extfile extensions -out theirs.pem");
            let chain = openssl.load("theirs.pem").unwrap().certificates().unwrap().to_vec();
            let verified = verify_with(
                |policy| policy.for_purpose(Purpose::Server).for_key_agreement(),
                Clock::Ignored,
                root.chain(),
                &chain,
            );
            assert_eq!(verified.map_err(|(_, cause)| cause), outcome);
            assert_eq!(verify(root.chain(), &chain).unwrap_err().1, Error::CannotSign);
        }
    }
}
