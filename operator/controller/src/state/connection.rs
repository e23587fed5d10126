//! The connection to a job's SparkContext, and the messages that wait for it.

use spark_standalone_api::Millis;
use spark_standalone_api::stored::SequenceId;
use spark_standalone_diagnostics::ApplicationRemoval;
use spark_standalone_scheduler::compute_backoff;

use crate::action::DriverMessage;

const INITIAL_RECONNECT_BACKOFF: Millis = 250;
const MAX_RECONNECT_BACKOFF: Millis = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Disconnected {
        retry_at: Millis,
        failure_count: u32,
    },
    Connecting {
        failure_count: u32,
    },
    /// The driver is connected, and waits for `DriverMessage::Registered`.
    Unacknowledged,
    Established,
}

const INITIAL_STATE: State = State::Disconnected { retry_at: 0, failure_count: 0 };

#[derive(Debug)]
pub(crate) struct Connection {
    state: State,
    /// When the connection last closed, or else when this leader first saw the job.
    disconnected_at: Millis,
    outbox: Vec<DriverMessage>,
    /// Ended applications whose driver has not been told. A driver exits when it is, so the end must be durable first.
    pending_removals: Vec<(SequenceId, ApplicationRemoval)>,
}

impl Connection {
    pub fn new(now: Millis) -> Self {
        Self { state: INITIAL_STATE, disconnected_at: now, outbox: Vec::new(), pending_removals: Vec::new() }
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.state, State::Unacknowledged | State::Established)
    }

    pub fn disconnected_since(&self) -> Option<Millis> {
        (!self.is_connected()).then_some(self.disconnected_at)
    }

    pub fn retry_at(&self) -> Option<Millis> {
        match self.state {
            State::Disconnected { retry_at, .. } => Some(retry_at),
            _ => None,
        }
    }

    /// The number of consecutive failed reconnections.
    pub fn failure_count(&self) -> u32 {
        match self.state {
            State::Disconnected { failure_count, .. } | State::Connecting { failure_count } => failure_count,
            State::Unacknowledged | State::Established => 0,
        }
    }

    pub fn begin_reconnect(&mut self) {
        self.state = State::Connecting { failure_count: self.failure_count() };
    }

    /// A reconnected driver is acknowledged too, because the previous leader may have stopped before it did that.
    pub fn connect(&mut self) {
        self.state = State::Unacknowledged;
    }

    pub fn disconnect(&mut self, now: Millis) {
        let failure_count = if self.is_connected() {
            self.disconnected_at = now;
            0
        } else {
            self.failure_count().saturating_add(1)
        };
        let retry_at = now + compute_backoff(INITIAL_RECONNECT_BACKOFF, failure_count, MAX_RECONNECT_BACKOFF);
        self.state = State::Disconnected { retry_at, failure_count };
    }

    pub fn enqueue(&mut self, message: DriverMessage) {
        self.outbox.push(message);
    }

    /// Returns the messages to send now. The first one that a driver gets is the acknowledgement of its registration.
    pub fn take_messages(&mut self, is_registration_saved: bool) -> Vec<DriverMessage> {
        if self.state == State::Unacknowledged && is_registration_saved {
            self.state = State::Established;
            self.outbox.insert(0, DriverMessage::Registered);
        }
        if self.state == State::Established { std::mem::take(&mut self.outbox) } else { Vec::new() }
    }

    /// Drops the messages for the application `application_id`, and queues its removal.
    pub fn end_application(&mut self, application_id: SequenceId, cause: ApplicationRemoval) {
        self.state = INITIAL_STATE;
        self.outbox.clear();
        self.pending_removals.push((application_id, cause));
    }

    pub fn has_pending_removals(&self) -> bool {
        !self.pending_removals.is_empty()
    }

    pub fn take_removals(&mut self) -> Vec<(SequenceId, ApplicationRemoval)> {
        std::mem::take(&mut self.pending_removals)
    }
}
