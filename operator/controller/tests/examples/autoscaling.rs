//! What pending jobs request from a node autoscaler.

use spark_standalone_controller::*;
use spark_standalone_job_config::{RestartLimits, RunSpec};

use crate::cluster::*;

/// The cores of each pod that lacks capacity, if a new Worker would have 16.
fn list_unschedulable_cores(cluster: &Cluster) -> Vec<i64> {
    cluster
        .controller
        .scheduler()
        .list_unschedulable_pods(5, |size| size.cores <= 16)
        .iter()
        .map(|pod| pod.size.cores)
        .collect()
}

#[test]
fn each_node_is_represented_by_its_oldest_bound_pod() {
    let mut cluster = Cluster::new(&[2, 2]);
    let first = cluster.submit_job(build_driver_only_run(1));
    cluster.advance_seconds(1);
    let second = cluster.submit_job(build_driver_only_run(1));
    cluster.new_pod_phase = Phase::Unbound;
    cluster.submit_job(build_driver_only_run(2));
    for job in [first, second] {
        assert_eq!(
            Vec::from_iter(cluster.controller.list_oldest_pods()),
            [&cluster.pods[&cluster.get_driver_key(job)]]
        );
        cluster.exit_driver(job, 0);
    }
    assert_eq!(cluster.controller.list_oldest_pods().count(), 0);
}

#[test]
fn a_job_that_backs_off_or_is_suspended_requests_nothing() {
    let mut cluster = Cluster::new(&[4]);
    let restart = RestartLimits { retries: 1, interval_seconds: Some(30), ..RestartLimits::default() };
    let job = cluster.submit_job(RunSpec { restart, ..build_driver_only_run(3) });
    cluster.exit_driver(job, 1);
    cluster.submit_job(build_driver_only_run(4));
    assert!(list_unschedulable_cores(&cluster).is_empty());
    cluster.advance_seconds(31);
    assert_eq!(list_unschedulable_cores(&cluster), [3]);
    cluster.edit_spec(job, |spec| spec.suspend = true);
    assert!(list_unschedulable_cores(&cluster).is_empty());
}
