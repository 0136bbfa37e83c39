//! Other people's PKIs. Each chain gets OpenSSL's verdict and a host's, which must agree.

use pqair_crypto::signature::SignatureId::*;
use pqair_pki::host::{self, CertificateBuf, Identity, TrustStore};
use pqair_pki::{Certificate, ChainCheck, Clock, Error, Host, Policy, UnixTime};
use pqair_testkit::tool_in;

use crate::openssl::{CA, OpenSsl};
use crate::support::*;

const PLAIN: &str = "-addext basicConstraints=CA:FALSE";

fn on_a_host(anchors: &[CertificateBuf], chain: &[CertificateBuf]) -> Result<(), Error> {
    let (store, chain) = (TrustStore::from(anchors.to_vec()).allow_classical(), views(chain));
    store.with_policy(None, Clock::Now(UnixTime::now()), |policy, scratch| {
        Ok(policy.verify(&chain[0], &chain[1..], scratch).map(drop)?)
    })
}

impl OpenSsl {
    /// What `openssl verify` prints, and its complaints.
    fn verify(&self, arguments: &str) -> [String; 2] {
        let line = format!("verify -no-CApath -no-CAstore -CAfile root.pem {arguments}");
        let run = tool_in(&self.0, "openssl", &line).output().unwrap();
        [run.stdout, run.stderr].map(|it| String::from_utf8_lossy(&it).into())
    }

    fn accepts(&self, arguments: &str) -> bool {
        self.verify(arguments)[0].ends_with(": OK\n")
    }

