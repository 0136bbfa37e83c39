use core::fmt;
use core::str::FromStr;

use crate::Error;
use crate::error::ensure;

/// Decimal digits that a person reads or types. Leading zeros count.
///
/// `Display` gives the digits. `Debug` does not, since a passkey is a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Digits {
    value: u32,
    count: u8,
}

impl Digits {
    /// `value`, written with `count` digits, from 1 to 9.
    pub const fn new(value: u32, count: u8) -> Result<Self, Error> {
        if count == 0 || count > 9 || value >= 10u32.wrapping_pow(count as u32) {
            return Err(Error::InvalidPasskey);
        }
        Ok(Self { value, count })
    }

    /// The digits as a number.
    pub const fn value(self) -> u32 {
        self.value
    }

    /// How many digits there are.
    pub const fn count(self) -> u8 {
        self.count
    }
}

impl FromStr for Digits {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        ensure(text.bytes().all(|byte| byte.is_ascii_digit()), Error::InvalidPasskey)?;
        let count = u8::try_from(text.len()).map_err(|_| Error::InvalidPasskey)?;
        Self::new(text.parse().map_err(|_| Error::InvalidPasskey)?, count)
    }
}

impl fmt::Display for Digits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:01$}", self.value, usize::from(self.count))
    }
}

impl fmt::Debug for Digits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Digits<{}>", self.count)
    }
}

/// Passkeys and comparison numbers are below this.
pub(crate) const MILLION: u32 = 1_000_000;

/// How a number below [`MILLION`] is put to the user.
#[derive(Clone, Copy)]
pub(crate) enum Notation {
    /// The standard's six digits.
    Plain,
    /// Six digits and a check digit, which is right in a passkey and wrong in a comparison number.
    /// Otherwise a party in the middle could have the user type a number that it knows.
    Checked,
}

impl Notation {
    pub(crate) const fn len(self) -> u8 {
        match self {
            Self::Plain => 6,
            Self::Checked => 7,
        }
    }

    pub(crate) fn passkey(self, value: u32) -> Digits {
        self.write(value, 0)
    }

    pub(crate) fn comparison(self, value: u32) -> Digits {
        self.write(value, 5)
    }

    pub(crate) fn read_passkey(self, typed: Digits) -> Result<u32, Error> {
        let value = match self {
            Self::Plain => typed.value,
            Self::Checked => typed.value / 10,
        };
        ensure(self.passkey(value) == typed, Error::InvalidPasskey).map(|()| value)
    }

    fn write(self, value: u32, check_offset: u32) -> Digits {
        let Self::Checked = self else { return Digits { value, count: self.len() } };
        let (mut rest, mut sum) = (value, check_offset);
        for weight in [3, 1, 3, 1, 3, 1] {
            sum += weight * (rest % 10);
            rest /= 10;
        }
        Digits { value: value * 10 + sum % 10, count: self.len() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many comparison numbers a keyboard takes, whole or without their first or last digit.
    fn taken_as_passkeys(notation: Notation) -> usize {
        let is_taken = |number: &u32| {
            let Digits { value, count } = notation.comparison(*number);
            let shorter = [value / 10, value % 10u32.pow(u32::from(count) - 1)];
            let mut typed = shorter.into_iter().map(|it| (it, count - 1)).chain([(value, count)]);
            typed.any(|(value, count)| notation.read_passkey(Digits { value, count }).is_ok())
        };
        (0..MILLION).filter(is_taken).count()
    }

    #[test]
    fn no_comparison_number_passes_for_a_passkey_unless_it_lacks_the_check_digit() {
        assert_eq!(taken_as_passkeys(Notation::Checked), 0);
        assert_eq!(taken_as_passkeys(Notation::Plain), MILLION as usize);
    }
}
