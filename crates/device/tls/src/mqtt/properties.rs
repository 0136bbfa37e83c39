//! The properties of MQTT 5 (2.2.2).

use super::Error;
use super::fields::{Reader, Writer};

/// Which property this is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PropertyId(pub u8);

impl PropertyId {
    /// The topic for an answer to this message.
    pub const RESPONSE_TOPIC: Self = Self(0x08);
    /// Seconds for which the broker keeps the session.
    pub const SESSION_EXPIRY: Self = Self(0x11);
    /// The client ID that the broker chose.
    pub const ASSIGNED_CLIENT_ID: Self = Self(0x12);
    /// The keep-alive that the broker insists on.
    pub const SERVER_KEEP_ALIVE: Self = Self(0x13);
    /// The method of an extended authentication.
    pub const AUTHENTICATION_METHOD: Self = Self(0x15);
    /// Another server for the client to use.
    pub const SERVER_REFERENCE: Self = Self(0x1c);
    /// Words about a reason code.
    pub const REASON_STRING: Self = Self(0x1f);
    /// How many publications may await their acknowledgement.
    pub const RECEIVE_MAXIMUM: Self = Self(0x21);
    /// How many topic aliases the sender takes.
    pub const TOPIC_ALIAS_MAXIMUM: Self = Self(0x22);
    /// A number that stands for a topic on this connection.
    pub const TOPIC_ALIAS: Self = Self(0x23);
    /// The broker's highest quality of service.
    pub const MAXIMUM_QOS: Self = Self(0x24);
    /// A name and a value of the application's.
    pub const USER_PROPERTY: Self = Self(0x26);
    /// The longest packet that the sender takes.
    pub const MAXIMUM_PACKET_SIZE: Self = Self(0x27);
}

/// A property's value. Its identifier decides the type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Value<'a> {
    /// One byte.
    Byte(u8),
    /// Two bytes.
    Short(u16),
    /// Four bytes.
    Long(u32),
    /// A variable byte integer.
    Variable(u32),
    /// A string.
    Text(&'a str),
    /// Binary data.
    Binary(&'a [u8]),
    /// A user property's name and value.
    Pair(&'a str, &'a str),
}

/// One property.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Property<'a>(pub PropertyId, pub Value<'a>);

impl<'a> Property<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        let id = reader.byte()?;
        let value = match id {
            0x01 | 0x17 | 0x19 | 0x24 | 0x25 | 0x28..=0x2a => Value::Byte(reader.byte()?),
            0x13 | 0x21..=0x23 => Value::Short(reader.short()?),
            0x02 | 0x11 | 0x18 | 0x27 => Value::Long(u32::from_be_bytes(reader.array()?)),
            0x0b => Value::Variable(reader.variable()?),
            0x03 | 0x08 | 0x12 | 0x15 | 0x1a | 0x1c | 0x1f => Value::Text(reader.text()?),
            0x09 | 0x16 => Value::Binary(reader.binary()?),
            0x26 => Value::Pair(reader.text()?, reader.text()?),
            _ => return Err(Error::Malformed),
        };
        Ok(Self(PropertyId(id), value))
    }

    fn write(&self, writer: &mut Writer<'_>) {
        writer.put(&[self.0.0]);
        match self.1 {
            Value::Byte(value) => writer.put(&[value]),
            Value::Short(value) => writer.short(value),
            Value::Long(value) => writer.put(&value.to_be_bytes()),
            Value::Variable(value) => writer.variable(value as usize),
            Value::Text(text) => writer.text(text),
            Value::Binary(bytes) => writer.binary(bytes),
            Value::Pair(name, value) => {
                writer.text(name);
                writer.text(value);
            }
        }
    }
}

/// The properties of a packet or a will, as an iterator. Version 3.1.1 has none, and writes none.
#[derive(Debug, Clone, Default)]
pub struct Properties<'a> {
    /// Checked when they were read.
    encoded: &'a [u8],
    listed: &'a [Property<'a>],
}

impl<'a> Properties<'a> {
    /// No properties.
    pub const NONE: Self = Self::new(&[]);

    /// These properties.
    pub const fn new(listed: &'a [Property<'a>]) -> Self {
        Self { encoded: &[], listed }
    }

    /// The value of the first numeric property with this identifier.
    pub fn number(&self, id: PropertyId) -> Option<u32> {
        self.clone().filter(|property| property.0 == id).find_map(|property| match property.1 {
            Value::Byte(value) => Some(value.into()),
            Value::Short(value) => Some(value.into()),
            Value::Long(value) | Value::Variable(value) => Some(value),
            _ => None,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.encoded.is_empty() && self.listed.is_empty()
    }

    pub(super) fn read(reader: &mut Reader<'a>) -> Result<Self, Error> {
        let len = reader.variable()?;
        let encoded = reader.take(len as usize)?;
        let mut unchecked = Reader(encoded);
        while !unchecked.is_empty() {
            Property::read(&mut unchecked)?;
        }
        Ok(Self { encoded, listed: &[] })
    }

    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        let put = |writer: &mut Writer<'_>| {
            writer.put(self.encoded);
            self.listed.iter().for_each(|property| property.write(writer));
        };
        let mut measure = Writer::new(&mut []);
        put(&mut measure);
        writer.variable(measure.measured().unwrap_or(0));
        put(writer);
    }
}

impl<'a> Iterator for Properties<'a> {
    type Item = Property<'a>;

    fn next(&mut self) -> Option<Property<'a>> {
        let mut reader = Reader(self.encoded);
        let read = Property::read(&mut reader).ok();
        self.encoded = reader.0;
        read.or_else(|| self.listed.split_off_first().copied())
    }
}

impl PartialEq for Properties<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.clone().eq(other.clone())
    }
}