    fn certificate(&self, name: &str) -> CertificateBuf {
        self.load(name).unwrap().certificates().unwrap()[0].clone()
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn name_constraints_allow_what_openssl_allows() {
    let openssl = OpenSsl::new();
    openssl.write(
        "config",
        "[req]\nx509_extensions=ca\n[ca]\nnameConstraints=critical,@names\n[acme]\nO=Acme\n[names]\n\
         permitted;DNS.0=acme.example\npermitted;DNS.1=.lab.example\nexcluded;DNS=hr.acme.example\n\
         permitted;IP=10.1.0.0/255.255.0.0\npermitted;email.0=acme.example\n\
         permitted;email.1=boss@other.example\npermitted;URI=.acme.example\npermitted;dirName=acme\n",
    );
    let root = openssl.certify("root", "ED25519", "root", &format!("{CA} -config config"));
    let middle =
        openssl.certify("middle", "ED25519", "root", &format!("{CA} -subj /O=Acme/CN=middle"));
    for (subject, name, is_allowed) in [
        ("/O=Acme/CN=x", "DNS:acme.example", true),
        ("/O=ACME/CN=x", "DNS:GW.Acme.example", true),
        ("/O=Acme/CN=x", "DNS:*.acme.example", true),
        ("/O=Acme/CN=x", "DNS:a.lab.example,IP:10.1.2.3", true),
        ("/O=Acme/CN=x", "DNS:lab.example", false),
        ("/O=Acme/CN=x", "DNS:notacme.example", false),
        ("/O=Acme/CN=x", "DNS:a.acme.example,DNS:b.example", false),
        ("/O=Acme/CN=x", "DNS:a.hr.acme.example", false),
        ("/O=Acme/CN=x", "IP:10.2.0.1", false),
        ("/O=Acme/CN=x", "IP:::1", false),
        ("/O=Acme/CN=x", "email:a@acme.example,email:boss@other.example", true),
        ("/O=Acme/CN=x", "email:a@sub.acme.example", false),
        ("/O=Acme/CN=x", "email:a@other.example", false),
        ("/O=Acme/CN=x", "URI:https://a.acme.example:8/b", true),
        ("/O=Acme/CN=x", "URI:https://b.example/.acme.example", false),
        ("/O=Acme/CN=x", "URI:urn:acme.example", false),
        ("/O=Acme/CN=x", "otherName:1.3.6.1.4.1.311.20.2.3;UTF8:a@b", true),
        ("/O=Acme/CN=b.example", "IP:10.1.0.1", false),
        ("/O=Acme/CN=b.example", "DNS:acme.example", true),
        ("/O=Acme/emailAddress=a@b.example", "DNS:acme.example", false),
        ("/O=Other/CN=x", "DNS:acme.example", false),
        ("/CN=x/O=Acme", "DNS:acme.example", false),
    ] {
        let options = format!("{PLAIN} -subj {subject} -addext subjectAltName={name}");
        let chain = [openssl.certify("leaf", "ED25519", "middle", &options), middle.clone()];
        let theirs = openssl.accepts("-untrusted middle.pem leaf.pem");
        assert_eq!(theirs, is_allowed, "OpenSSL on {subject} {name}");
        let expected = if is_allowed { Ok(()) } else { Err(Error::NameNotAllowed) };
        // Trusting the intermediate too spares it nothing.
        for anchors in [&[root.clone()][..], &[middle.clone(), root.clone()]] {
            assert_eq!(on_a_host(anchors, &chain), expected, "{subject} {name}");
        }
    }

    let options = format!("{PLAIN} -subj /O=Acme/CN=x -addext subjectAltName=DNS:*.acme.example");
    let leaf = openssl.certify("leaf", "ED25519", "middle", &options);
    let (anchors, leaf, middle) = ([root.view()], leaf.view(), middle.view());
    let device = Policy::new(&anchors, host::verifiers(), Clock::Ignored);
    let both_ways = |policy: Policy<'_>| {
        let mut check = ChainCheck::new(&policy, &leaf, &mut []).unwrap();
        check.add(&policy, &leaf, &middle, &mut []);
        [check.finish().err(), policy.verify(&leaf, &[middle], &mut []).err().map(Into::into)]
    };
    let for_host = |name| device.with_name_constraints().for_host(Host::Name(name));
    assert_eq!(both_ways(for_host("gw.acme.example")), [None; 2]);
    assert_eq!(both_ways(for_host("hr.acme.example")), [Some(Error::NameNotAllowed); 2]);
    assert!(
        both_ways(device).iter().all(|it| it.unwrap().to_string().contains("name constraints"))
    );
    assert!(matches!(both_ways(device.with_name_constraints()), [Some(_), None]));

    let old = Identity::new(&[root], openssl.load("root.key").unwrap().private_key().unwrap());
    let validity = START..=UnixTime::NEVER;
    let (new, _) = old.unwrap().successor(key(MlDsa44), validity, &mut random()).unwrap();
    let refusal = new.issue(&server(), key(MlDsa44).public_key(), &mut random()).unwrap_err();
    assert!(refusal.to_string().contains("name constraints"), "{refusal}");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn ordinary_company_chains_verify() {
    let openssl = OpenSsl::new();
    let agree = |case: &str| {
        assert!(openssl.accepts("leaf.pem"), "OpenSSL on {case}");
        let [root, leaf] = ["root.pem", "leaf.pem"].map(|it| [openssl.certificate(it)]);
        assert_eq!(on_a_host(&root, &leaf), Ok(()), "{case}");
    };
    let extended = format!(
        "{CA} -addext certificatePolicies=critical,1.2.3.4 -addext inhibitAnyPolicy=critical,1 \
         -addext policyConstraints=critical,inhibitPolicyMapping:0 \
         -addext policyMappings=critical,1.2.3.4:1.2.3.5"
    );
    for (algorithm, of_root, of_leaf) in [
        (
            "ED25519",
            &extended[..],
            "-addext crlDistributionPoints=critical,URI:http://a.example/crl",
        ),
        ("ED25519", CA, "-subj / -addext subjectAltName=critical,DNS:a.example -set_serial -5"),
        ("ED25519", CA, "-addext authorityKeyIdentifier=issuer:always -not_before 19650101000000Z"),
        ("ED25519", "-config /dev/null -x509v1", "-config /dev/null"),
        ("ED25519", "-config /dev/null -addext keyUsage=keyCertSign", "-config /dev/null"),
        ("RSA", CA, "-sha384 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:max"),
        ("RSA", CA, "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:20"),
        ("EC -pkeyopt ec_paramgen_curve:P-384", CA, "-sha512"),
        ("EC -pkeyopt ec_paramgen_curve:P-521", CA, "-sha256"),
        ("EC -pkeyopt ec_paramgen_curve:P-521", CA, "-sha512"),
    ] {
        openssl.certify("root", algorithm, "root", of_root);
        openssl.certify("leaf", "ED25519", "root", &format!("{PLAIN} {of_leaf}"));
        agree(&format!("{of_root} {of_leaf}"));
    }
    openssl.write("config", "[req]\nstring_mask=default\n");
    openssl.run(&format!(
        "req -x509 -new -key root.key -config config -subj /CN=ROOT {CA} -out root.pem"
    ));
    agree("a root that was issued again, with its name in another case and string type");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn every_set_of_slh_dsa_verifies() {
    let openssl = OpenSsl::new();
    let sets: Vec<_> =
        host::algorithms().iter().filter(|it| it.name().starts_with("slh")).collect();
    assert_eq!(sets.len(), 12);
    for set in sets {
        let root = openssl.certify("root", set.name(), "root", CA);
        assert_eq!(root.view().public_key().algorithm(), Ok(set.id()));
        assert_eq!(TrustStore::check_signature(&root.view(), &root.view()), Ok(()));
        assert_eq!(root.view().signature().len(), set.signer.info().signature_len);
        // One for each size of key that only a host has. The others take seconds, in the same code.
        if matches!(set.id(), SlhDsaSha2_192f | SlhDsaSha2_256f) {
            let key = openssl.load("root.key").unwrap().private_key().unwrap();
            let ca = Identity::new(&[root], key).unwrap();
            openssl.write("leaf.pem", own(&child(&ca, &server(), MlDsa44)).to_pem());
            assert!(openssl.accepts("leaf.pem"), "{}", set.name());
        }
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn what_openssl_refuses_as_damaged_is_refused() {
    /// The outer header, and Ed25519's algorithm and signature at the end.
    const SHELL: (usize, usize) = (4, 7 + 3 + 64);
    let openssl = OpenSsl::new();
    let root = [openssl.certify("root", "ED25519", "root", CA)];
    let signer = openssl.load("root.key").unwrap().private_key().unwrap();
    let options = format!(
        "{PLAIN} -subj /C=DE/O=Acme/CN=x -set_serial 0x4081 -addext keyUsage=digitalSignature \
         -addext extendedKeyUsage=serverAuth -addext authorityKeyIdentifier=keyid,issuer:always \
         -addext subjectAltName=DNS:a.example,IP:10.0.0.1,RID:1.2.3,otherName:1.2.3;UTF8:a \
         -addext crlDistributionPoints=URI:http://a.example/crl"
    );
    let leaf = openssl.certify("leaf", "EC -pkeyopt ec_paramgen_curve:P-256", "root", &options);
    let end = leaf.der().len() - SHELL.1;
    let (mut ours, mut refused) = (Vec::new(), 0);
    for (at, mask) in (SHELL.0..end).flat_map(|at| [0x01, 0x20, 0x80].map(|mask| (at, mask))) {
        let mut der = leaf.der().to_vec();
        der[at] ^= mask;
        let signature = signer.sign(&der[SHELL.0..end], &mut random()).unwrap();
        der[end + 10..].copy_from_slice(&signature);
        let parsed =
            Certificate::parse(&der).map(|_| CertificateBuf::from_der(der.clone()).unwrap());
        if parsed.and_then(|it| on_a_host(&root, &[it])).is_ok() {
            ours.push(format!("{at}-{mask:02x}.der"));
            openssl.write(&ours[ours.len() - 1], &der);
        } else {
            refused += 1;
        }
    }
    assert!(ours.len() > 100 && refused > 500, "{} {refused}", ours.len());
    let [printed, complaints] = openssl.verify(&ours.join(" "));
    ours.retain(|name| !printed.lines().any(|line| line == format!("{name}: OK")));
    // It also looks for the issuer by the name and number beside the key identifier, and we do not.
    ours.retain(|name| !complaints.contains(&format!("local issuer certificate\nerror {name}:")));
    assert!(ours.is_empty(), "{ours:?} of\n{}", openssl.run("asn1parse -i -in leaf.pem"));
}
