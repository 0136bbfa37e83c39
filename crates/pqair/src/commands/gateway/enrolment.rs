//! `--issuer` and `--factory-ca`: the flags for devices' enrolment, and the settings that they make.

use std::path::PathBuf;
use std::time::Duration;

use pqair_gateway::enrolment::{Issuing, Settings};
use pqair_host::authorities::{Authorities, Sources, Successor};
use pqair_host::devices::Devices;
use pqair_host::files;
use pqair_host::pki::Issuer;
use pqair_pki::host::Bundle;
use pqair_pki::{CaId, Purpose, UnixTime};

use super::Args;
use crate::failure::{Failure, Outcome};

const DAY_SECS: f64 = 86_400.0;
const MAX_DAYS: f64 = 36_525.0;

#[derive(clap::Args)]
#[group(id = "for-enrolment")]
#[command(next_help_heading = "Enrolment")]
pub struct Flags {
    /// The CA that issues certificates to devices, with any CAs between it and --ca
    #[arg(long, value_name = "FILE")]
    issuer: Option<PathBuf>,
    /// Its private key: a file, or a pkcs11: URI [default: in the --issuer file, or beside it as .key]
    #[arg(long, value_name = "FILE", requires = "issuer")]
    ca_key: Option<PathBuf>,
    /// CAs whose devices may only enrol; may be repeated
    #[arg(long, value_name = "FILE", requires = "issuer")]
    factory_ca: Vec<PathBuf>,
    /// How long a new certificate is valid; a fraction serves to try renewal out
    #[arg(long, value_name = "DAYS", default_value_t = Issuing::DAYS.into(), value_parser = lifetime)]
    issue_days: f64,
    /// The most certificates that one device gets in 24 hours
    #[arg(long, value_name = "COUNT", default_value_t = Issuing::PER_DAY, value_parser = clap::value_parser!(u32).range(1..))]
    max_enrolments: u32,
    /// Let any device renew a certificate that expired up to this long ago; `pki admit` lets one back
    #[arg(long, value_name = "DAYS", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=MAX_DAYS as i64))]
    renew_expired: u32,
}

fn lifetime(text: &str) -> Result<f64, String> {
    let days = text.parse().ok().filter(|days| (1.0 / DAY_SECS..=MAX_DAYS).contains(days));
    days.ok_or(format!("it is no number of days above 0 and up to {MAX_DAYS}"))
}

impl Flags {
    /// The gateway's CAs, and the one that issues.
    pub fn read_cas(&self, args: &Args) -> Outcome<(Authorities, Option<Issuer>)> {
        let read = |path: &PathBuf| Issuer::read(path, self.ca_key.as_deref());
        let issuer = self.issuer.as_ref().map(read).transpose()?;
        let chain = self.issuer.as_deref().zip(issuer.as_ref().map(|it| it.identity().chain()));
        if let Some((path, [ca, ..])) = chain {
            let ca = ca.view();
            if !ca.is_ca() || !ca.allows(Purpose::Client) {
                let (path, subject) = (path.display(), ca.subject());
                return Err(Failure::refused(format!("{path}: {subject:?} is no CA for devices")));
            }
            if ca.not_after() < UnixTime::now() {
                tracing::warn!("the issuer expired at {}, so no device can renew", ca.not_after());
            }
        }
        let sources = Sources {
            cas: &args.ca,
            one_domain: args.one_domain,
            issuer: chain,
            factory_cas: &self.factory_ca,
            grace: Duration::from_hours(24 * u64::from(self.renew_expired)),
        };
        Ok((sources.read()?, issuer))
    }

    /// `own` are the files of the gateway's own credentials.
    pub fn settings(
        &self,
        devices: &Devices,
        issuer: Option<Issuer>,
        mut successors: Vec<Successor>,
        own: &[PathBuf],
    ) -> Settings {
        // A claims set is under no root.
        let own: Vec<_> = own.iter().flat_map(|path| files::read(path)).collect();
        let own = own.iter().flat_map(Bundle::certificates).flatten();
        let own_cas: Vec<_> = own.map(|it| CaId::of_issuer(&it.view())).collect();
        successors.retain(|Successor { link, root }| {
            let [old, new] = [CaId::of_issuer(&link.view()), CaId::of(&root.view())];
            if own_cas.contains(&old) && !own_cas.contains(&new) {
                let name = root.view().subject();
                tracing::warn!("devices get the successor of {name:?} once a --cert is under it");
            }
            own_cas.contains(&new)
        });
        let mut settings = Settings::new(devices);
        settings.issuing = issuer.map(|issuer| {
            let mut issuing = Issuing::new(issuer);
            issuing.lifetime = Duration::from_secs_f64(self.issue_days * DAY_SECS);
            issuing.per_day = self.max_enrolments;
            issuing
        });
        successors.retain(|successor| {
            let (is_early, root) =
                (settings.leaves_issuer_behind(successor), successor.root.view());
            if is_early {
                let name = root.subject();
                tracing::warn!("devices get the successor of {name:?} once --issuer is under it");
            }
            !is_early
        });
        settings.successors = successors;
        settings
    }
}
