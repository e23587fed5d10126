//! The events, other than an edit or a requeue, that reconcile a schedule.

use std::collections::HashMap;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Api;
use kube::api::{DynamicObject, ObjectMeta};
use kube::runtime::utils::Backoff;
use spark_standalone_api::schedule::SCHEDULE_LABEL;
use spark_standalone_k8s::{Change, RetryPolicy, watch_changes};
use tokio::time::{Instant, sleep};

use super::objects::{Run, get_run_resource};

const CLOCK_POLL_INTERVAL: Duration = Duration::from_secs(10);
const MAX_CLOCK_STEP: SignedDuration = SignedDuration::from_millis(500);
/// kube resets the backoff before each list, so the initial delay also limits the rate of failing lists.
const WATCH_RETRY_POLICY: RetryPolicy = RetryPolicy::new(Duration::from_millis(800), Duration::from_millis(3200));

/// Yields an object with the namespace and owners of each job whose [`Run`] has changed. Most status updates change
/// no `Run`, and each would otherwise cost a consistent list of the schedule's jobs.
pub fn watch_runs(client: kube::Client) -> impl Stream<Item = DynamicObject> + Send {
    let mut index = RunIndex::default();
    watch_changes(Api::all_with(client, &get_run_resource()), SCHEDULE_LABEL, IndexEntry::from_job)
        .filter_map(move |change| std::future::ready(index.apply_change(change)))
}

/// The last observed state of each run, by UID.
#[derive(Default)]
struct RunIndex(HashMap<String, IndexEntry>);

#[derive(Clone, PartialEq)]
struct IndexEntry {
    namespace: Option<String>,
    owners: Option<Vec<OwnerReference>>,
    run: Run,
}

impl IndexEntry {
    fn from_job(job: DynamicObject) -> Option<Self> {
        Some(Self {
            run: Run::from_job(&job)?,
            namespace: job.metadata.namespace,
            owners: job.metadata.owner_references,
        })
    }
}

impl RunIndex {
    fn apply_change(&mut self, change: Change<Option<IndexEntry>>) -> Option<DynamicObject> {
        let IndexEntry { namespace, owners, run } = match change {
            Change::Applied(uid, Some(entry)) => {
                (self.0.insert(uid, entry.clone()).as_ref() != Some(&entry)).then_some(entry)?
            }
            Change::Applied(uid, None) | Change::Deleted(uid) => self.0.remove(&uid)?,
            Change::Listed => return None,
        };
        let metadata = ObjectMeta { name: Some(run.name), namespace, owner_references: owners, ..Default::default() };
        Some(DynamicObject { types: None, metadata, data: Default::default() })
    }
}

/// Yields after the wall clock has been set. Requeues use the monotonic clock, which does not follow it.
pub fn detect_clock_steps() -> impl Stream<Item = ()> + Send {
    stream::repeat(()).then(|()| async {
        let (wall_start, monotonic_start) = (Timestamp::now(), Instant::now());
        loop {
            sleep(CLOCK_POLL_INTERVAL).await;
            if Timestamp::now().duration_since(wall_start + monotonic_start.elapsed()).abs() > MAX_CLOCK_STEP {
                return;
            }
        }
    })
}

#[derive(Default)]
pub struct WatchBackoff {
    failure_count: u32,
}

impl Iterator for WatchBackoff {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        self.failure_count = self.failure_count.saturating_add(1);
        Some(WATCH_RETRY_POLICY.get_delay(self.failure_count))
    }
}

impl Backoff for WatchBackoff {
    fn reset(&mut self) {
        self.failure_count = 0;
    }
}

#[test]
fn only_a_change_of_the_run_or_its_deletion_triggers_the_owner() {
    use kube::ResourceExt;
    use serde_json::json;

    let schedule = json!({"metadata": {"name": "nightly", "uid": "schedule-uid"}, "spec": {"template": {}}});
    let mut job = super::objects::build_held_job(&serde_json::from_value(schedule).unwrap(), Timestamp::UNIX_EPOCH);
    (job.metadata.namespace, job.metadata.uid) = (Some("team".into()), Some("uid".into()));
    let mut index = RunIndex::default();
    let mut apply_status = |status| {
        job.data["status"] = status;
        index.apply_change(Change::Applied("uid".into(), IndexEntry::from_job(job.clone())))
    };
    let trigger = apply_status(json!(null)).unwrap();
    assert_eq!((trigger.namespace().unwrap(), &trigger.owner_references()[0].name), ("team".into(), &"nightly".into()));
    assert!(apply_status(json!({"applicationState": {"state": "RUNNING"}})).is_none());
    assert!(apply_status(json!({"applicationState": {"state": "COMPLETED"}})).is_some());
    assert_eq!(index.apply_change(Change::Deleted("uid".into())), Some(trigger));
    assert!(index.0.is_empty());
}
