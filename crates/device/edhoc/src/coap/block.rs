use super::Malformed;

/// The size of a block: a power of two from 16 to 1,024 bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct BlockSize(u8);

impl BlockSize {
    pub(crate) const MIN: Self = Self(0);
    /// 512 bytes.
    pub const DEFAULT: Self = Self(5);
    /// 1,024 bytes.
    pub const MAX: Self = Self(6);

    /// So many bytes, if a block can have that size.
    pub const fn new(bytes: usize) -> Option<Self> {
        match bytes {
            16..=1024 if bytes.is_power_of_two() => Some(Self(bytes.ilog2() as u8 - 4)),
            _ => None,
        }
    }

    /// The size in bytes.
    pub const fn bytes(self) -> usize {
        16 << (self.0 & 7)
    }
}

/// The value of a Block1 or Block2 option (RFC 7959, section 2.2).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Block {
    /// Which block, counted from zero. Less than 2²⁰.
    pub number: u32,
    /// Whether another follows.
    pub more: bool,
    /// The size of every block but the last.
    pub size: BlockSize,
}

impl Block {
    /// The block that starts at `offset`, a multiple of `size`, in a body of `len` bytes.
    #[inline(always)]
    pub(crate) fn at(offset: usize, size: BlockSize, len: usize) -> Self {
        let more = len.saturating_sub(offset) > size.bytes();
        Self { number: (offset >> (4 + size.0)) as u32, more, size }
    }

    #[inline(always)]
    pub(crate) fn from_value(value: u32) -> Result<Self, Malformed> {
        // Size 7 is reserved over UDP.
        if value & 7 == 7 || value >> 24 != 0 {
            return Err(Malformed);
        }
        Ok(Self { number: value >> 4, more: value & 8 != 0, size: BlockSize(value as u8 & 7) })
    }

    #[inline(always)]
    pub(crate) fn value(self) -> u32 {
        self.number << 4 | u32::from(self.more) << 3 | u32::from(self.size.0)
    }

    /// Where the block starts in its body.
    #[inline(never)]
    pub const fn offset(self) -> usize {
        (self.number as usize).saturating_mul(self.size.bytes())
    }

    /// Whether a payload of `len` bytes can be this block.
    pub(crate) fn admits(self, len: usize) -> bool {
        if self.more { len == self.size.bytes() } else { len <= self.size.bytes() }
    }
}
