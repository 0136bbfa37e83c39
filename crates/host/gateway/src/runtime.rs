//! The threads: one for all I/O, and a pool for slow cryptography.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Builder, EnterGuard};
use tokio::sync::Semaphore;
use tokio::task::{JoinSet, spawn_blocking};

/// A tokio runtime, and the listeners on it. A program that has a runtime can use that instead.
pub struct Runtime {
    listeners: JoinSet<io::Result<()>>,
    tokio: tokio::runtime::Runtime,
}

impl Runtime {
    /// One with no listener yet.
    pub fn new() -> io::Result<Self> {
        let mut builder = Builder::new_current_thread();
        // The pool stays small, and a handshake after a pause should not wait for a new thread.
        builder.enable_all().thread_name("handshakes").thread_keep_alive(Duration::from_secs(3600));
        Ok(Self { listeners: JoinSet::new(), tokio: builder.build()? })
    }

    /// While the guard lives, what is started on this thread, such as a publisher, runs here.
    pub fn enter(&self) -> EnterGuard<'_> {
        self.tokio.enter()
    }

    /// Adds a listener.
    pub fn listen(&mut self, listener: impl Future<Output = io::Result<()>> + Send + 'static) {
        self.listeners.spawn_on(listener, self.tokio.handle());
    }

    /// Runs a step of the start-up, such as opening a store.
    pub fn block_on<F: Future>(&self, step: F) -> F::Output {
        self.tokio.block_on(step)
    }

    /// Serves on this thread until `stop` is ready or a listener fails, and then ends them all.
    pub fn run_until(mut self, stop: impl Future) -> io::Result<()> {
        let failure = async {
            // One that has drained leaves the others to finish.
            while let Some(ended) = self.listeners.join_next().await {
                ended??;
            }
            std::future::pending().await
        };
        let outcome = self.tokio.block_on(async {
            tokio::select! {
                failed = failure => failed,
                _ = stop => Ok(()),
            }
        });
        // A name server may keep a thread of the pool for long.
        self.tokio.shutdown_background();
        outcome
    }
}

/// A share of the pool, so that one kind of slow work never queues behind another.
#[derive(Clone)]
pub(crate) struct Workers(Arc<Semaphore>);

impl Workers {
    pub(crate) fn new(count: usize) -> Self {
        Self(Arc::new(Semaphore::new(count.max(1))))
    }

    /// Work that is given up before its turn leaves the queue, which bounds that.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let turn = self.0.clone().acquire_owned().await;
        let job = spawn_blocking(move || (work(), turn).0);
        job.await.expect("slow work does not panic")
    }
}
