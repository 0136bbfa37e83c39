//! Certificates, through the crate's public interface.

mod chains;
mod classical;
mod company;
mod device;
mod files;
mod issuing;
mod life;
mod openssl;
mod pqclean;
mod revocation;
mod support;
