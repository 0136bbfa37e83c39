use super::pem;
use crate::{Certificate, Error, PublicKey};

/// A certificate that owns its DER, which is known to parse.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CertificateBuf(Vec<u8>);

impl CertificateBuf {
    /// Takes the DER of exactly one certificate.
    pub fn from_der(der: Vec<u8>) -> Result<Self, Error> {
        Certificate::parse(&der)?;
        Ok(Self(der))
    }

    /// Its fields.
    pub fn view(&self) -> Certificate<'_> {
        Certificate::parse(&self.0).expect("it parsed when it was made")
    }

    /// The whole certificate.
    pub fn der(&self) -> &[u8] {
        &self.0
    }

    /// The certificate as a PEM block.
    pub fn to_pem(&self) -> String {
        pem::encode("CERTIFICATE", &self.0).to_string()
    }
}

impl PublicKey<'_> {
    /// The key as a PEM block.
    pub fn to_pem(&self) -> String {
        pem::encode("PUBLIC KEY", self.der()).to_string()
    }
}
