//! The formats in which the operator stores its state in Kubernetes.
//!
//! | Stored in | Type | Version |
//! |---|---|---|
//! | `status.record` | [`Checkpoint`] | Field `version` |
//! | The final-record annotation | [`FinalRecord`] | That of its checkpoint |
//! | The job's Secret | [`secret::JobSecretData`] | Field `version` of each JSON entry |
//! | Pod labels and annotations | [`PodMetadata`] | Annotation `sparkstandalone.io/format-version` |
//! | Labels of the job's objects | [`object`] | That of the checkpoint |
//! | The checkpoint and the Secret | [`compute_spec_hash`] | That of the checkpoint |
//!
//! An absent version means 1. During a rolling upgrade, old replicas read what new ones write, so:
//!
//! - Each field declares its serialized name, which is independent of its Rust name and never changes.
//! - A new field is optional and keeps the version. An old replica ignores it, and drops it on its next write.
//! - Any other change needs a new version, which an old replica rejects with a [`DecodeError`].
//! - A value that cannot be decoded is never replaced by a default.

mod checkpoint;
mod diagnosis;
mod final_record;
mod format;
pub mod object;
mod plan;
mod pod;
pub mod secret;
mod spec_hash;
mod termination;

pub use checkpoint::{Application, Attempt, Checkpoint, Conflict, ExecutorLimits, PastAttempt, Profile, SequenceId};
pub use diagnosis::Diagnosis;
pub use final_record::{FINAL_RECORD_ANNOTATION, FinalRecord};
pub use format::{DecodeError, FormatVersion, decode_json};
pub use plan::{Counts, DEFAULT_GPU, ExecutorSize, Plan, RequestedSize, Restart, RolePlan};
pub use pod::{ExecutorMetadata, PodMetadata, PodRole};
pub use secret::{DriverEndpoint, Encryption, HostPort, ResolvedSpec};
pub use spec_hash::{CLIENT_SPEC_HASH, compute_spec_hash};
pub use termination::{Reason, Termination, truncate_message};
