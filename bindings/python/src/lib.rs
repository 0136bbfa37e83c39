//! `pqair._native`: a [`pqair_central::Session`] for Python. `pqair/_native.pyi` has its types.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Instant, SystemTime};

use pqair_central::{Abilities, Duration, Options};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// The lock makes each call safe from any thread.
#[pyclass(frozen, module = "pqair._native")]
struct Session {
    session: Mutex<pqair_central::Session>,
    made: Instant,
}

impl Session {
    fn new(session: pqair_central::Session) -> Self {
        Self { session: Mutex::new(session), made: Instant::now() }
    }

    fn lock(&self) -> MutexGuard<'_, pqair_central::Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn elapsed(&self) -> Duration {
        duration(self.made.elapsed())
    }
}

fn duration(time: std::time::Duration) -> Duration {
    Duration::from_nanos(time.as_nanos().try_into().unwrap_or(u64::MAX))
}

#[pymethods]
impl Session {
    #[staticmethod]
    fn pair(
        abilities: u32,
        code: Option<&[u8]>,
        kems: &[u8],
        bond: Option<&[u8]>,
        backoff: &[u8],
    ) -> Self {
        let unix_time = duration(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let abilities = Abilities(abilities);
        let options = Options { abilities, code, kems, bond, backoff, unix_time };
        Self::new(pqair_central::Session::pair(&options))
    }

    #[staticmethod]
    fn reconnect(bond: Option<&[u8]>) -> Self {
        Self::new(pqair_central::Session::reconnect(bond))
    }

    fn poll<'py>(&self, py: Python<'py>, has_room: bool) -> (u8, u32, Bound<'py, PyBytes>) {
        let step = self.lock().poll(self.elapsed(), has_room);
        (step.kind as u8, step.number, PyBytes::new(py, &step.bytes))
    }

    fn start(&self, is_l2cap: bool, mtu: u16) {
        self.lock().start(is_l2cap, mtu);
    }

    fn receive(&self, data: &[u8]) {
        self.lock().receive(data, self.elapsed());
    }

    fn link_lost(&self) {
        self.lock().link_lost();
    }

    fn cancel(&self) {
        self.lock().cancel();
    }

    fn confirm(&self, numbers_match: bool) {
        self.lock().confirm(numbers_match);
    }

    fn enter_passkey(&self, typed: Option<&[u8]>) {
        self.lock().enter_passkey(typed);
    }

    fn send(&self, message: &[u8]) -> bool {
        self.lock().send(message)
    }

    fn export_key<'py>(
        &self,
        py: Python<'py>,
        label: &[u8],
        len: u16,
    ) -> PyResult<Option<Bound<'py, PyBytes>>> {
        let mut is_filled = false;
        let key = PyBytes::new_with(py, len.into(), |out| {
            is_filled = self.lock().export_key(label, out);
            Ok(())
        })?;
        Ok(is_filled.then_some(key))
    }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Session>()
}
