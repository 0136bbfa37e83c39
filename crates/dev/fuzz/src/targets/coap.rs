//! CoAP, OSCORE's option, commands, and the CBOR of EDHOC's credentials and errors.

use std::hint::black_box;

use pqair_edhoc::coap::{Content, Message, option};
use pqair_edhoc::command::Command;
use pqair_edhoc::edhoc::{Credential, ErrorMessage};
use pqair_edhoc::oscore::{Context, MasterSecret, OptionValue, Parameters};
use pqair_testkit::unhex;

use super::accepted;
use crate::Part;

pub const MESSAGES: Part = Part { run, seeds };

fn run(input: &[u8]) {
    let contents = [Message::parse(input).map(|it| it.content), Content::parse(input)];
    contents.iter().flatten().for_each(read);
    for parse in [Credential::ccs, Credential::kem_ccs] {
        if let Some(credential) = accepted(parse(input)) {
            assert_eq!(credential.bytes(), input);
            black_box((credential.kid(), credential.kem(), credential.signature_algorithm()));
        }
    }
    if let Ok(Some(command)) = Command::parse(input) {
        let mut again = vec![0; input.len()];
        let len = command.write(&mut again).unwrap();
        assert_eq!(Command::parse(&again[..len]), Ok(Some(command)));
    }
    black_box(accepted(ErrorMessage::parse(input)).map(|it| format!("{it:?}")));
}

fn read(content: &Content<'_>) {
    for (number, _) in content.options() {
        black_box((content.uint(number).ok(), content.block(number).ok()));
    }
    black_box((content.content_format(), content.path().count(), content.path_is("/a/b")));
    let value = content.option(option::OSCORE).map(OptionValue::parse).and_then(accepted);
    if let Some(value) = value {
        let mut context = Context::empty();
        context
            .derive(MasterSecret::never_used_before(&[7; 16]), &Parameters::new(&[1], &[]))
            .unwrap();
        let (request, ..) = context.seal_request(&mut [0; 32], 1).unwrap();
        assert!(context.open_request(&value, &mut content.payload().to_vec()).is_err());
        assert!(context.open_response(&request, &value, &mut content.payload().to_vec()).is_err());
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let claims = |key: String| format!("a2 02 6161 08 a1 01 {key}");
    let coordinate = "11".repeat(32);
    [
        "44025d1f00003974 396c6f63616c686f7374 620914 ff 612f1092f1776f1c1668b3825e".into(),
        "41020001aa b161 0162 1141 b106 4116 d2d40102 ff 00".into(),
        claims(format!("a5 0102 02410a 2001 215820{coordinate} 225820{coordinate}")),
        claims(format!("a4 0101 02410a 2006 215820{coordinate}")),
        claims(format!("a3 0107 033a00010000 20590320{}", "00".repeat(800))),
        format!("83 70{} 6163 4101", "30".repeat(16)),
        "02 820203".into(),
        "01 63616263".into(),
    ]
    .map(|digits: String| unhex(&digits))
    .into()
}
