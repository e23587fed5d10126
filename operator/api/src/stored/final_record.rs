//! The annotation that prevents a finished job from running again when it is restored from a backup.
//!
//! The API server drops `status` from an object that is created, and keeps its annotations.

use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::format::{DecodeError, decode_json};
use crate::time::Millis;

pub const FINAL_RECORD_ANNOTATION: &str = "sparkstandalone.io/final-record";
/// A sequence ID further in the future is rejected, because it would shift all later IDs in the cluster.
const MAX_CLOCK_SKEW: Millis = 3_600_000;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FinalRecord {
    /// The name of the object that ran. A copy with another name is a new job.
    #[serde(rename = "name")]
    pub name: String,
    /// The UID of the object that ran.
    #[serde(rename = "uid")]
    pub uid: String,
    #[serde(rename = "record")]
    pub checkpoint: Checkpoint,
}

impl FinalRecord {
    /// `None` unless the run has an outcome. A driver that is still terminating is not part of a backup.
    pub fn new(name: &str, uid: &str, checkpoint: &Checkpoint) -> Option<Self> {
        checkpoint.outcome.as_ref()?;
        let checkpoint = Checkpoint { attempt: None, application: None, ..checkpoint.clone() };
        Some(Self { name: name.to_owned(), uid: uid.to_owned(), checkpoint })
    }

    /// `Ok(None)` if `annotation` does not describe a finished run of the job `name`.
    pub fn decode(annotation: &str, name: &str, now: Millis) -> Result<Option<Self>, DecodeError> {
        let decoded: Self = decode_json(FINAL_RECORD_ANNOTATION, annotation.as_bytes())?;
        let checkpoint = &decoded.checkpoint;
        let latest_id = checkpoint.driver_id.max(checkpoint.last_application.unwrap_or_default());
        let is_plausible = latest_id.time() <= now + MAX_CLOCK_SKEW;
        Ok(Self::new(name, &decoded.uid, checkpoint).filter(|_| decoded.name == name && is_plausible))
    }
}
