//! A device's own logic against the gateway's, with no transport between them.

mod device;
mod refusals;
mod revocation;
mod roots;
mod trials;
mod world;
