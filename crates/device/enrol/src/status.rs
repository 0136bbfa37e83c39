use pqair_pki::{CaId, UnixTime};

const ISSUES: u8 = 1;
const MUST_RENEW: u8 = 2;
const ONLY_ENROLS: u8 = 4;

/// The answer to [`Operation::Status`](crate::Operation::Status).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Status<'a> {
    /// What the gateway's clock reads.
    pub date: UnixTime,
    /// Whether it issues certificates to this device.
    pub issues: bool,
    /// Whether the device should renew now, whatever the date.
    pub must_renew: bool,
    /// Whether the device's credential is good for nothing else.
    pub only_enrols: bool,
    /// The start of the SHA-256 of the credential that the connection rests on.
    pub thumbprint: [u8; 8],
    /// The [`CaId`] of each root whose successor the gateway has.
    pub replaced_roots: &'a [[u8; 4]],
}

impl<'a> Status<'a> {
    /// Reads one. Flags that it does not know are ignored.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (date, rest) = bytes.split_first_chunk()?;
        let (flags, rest) = rest.split_first()?;
        let (thumbprint, rest) = rest.split_first_chunk()?;
        let (replaced_roots, []) = rest.as_chunks() else { return None };
        let date = UnixTime::from_secs(u64::from_be_bytes(*date));
        (date <= UnixTime::NEVER).then_some(Self {
            date,
            issues: flags & ISSUES != 0,
            must_renew: flags & MUST_RENEW != 0,
            only_enrols: flags & ONLY_ENROLS != 0,
            thumbprint: *thumbprint,
            replaced_roots,
        })
    }

    /// Its encoding.
    pub fn bytes(&self) -> impl Iterator<Item = u8> + use<'a> {
        let flags = (u8::from(self.issues) * ISSUES)
            | (u8::from(self.must_renew) * MUST_RENEW)
            | (u8::from(self.only_enrols) * ONLY_ENROLS);
        let head = self.date.as_secs().to_be_bytes().into_iter().chain([flags]);
        head.chain(self.thumbprint).chain(self.replaced_roots.as_flattened().iter().copied())
    }

    /// Whether the gateway has a successor to `root`.
    pub fn replaces(&self, root: CaId) -> bool {
        self.replaced_roots.contains(&root.0)
    }
}
