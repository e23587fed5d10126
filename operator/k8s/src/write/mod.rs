//! The writers, which turn the controller's actions into API requests. Each method returns its result: spawning,
//! cancellation and reporting are the dispatcher's job.

mod cache;
mod companion;
mod error;
mod events;
mod final_record;
#[cfg(test)]
pub mod fixtures;
mod inspect;
mod job;
mod objects;
mod pods;
mod secret;
mod status;
mod submission;

pub use companion::CompanionWriter;
pub use error::WriteError;
pub use events::{EventPublisher, find_new_termination};
pub use final_record::repair_final_record;
pub use inspect::PodInspector;
pub use job::JobContext;
pub use objects::{delete_job, report_decode_error};
pub use pods::{DriverPodRequest, ExecutorPodRequest, PodAssignment, PodRef, PodWriter};
pub use secret::{JobSecretData, SecretReadError, SecretWriter};
pub use status::{SaveOutcome, StatusWriter};
