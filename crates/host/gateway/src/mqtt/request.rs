//! What a CoAP request has besides its path and payload, as properties of MQTT 5.

use pqair_edhoc::coap::{Content, option};
use pqair_tls::mqtt::{Property, PropertyId, Value};

use super::PublishError;

const CONTENT_TYPE: PropertyId = PropertyId(0x03);

/// From IANA's registry of CoAP content formats.
const MEDIA_TYPES: [(u16, &str); 8] = [
    (0, "text/plain; charset=utf-8"),
    (40, "application/link-format"),
    (41, "application/xml"),
    (42, "application/octet-stream"),
    (50, "application/json"),
    (60, "application/cbor"),
    (110, "application/senml+json"),
    (112, "application/senml+cbor"),
];

#[derive(Default)]
pub(super) struct RequestProperties {
    pub query: Vec<String>,
    content_format: Option<(u16, String)>,
    id: Option<String>,
}

impl RequestProperties {
    pub(super) fn of(request: &Content<'_>, id: Option<&str>) -> Result<Self, PublishError> {
        let query = request.options().filter(|(number, _)| *number == option::URI_QUERY);
        let query = query.map(|(_, bytes)| text(bytes).map(String::from));
        Ok(Self {
            query: query.collect::<Option<_>>().ok_or(PublishError::BadQuery)?,
            content_format: request.content_format().map(|number| (number, number.to_string())),
            id: id.map(String::from),
        })
    }

    pub(super) fn to_vec(&self) -> Vec<Property<'_>> {
        let user = |name, value| Property(PropertyId::USER_PROPERTY, Value::Pair(name, value));
        let mut all: Vec<_> = self.query.iter().map(|argument| user("query", argument)).collect();
        if let Some((number, digits)) = &self.content_format {
            all.push(user("content-format", digits));
            let known = MEDIA_TYPES.iter().find(|(known, _)| known == number);
            all.extend(known.map(|(_, name)| Property(CONTENT_TYPE, Value::Text(name))));
        }
        all.extend(self.id.iter().map(|id| user("id", id)));
        all
    }
}

/// A broker may hang up on a control character or a non-character (MQTT 5.0, 1.5.4).
fn text(bytes: &[u8]) -> Option<&str> {
    let is_unfit = |character: char| {
        let code = u32::from(character);
        character.is_control() || code & 0xfffe == 0xfffe || (0xfdd0..=0xfdef).contains(&code)
    };
    str::from_utf8(bytes).ok().filter(|text| !text.contains(is_unfit))
}
