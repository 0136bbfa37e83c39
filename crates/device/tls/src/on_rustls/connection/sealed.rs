//! What differs between rustls's client and its server.

use pqair_pki::Clock;
use pqair_time::Work;
use rustls::CommonState;
use rustls::client::{ClientConnectionData, UnbufferedClientConnection};
use rustls::server::{ServerConnectionData, UnbufferedServerConnection};
use rustls::unbuffered::UnbufferedStatus;

use crate::{ClientConfig, Error, Negotiated, Requests, ServerConfig};

/// What rustls has once for each end.
pub trait Role {
    type Machine;
    type Data;
    /// What the peer's hello calls for.
    const HELLO_WORK: Work;

    fn process<'m, 'i>(
        machine: &'m mut Self::Machine,
        incoming: &'i mut [u8],
    ) -> UnbufferedStatus<'m, 'i, Self::Data>;
    fn state(machine: &Self::Machine) -> &CommonState;
    /// Fits a machine that has seen nothing to the hello at the front of `stream`. Returns
    /// false until that is whole.
    fn prepare(&self, _: &mut Self::Machine, _stream: &[u8]) -> Result<bool, Error> {
        Ok(true)
    }
    fn accept(&self, state: &CommonState) -> Result<Negotiated, Error>;
    fn clock(&self) -> Clock;
}

macro_rules! role {
    ($config:ty, $machine:ty, $data:ty, $work:ident $(, $prepare:item)?) => {
        impl Role for $config {
            type Machine = $machine;
            type Data = $data;
            const HELLO_WORK: Work = Work::$work;

            fn process<'m, 'i>(
                machine: &'m mut $machine,
                incoming: &'i mut [u8],
            ) -> UnbufferedStatus<'m, 'i, $data> {
                machine.process_tls_records(incoming)
            }

            fn state(machine: &$machine) -> &CommonState {
                machine
            }

            $($prepare)?

            fn accept(&self, state: &CommonState) -> Result<Negotiated, Error> {
                self.negotiated(state)
            }

            fn clock(&self) -> Clock {
                self.platform.clock()
            }
        }
    };
}

role!(ClientConfig, UnbufferedClientConnection, ClientConnectionData, Decapsulate);
role!(
    ServerConfig,
    UnbufferedServerConnection,
    ServerConnectionData,
    AnswerHello,
    fn prepare(&self, machine: &mut Self::Machine, stream: &[u8]) -> Result<bool, Error> {
        let Some(requests) = Requests::of(stream) else { return Ok(false) };
        if requests != Requests::default() {
            *machine = UnbufferedServerConnection::new(self.to_rustls_for(requests)?)?;
        }
        Ok(true)
    }
);
