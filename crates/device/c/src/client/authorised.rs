//! A client's slow step, with authorisation data.

use core::ffi::c_int;

use super::{pqair_client, with};
use crate::authorisation::pqair_authorisation;
use crate::error::PQAIR_ERROR_NULL;
use crate::memory::{pqair_random, pqair_scratch};
use crate::overlap::apart;

/// In place of `pqair_client_compute`, does one slow step with authorisation data, and returns
/// whether one was due.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_compute_with(
    client: Option<&pqair_client>,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
    authorisation: Option<&pqair_authorisation>,
) -> c_int {
    with(client, |it| {
        let (authorisation, work) =
            (authorisation.ok_or(PQAIR_ERROR_NULL)?, it.client.pending_work());
        apart(&it.kept, &[scratch.span()])?;
        if work.is_some() {
            it.end.lend(random, scratch, &mut |resources, observer| {
                authorisation.around(
                    work,
                    it.end.root_hint(),
                    (resources, observer),
                    |resources, items, observer| {
                        it.client.compute_with(resources, items, observer);
                    },
                )
            })?;
        }
        Ok(work.is_some())
    })
}
