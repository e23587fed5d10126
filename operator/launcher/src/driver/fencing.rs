//! The pod's side of fencing, which keeps two attempts of a job from running at once. `FencingResponse` has the
//! state table.
use std::convert::Infallible;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use spark_standalone_launch_protocol::fencing::{POLL_INTERVAL, REQUEST_TIMEOUT};
use spark_standalone_launch_protocol::{ArchiveMiss, FencingResponse};
use ureq::http::StatusCode;

use crate::http::{configure_client, format_host};
use crate::master::MasterClient;
use crate::pod::Pod;

/// The start permission is requested every 0.1 s for this long, and every second afterwards.
const FAST_RETRY_PERIOD: Duration = Duration::from_secs(2);
const WAIT_MESSAGE_DELAY: Duration = Duration::from_secs(10);

/// Unlike `Instant`, this clock also advances while the machine is suspended.
fn read_uptime() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Boottime)).expect("the uptime is positive")
}

/// Returns the uptime at the start of the request that the leader permitted, or `None` if this driver is superseded.
pub fn wait_for_start_permission(master: &MasterClient, archive_miss: Option<ArchiveMiss>) -> Option<Duration> {
    let wait_start = read_uptime();
    let mut has_logged = false;
    loop {
        let request_start = read_uptime();
        match master.check_fencing(REQUEST_TIMEOUT, archive_miss) {
            Some(FencingResponse::Run) => return Some(request_start),
            Some(FencingResponse::Stop) => return None,
            Some(FencingResponse::Alive | FencingResponse::Wait) | None => {}
        }
        let elapsed = read_uptime() - wait_start;
        if elapsed >= WAIT_MESSAGE_DELAY && !std::mem::replace(&mut has_logged, true) {
            eprintln!("Waiting for the Master at {} to confirm this driver", master.authority);
        }
        thread::sleep(Duration::from_millis(if elapsed < FAST_RETRY_PERIOD { 100 } else { 1000 }));
    }
}

/// Stops a driver that has been superseded, or that may soon be relaunched because it is partitioned.
pub struct Watchdog {
    master: MasterClient,
    api_server_url: String,
    /// Without it, only the Master's `Stop` stops the driver.
    timeout: Option<Duration>,
}

/// The watchdog sends no further request after this is dropped.
pub struct WatchdogGuard {
    _sender: mpsc::Sender<Infallible>,
}

impl Watchdog {
    pub fn new(pod: &Pod, master: MasterClient, timeout: Option<Duration>) -> Self {
        let [host, port] = ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"].map(|it| pod.environment.get(it));
        Self { master, api_server_url: format!("http://{}:{port}/", format_host(host)), timeout }
    }

    /// Starts a thread that calls `kill_driver` with the reason when the driver must stop.
    pub fn start(self, last_contact: Duration, kill_driver: impl FnOnce(String) + Send + 'static) -> WatchdogGuard {
        let (sender, cancellation) = mpsc::channel();
        thread::spawn(move || self.wait_for_stop_reason(last_contact, &cancellation).map(kill_driver));
        WatchdogGuard { _sender: sender }
    }

    /// A successful request counts from its start, because the other side may have received it that early.
    fn wait_for_stop_reason(
        &self,
        mut last_contact: Duration,
        cancellation: &mpsc::Receiver<Infallible>,
    ) -> Option<String> {
        let timeout = self.timeout.unwrap_or(Duration::MAX);
        loop {
            let deadline = last_contact.saturating_add(timeout);
            let get_remaining_time = || deadline.saturating_sub(read_uptime());
            let sleep_result = cancellation.recv_timeout(POLL_INTERVAL.min(get_remaining_time()));
            if sleep_result == Err(RecvTimeoutError::Disconnected) {
                return None;
            }
            let request_start = read_uptime();
            if request_start >= deadline {
                return Some(format!("neither the Master nor the API server answered for {} s", timeout.as_secs()));
            }
            match self.master.check_fencing(REQUEST_TIMEOUT.min(deadline - request_start), None) {
                Some(FencingResponse::Run | FencingResponse::Alive) => last_contact = request_start,
                Some(FencingResponse::Stop) => return Some("the Master has superseded this driver".to_owned()),
                Some(FencingResponse::Wait) | None => {
                    let (probe_start, probe_timeout) = (read_uptime(), REQUEST_TIMEOUT.min(get_remaining_time()));
                    if self.timeout.is_some() && !probe_timeout.is_zero() && self.probe_api_server(probe_timeout) {
                        last_contact = probe_start;
                    }
                }
            }
        }
    }

    /// Whether the API server is reachable, which proves that this node is not partitioned.
    ///
    /// Its TLS port answers plain HTTP with status 400 or with a TLS alert. Any other status comes from a proxy, which
    /// may run in this pod.
    fn probe_api_server(&self, timeout: Duration) -> bool {
        match configure_client(timeout).build().new_agent().get(&self.api_server_url).call() {
            Ok(response) => response.status() == StatusCode::BAD_REQUEST,
            Err(error) => matches!(error, ureq::Error::Protocol(_)),
        }
    }
}
