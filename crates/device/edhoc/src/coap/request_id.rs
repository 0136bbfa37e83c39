use crate::oscore::InlineBytes;

/// Names a request through all its attempts, so that a gateway runs it once.
///
/// Unless the application gives one, it is the OSCORE `kid` and Partial IV of the first attempt,
/// and takes no bytes on the wire.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RequestId(pub(crate) InlineBytes<{ Self::MAX_LEN }>);

impl RequestId {
    /// The most bytes of an ID.
    pub const MAX_LEN: usize = 16;

    /// Stands for no ID, inside this crate.
    pub(crate) const NONE: Self = Self(InlineBytes::EMPTY);

    /// These bytes, if there are from 1 to [`MAX_LEN`](Self::MAX_LEN).
    pub fn new(bytes: &[u8]) -> Option<Self> {
        InlineBytes::new(bytes).map(Self).filter(|_| !bytes.is_empty())
    }

    /// The bytes.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// In hex.
impl core::fmt::Display for RequestId {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        self.as_bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
