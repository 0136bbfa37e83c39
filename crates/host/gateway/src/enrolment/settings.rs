use std::sync::Arc;
use std::time::Duration;

use pqair_host::Domains;
use pqair_host::authorities::Successor;
use pqair_host::devices::Devices;
use pqair_host::pki::Issuer;
use pqair_pki::CaId;
use pqair_pki::host::{CertificateBuf, CrlBuf};

/// How a gateway issues certificates.
#[derive(Clone)]
#[non_exhaustive]
pub struct Issuing {
    /// The CA. The [domains](Domains::issue_with) must know it.
    pub issuer: Arc<Issuer>,
    /// How long a new certificate is valid, unless its CA ends sooner.
    pub lifetime: Duration,
    /// The most certificates that one identity gets in 24 hours.
    pub per_day: u32,
}

impl Issuing {
    /// The default [`lifetime`](Self::lifetime), in days.
    pub const DAYS: u32 = 365;
    /// The default of [`per_day`](Self::per_day).
    pub const PER_DAY: u32 = 10;

    /// With the defaults.
    pub fn new(issuer: Issuer) -> Self {
        let lifetime = Duration::from_hours(24 * u64::from(Self::DAYS));
        Self { issuer: Arc::new(issuer), lifetime, per_day: Self::PER_DAY }
    }
}

/// What an [`Enrolment`](super::Enrolment) works with.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Without it, devices get only the date and their root's successor.
    pub issuing: Option<Issuing>,
    /// The successors to offer. The gateway needs a certificate of its own under each.
    pub successors: Vec<Successor>,
    pub(super) domains: Domains,
    pub(super) allows_classical: bool,
    pub(super) lists: Vec<SignedList>,
    /// The CAs whose devices the issuer serves, each with the name of their trust domain.
    pub(super) served: Vec<(CaId, String)>,
}

/// A revocation list whose signature holds.
#[derive(Clone)]
pub(super) struct SignedList {
    pub list: CrlBuf,
    pub ca: CertificateBuf,
    /// The name of that CA's trust domain.
    pub domain: String,
}

impl Settings {
    /// For these devices, with no issuer and no successors.
    pub fn new(devices: &Devices) -> Self {
        let (store, domains) = (devices.store(), devices.domains().clone());
        let mut lists: Vec<SignedList> = Vec::new();
        for list in store.crls() {
            let has_signed = |ca: &&CertificateBuf| {
                ca.view().subject() == list.view().issuer() && list.is_from(&ca.view())
            };
            // The store has a list again for each namesake of its CA.
            if lists.iter().all(|known| known.list.view().der() != list.view().der())
                && let Some(ca) = store.anchors().iter().find(has_signed)
            {
                let domain = domains.name_of_ca(&ca.view()).to_owned();
                lists.push(SignedList { list: list.clone(), ca: ca.clone(), domain });
            }
        }
        let allows_classical = store.allows_classical();
        let served = domains.served_by_issuer(store.anchors());
        Self { issuing: None, successors: Vec::new(), domains, allows_classical, lists, served }
    }

    /// Whether the issuer is under the root that this successor replaces, and not under the successor.
    /// A device that followed it could then not check its next certificate.
    pub fn leaves_issuer_behind(&self, Successor { link, root }: &Successor) -> bool {
        self.issuing.as_ref().is_some_and(|issuing| {
            let issuer = CaId::of(&issuing.issuer.identity().certificate());
            let is_under = |root| self.domains.path(issuer, root).is_some();
            is_under(CaId::of_issuer(&link.view())) && !is_under(CaId::of(&root.view()))
        })
    }

    /// An upper bound on the bytes of an answer.
    pub fn longest_answer(&self) -> usize {
        /// More than any device's key and names.
        const LEAF_LEN: usize = 8 << 10;
        let issued = self.issuing.iter().map(|it| {
            let identity = it.issuer.identity();
            let issuer = CaId::of(&identity.certificate());
            let paths = self.served.iter().flat_map(|(root, _)| self.domains.path(issuer, *root));
            let len = |chain: &[CertificateBuf]| chain.iter().map(|ca| ca.der().len()).sum();
            let chain_len = paths.map(|it| len(&it)).fold(len(identity.chain()), usize::max);
            chain_len.max(identity.key().algorithm().signer.info().signature_len + LEAF_LEN)
        });
        let rolled =
            self.successors.iter().flat_map(|it| [it.link.der().len(), it.root.der().len()]);
        issued.chain(rolled).max().unwrap_or(0) + pqair_pki::certs_only::OVERHEAD
    }
}
