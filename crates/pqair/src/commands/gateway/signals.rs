//! What the system tells a service, and what a service tells systemd.

pub use platform::{Signals, notify, watchdog};

pub enum Signal {
    Reload,
    Stop,
}

pub enum State<'a> {
    /// With a line for `systemctl status`.
    Ready(&'a str),
    Reloading,
    Stopping,
    Alive,
}

#[cfg(unix)]
mod platform {
    use std::io;
    use std::time::Duration;

    use sd_notify::NotifyState;
    use tokio::signal::unix::{self, SignalKind, signal};

    use super::{Signal, State};

    pub struct Signals([unix::Signal; 3]);

    impl Signals {
        /// From now on, none of them ends the process by itself.
        pub fn catch() -> io::Result<Self> {
            let kinds = [SignalKind::hangup(), SignalKind::terminate(), SignalKind::interrupt()];
            let [hang_up, terminate, interrupt] = kinds.map(signal);
            Ok(Self([hang_up?, terminate?, interrupt?]))
        }

        pub async fn next(&mut self) -> Signal {
            let [hang_up, terminate, interrupt] = &mut self.0;
            tokio::select! {
                _ = hang_up.recv() => Signal::Reload,
                _ = terminate.recv() => Signal::Stop,
                _ = interrupt.recv() => Signal::Stop,
            }
        }
    }

    /// Does nothing unless systemd has started us.
    pub fn notify(state: State<'_>) {
        let states = match state {
            State::Ready(status) => vec![NotifyState::Ready, NotifyState::Status(status)],
            // `Type=notify-reload` needs the time.
            State::Reloading => [NotifyState::Reloading]
                .into_iter()
                .chain(NotifyState::monotonic_usec_now())
                .collect(),
            State::Stopping => vec![NotifyState::Stopping],
            State::Alive => vec![NotifyState::Watchdog],
        };
        if let Err(error) = sd_notify::notify(&states) {
            tracing::warn!("cannot notify systemd: {error}");
        }
    }

    /// The time within which systemd wants each [`State::Alive`], if it does.
    pub fn watchdog() -> Option<Duration> {
        sd_notify::watchdog_enabled()
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;
    use std::time::Duration;

    use super::{Signal, State};

    pub struct Signals;

    impl Signals {
        pub fn catch() -> io::Result<Self> {
            Ok(Self)
        }

        pub async fn next(&mut self) -> Signal {
            match tokio::signal::ctrl_c().await {
                Ok(()) => Signal::Stop,
                Err(_) => std::future::pending().await,
            }
        }
    }

    pub fn notify(_: State<'_>) {}

    pub fn watchdog() -> Option<Duration> {
        None
    }
}
