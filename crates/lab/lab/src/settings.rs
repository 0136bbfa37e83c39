//! What the user asks for: typed keys, the files and flags that set them, and the profiles that
//! give them their defaults.

mod catalogue;
mod declaration;
mod definitions;
mod file;
mod file_kind;
mod guidance;
pub mod keys;
mod lookup;
mod measurements;
mod missing;
mod operation_keys;
mod profile;
mod scenario;
mod template;
#[doc(hidden)]
pub mod tidy;
mod value;

pub(crate) use catalogue::{Catalogue, kems, signatures};
pub use catalogue::{find_kem, find_signature, only_priced};
pub use declaration::{Cost, Declaration, Key, Typed};
pub(crate) use declaration::{Effect, Fallback};
pub use file_kind::FileKind;
pub use guidance::{Fact, Guidance, Open};
pub use lookup::Lookup;
pub use measurements::{Measurement, Measurements, Quantity, Subject};
pub use profile::{Profile, ProfileKind};
use scenario::{Axes, Block};
pub use scenario::{Combination, Scenario, Sweep};
pub use template::template;
pub use value::{Kind, Setting, Value};

use crate::common::{InputError, Origin};
