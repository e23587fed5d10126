//! The lifecycle of jobs, without I/O or a clock.
//!
//! One [`Controller`] lives for one leader epoch. Its owner passes it [`Event`]s and requests, calls
//! [`Controller::poll`], executes the [`Action`]s, and polls again after more input or at
//! [`Controller::next_deadline`]. Everything that must outlive the epoch is in each job's checkpoint and Secret.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `event`, `action`, `spec`, `pod`, `settings` | The types of the interface |
//! | `controller` | Recovery, the routing of input to jobs, pending requests, and the reconciliation loop |
//! | `job` | The rules of one job: its run, attempts, application and executors |
//! | `state` | The parts of a job's state, and fencing |
//! | `scheduling`, `pending` | The adapter to the scheduler |
//! | `api_outage` | The reply to a watchdog while there is no leader |

mod action;
mod api_outage;
mod context;
mod controller;
mod event;
mod job;
mod pending;
mod pod;
mod priority_queue;
mod scheduling;
mod settings;
mod spec;
mod state;

pub use action::{Action, ClientJob, DriverMessage, ExecutorEnd, FencingDecision, NewExecutor, RequestId};
pub use api_outage::{Peer, PeerView, confirm_api_outage};
pub use controller::{AttemptPod, ClientQuery, Controller};
pub use event::{ApplicationEvent, Event, Registration, SecretError};
pub use pod::{Phase, PodKey, PodView, Role};
pub use settings::Settings;
pub use spec::{Companion, JobObject, JobSpec, ResolvedRun};
