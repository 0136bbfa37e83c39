//! Which of a gateway's certificates a device is shown, by the roots that it has named.

use std::collections::HashMap;
use std::net::SocketAddr;

use pqair_edhoc::edhoc::{Config, Ead, Identity, Offer};
use pqair_edhoc::server::many::Link;
use pqair_pki::CaId;

use super::table::{BoundedTable, GrowingBuffer};

/// The hints of each address's last message 1. By KEM, we prove ourselves a step after it.
#[derive(Default)]
pub(super) struct Hints(HashMap<SocketAddr, Vec<CaId>>);

impl Hints {
    /// The identities for the next step with `from`, unless its hints leave them all as they are.
    pub(super) fn identities<'c>(
        &mut self,
        config: &Config<'c>,
        links: &BoundedTable<SocketAddr, Link<GrowingBuffer>>,
        from: SocketAddr,
    ) -> Option<Vec<Identity<'c>>> {
        let all @ [_, _, ..] = config.identities() else { return None };
        if let Some(message) = links.get(&from)?.message_1() {
            if self.0.len() > 2 * links.len() {
                self.0.retain(|address, _| links.get(address).is_some());
            }
            let items = Offer::ead_of(config, message).into_iter().flatten();
            let values = items.filter(|it| it.label == Ead::ROOT_HINT).flat_map(|it| it.value);
            let roots = values.flat_map(|value| value.try_into().map(CaId));
            self.0.insert(from, roots.take(Ead::MAX_ROOT_HINTS).collect());
        }
        let roots = self.0.get(&from)?;
        let fits = |own: &Identity<'_>| roots.iter().any(|root| own.is_under(*root));
        let chosen = all.iter().map(|own| if fits(own) { *own } else { own.withheld() });
        all.iter().any(fits).then(|| chosen.collect())
    }
}
