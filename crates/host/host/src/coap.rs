//! A device's end of EDHOC and OSCORE, on a UDP socket.

mod commands;
mod connection;
mod resumable;
mod resumption_file;
mod state_directory;

pub use commands::CommandBuf;
pub use connection::{Connection, ConnectionError, Traffic};
pub use resumable::Resumable;
pub use resumption_file::ResumptionFile;
pub use state_directory::StateDirectory;

/// More than UDP can carry, so that no datagram is ever cut short.
pub const MAX_DATAGRAM_LEN: usize = 1 << 16;
