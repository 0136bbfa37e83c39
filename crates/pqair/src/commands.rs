//! A module for each command: it parses its arguments, calls a library and prints.

pub mod advise;
pub mod bench;
pub mod calibrate;
pub mod compare;
pub mod completions;
pub mod connect;
pub mod enrol;
pub mod gateway;
pub mod init;
pub mod list;
pub mod pki;
pub mod reproduce;
pub mod trace;
