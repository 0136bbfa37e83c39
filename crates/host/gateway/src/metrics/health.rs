//! Whether what a gateway depends on works.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::HEALTHY;
use crate::sync::lock;

/// The pause between two checks of one dependency.
const PERIOD: Duration = Duration::from_secs(2);
/// A check that takes this long has failed.
const PATIENCE: Duration = Duration::from_secs(10);
const ITSELF: &str = "gateway";

/// The last verdict on each dependency. Its clones share them.
#[derive(Debug, Clone, Default)]
pub struct Health(Arc<Mutex<BTreeMap<&'static str, Verdict>>>);

#[derive(Debug)]
enum Verdict {
    Unchecked,
    Works,
    Fails(String),
}

impl Health {
    fn verdicts(&self) -> MutexGuard<'_, BTreeMap<&'static str, Verdict>> {
        lock(&self.0)
    }

    /// A task that runs `check` again and again, and logs each change. Until the first check has
    /// ended, the gateway is not healthy.
    pub fn watch<C, F, E>(
        &self,
        name: &'static str,
        check: C,
    ) -> impl Future<Output = ()> + use<C, F, E>
    where
        C: Fn() -> F,
        F: Future<Output = Result<(), E>>,
        E: Display,
    {
        self.verdicts().insert(name, Verdict::Unchecked);
        let this = self.clone();
        async move {
            loop {
                let verdict = match timeout(PATIENCE, check()).await {
                    Ok(Ok(())) => Verdict::Works,
                    Ok(Err(error)) => Verdict::Fails(error.to_string()),
                    Err(_) => Verdict::Fails(format!("no answer in {} s", PATIENCE.as_secs())),
                };
                this.record(name, verdict);
                sleep(PERIOD).await;
            }
        }
    }

    fn record(&self, dependency: &'static str, verdict: Verdict) {
        let mut verdicts = self.verdicts();
        // A gateway that stops closes its own connections.
        if verdicts.contains_key(ITSELF) {
            return;
        }
        match (matches!(verdicts.get(dependency), Some(Verdict::Fails(_))), &verdict) {
            (false, Verdict::Fails(why)) => {
                tracing::warn!(dependency, "the check of the {dependency} fails: {why}");
            }
            (true, Verdict::Works) => tracing::info!(dependency, "the {dependency} works again"),
            _ => {}
        }
        HEALTHY.set([dependency], matches!(verdict, Verdict::Works));
        verdicts.insert(dependency, verdict);
    }

    /// Makes it fail from now on, so that a balancer sends no more devices.
    pub fn set_stopping(&self) {
        self.verdicts().insert(ITSELF, Verdict::Fails("it is stopping".into()));
    }

    /// A line for each dependency that does not work.
    pub fn faults(&self) -> Vec<String> {
        let line = |(name, verdict): (&&str, &Verdict)| match verdict {
            Verdict::Unchecked => Some(format!("{name}: it has not answered yet")),
            Verdict::Works => None,
            Verdict::Fails(why) => Some(format!("{name}: {}", pqair_host::text::plain(why))),
        };
        self.verdicts().iter().filter_map(line).collect()
    }
}
