//! What a restart, a rerun or a loss of any job would change.

use std::collections::BTreeMap;

use e2e::command::list;
use e2e::{Fields, Namespace, Pod, Value, json, wait};

const JOB_FIELDS: [&str; 9] = [
    "metadata.uid",
    "metadata.generation",
    "status.applicationState.state",
    "status.attempts",
    "status.sparkApplicationId",
    "status.terminationTime",
    "status.record.ticket",
    "status.record.launch",
    "status.record.serial",
];

/// Each SparkApplication's identity and pods, by name.
pub struct Snapshot(BTreeMap<String, Value>);

impl Snapshot {
    pub fn capture(namespace: &Namespace) -> Self {
        let describe_job = |job: Value| {
            let fields = JOB_FIELDS.map(|path| (path, job.at(path).clone())).into_iter().collect();
            (job.text("metadata.name").to_owned(), fields)
        };
        let mut jobs: BTreeMap<String, Value> =
            list(&["-n", &namespace.name, "ssapp"]).into_iter().map(describe_job).collect();
        for pod in Pod::list(&namespace.name, "spark-role") {
            let labels = pod.object.at("metadata.labels");
            // A prestarted executor is deleted after scheduling.holdSeconds, with or without an upgrade.
            if labels["spark-role"] == "driver" || !pod.stands_by() {
                let job = jobs.entry(labels["sparkstandalone.io/application"].as_str().expect("a job name").to_owned());
                job.or_default()["pods"][&pod.name] =
                    json!([pod.object.at("metadata.uid"), pod.phase(), pod.restarts(), pod.is_terminating()]);
            }
        }
        Self(jobs)
    }

    pub fn assert_unchanged(&self, namespace: &Namespace, rollout_description: &str) {
        wait::stays("the jobs are unchanged", || {
            let actual = Self::capture(namespace).0;
            assert!(actual.keys().eq(self.0.keys()), "after {rollout_description} the jobs are {:?}", actual.keys());
            for (name, expected) in &self.0 {
                assert_eq!(actual[name], *expected, "job {name} after {rollout_description}");
            }
            true
        });
    }

    pub fn assert_job_unchanged(&self, namespace: &Namespace, name: &str) {
        assert_eq!(Self::capture(namespace).0[name], self.0[name]);
    }
}
