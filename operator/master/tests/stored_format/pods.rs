//! The labels and annotations by which a new leader finds a job's pods.

use spark_standalone::stored::PodInfo;
use spark_standalone_controller::{PodView, Role};

use crate::{Snapshot, decode_object, load_snapshot, load_snapshots};

fn decode_pods(snapshot: &Snapshot) -> Vec<(Role, PodView)> {
    let claims = snapshot.pods.iter().map(|pod| PodInfo::new(pod, "spark-system").job_pod.expect("a job's pod"));
    let job_id = decode_object(&snapshot.job).compute_id();
    claims.inspect(|(key, _)| assert_eq!(key.job, job_id)).map(|(key, view)| (key.role, view)).collect()
}

#[test]
fn the_pod_of_each_started_attempt_is_found_on_its_node() {
    let mut attempt_count = 0;
    for (state, snapshot) in load_snapshots() {
        let (record, pods) = (snapshot.decode_record(), decode_pods(&snapshot));
        let Some(attempt) = record.attempt.filter(|attempt| attempt.pod_uid.is_some()) else { continue };
        let (_, driver) = pods.iter().find(|(role, _)| *role == Role::Driver(record.driver_pod_sequence)).expect(state);
        assert_eq!((Some(&driver.uid), &*driver.node), (attempt.pod_uid.as_ref(), attempt.node.as_str()), "{state}");
        assert_eq!(driver.size.cores, 1, "{state}");
        attempt_count += 1;
    }
    assert_eq!(attempt_count, 5);
}

#[test]
fn executors_keep_their_ids_profiles_sizes_and_assignments() {
    for (state, is_prestarted) in [("prestarted-executor", true), ("running", false), ("client-running", false)] {
        let snapshot = load_snapshot(state);
        let (record, mut pods) = (snapshot.decode_record(), decode_pods(&snapshot));
        pods.retain(|(role, view)| matches!(role, Role::Executor(_)) && !view.is_deleting);
        let [(Role::Executor(id), executor)] = &pods[..] else { panic!("{state}: {pods:?}") };
        assert!(*id < record.executor_id_limit, "{state}");
        assert_eq!(
            (executor.is_prestarted, executor.profile_id, executor.size.cores),
            (is_prestarted, 0, 1),
            "{state}"
        );
        if let Some(profile) = record.profile(0) {
            assert_eq!(executor.size.memory_mb, profile.resources.pod.memory_mb, "{state}");
        }
    }
}
