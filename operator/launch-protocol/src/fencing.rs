//! The protocol that keeps two attempts of a job from running at once.
//!
//! A driver pod sends `GET /v1/attempts/{namespace}/{job UID}/{driver pod sequence}/{pod UID}` before it starts its
//! JVM, and every [`POLL_INTERVAL`] afterwards. If it was stopped, it posts its stop token to `.../stopped`.
use std::time::Duration;

/// The time between the watchdog's requests.
pub const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// The timeout of one request to the Master or the API server.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
/// A supervised driver stops itself after this long without a response from the Master or the API server.
pub const WATCHDOG_TIMEOUT: Duration = Duration::from_secs(40);
/// The Master relaunches a driver on a lost node after this long without a request from its watchdog. The excess over
/// [`WATCHDOG_TIMEOUT`] is a margin for a slow machine.
pub const RELAUNCH_TIMEOUT: Duration = WATCHDOG_TIMEOUT.saturating_add(Duration::from_secs(20));

/// The exit code of a driver that was superseded, or whose watchdog timed out.
pub const FENCED_EXIT_CODE: i32 = 75;
/// Starts the termination message of such a driver, followed by a colon.
pub const FENCED_MESSAGE_PREFIX: &str = "watchdog";
/// The exit code of a pod that could not download its launcher.
pub const BOOTSTRAP_FAILURE_EXIT_CODE: i32 = 69;

/// The body of the Master's response.
///
/// | Response | Before the JVM starts | While the JVM runs |
/// |---|---|---|
/// | `Run` | Start it | Reset the timeout |
/// | `Alive` | Retry | Reset the timeout |
/// | `Wait`, or none | Retry | Reset the timeout if the API server is reachable |
/// | `Stop` | Exit | Kill it and its descendants |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FencingResponse {
    Run,
    Alive,
    Wait,
    Stop,
}

impl FencingResponse {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Alive => "alive",
            Self::Wait => "wait",
            Self::Stop => "stop",
        }
    }

    pub fn from_body(body: &str) -> Option<Self> {
        [Self::Run, Self::Alive, Self::Wait, Self::Stop].into_iter().find(|response| response.as_str() == body.trim())
    }
}
