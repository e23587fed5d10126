//! The status that a new leader derives from a released checkpoint, against the status that the release wrote.

use spark_standalone_api::JobKind;
use spark_standalone_api::status::Progress;
use spark_standalone_api::stored::Reason;
use spark_standalone_diagnostics::status::{StatusContext, build_status};
use spark_standalone_diagnostics::{JobProgress, JobView, StoredJob};

use crate::{assert_contains_fields, load_snapshots};

#[test]
fn status_is_derived_from_the_checkpoint_as_before() {
    for (state, snapshot) in load_snapshots() {
        let StoredJob { view, checkpoint, warnings, .. } = StoredJob::decode(&snapshot.job).unwrap();
        let previous: Progress = serde_json::from_value(snapshot.job["status"].clone()).unwrap();
        // These keep their stored message: without a diagnosis the hint for a deadline is a general one, and the hint
        // for an invalid spec has been reworded since.
        let changed_hints = [Reason::DeadlineExceeded, Reason::Invalid];
        let outcome = view.outcome.as_ref().filter(|outcome| !changed_hints.contains(&outcome.reason));
        let message = outcome.map_or(view.message.clone(), |outcome| JobProgress::Finished(outcome).to_message(None));
        let kind = if snapshot.job["kind"] == "SparkDriver" { JobKind::Driver } else { JobKind::Application };
        let context = StatusContext {
            generation: previous.observed_generation,
            previous_conditions: &previous.conditions,
            warnings,
            checkpoint: checkpoint.as_ref(),
            now: 0,
        };
        let mut status = build_status(kind, &JobView { message, ..view }, context);
        // The first release did not write this condition.
        status["conditions"].as_array_mut().unwrap().retain(|condition| condition["type"] != "Finished");
        assert_contains_fields(&status, &snapshot.job["status"], state);
    }
}
