//! The warnings that the jobs of this suite should have.

use e2e::{Fields, Job};

/// Expects one warning for a job that names its own image, for which the chart builds no CDS archive, and otherwise none.
#[track_caller]
pub fn assert_expected_warnings(job: &Job) {
    let object = job.object();
    let warnings = object.items("status.warnings");
    assert_eq!(warnings.len(), usize::from(object.at("spec.image").is_string()), "{warnings:?}");
    assert!(warnings.iter().all(|warning| warning.to_string().contains("ArchiveImageMismatch")), "{warnings:?}");
}
