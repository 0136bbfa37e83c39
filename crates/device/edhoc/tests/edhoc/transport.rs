//! CoAP and OSCORE, and the client and server that join them to EDHOC, on a virtual clock.

mod amplification;
mod bad_input;
mod exchanges;
mod expiry;
mod messages;
mod methods;
mod net;
mod offers;
mod once;
mod other_stacks;
mod protection;
mod restarts;
mod stored;
