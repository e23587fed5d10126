//! The pending pods that are reported to a node autoscaler.

use spark_standalone_scheduler::*;

use crate::cluster::*;

/// The cores of at most five unschedulable pods, where a new node would have 16.
fn list_unschedulable_cores(cluster: &Cluster) -> Vec<i64> {
    cluster.scheduler.list_unschedulable_pods(5, |size| size.cores <= 16).iter().map(|pod| pod.size.cores).collect()
}

fn build_full_cluster(update: impl FnOnce(&mut PlacementSettings)) -> Cluster {
    let mut cluster = Cluster::with_settings(&[4], update);
    cluster.submit_job(driver_only_job(4));
    cluster
}

#[test]
fn each_queued_job_reports_its_driver_and_first_executor_until_a_node_is_added() {
    let mut cluster = build_full_cluster(|_| {});
    assert!(list_unschedulable_cores(&cluster).is_empty());
    for cores in [2, 3, 4] {
        cluster.submit_job(fixed_job(9, cores));
    }
    assert_eq!(list_unschedulable_cores(&cluster), [1, 2, 1, 3, 1]);
    cluster.set_cores(1, 12);
    assert!(list_unschedulable_cores(&cluster).is_empty());
    assert_eq!(cluster.scheduler.list_nodes_in_use(), [node_name(0), node_name(1)].into());
}

#[test]
fn a_node_that_has_only_a_hold_is_not_in_use() {
    let mut cluster = Cluster::new(&[1, 4]);
    let job = cluster.submit_job(fixed_job(1, 2));
    assert_eq!(cluster.scheduler.get_hold(job).unwrap().node, node_name(1));
    assert_eq!(cluster.scheduler.list_nodes_in_use(), [node_name(0)].into());
}

#[test]
fn a_job_that_exceeds_the_existing_nodes_reports_only_the_pod_that_does_not_fit() {
    let mut cluster = Cluster::new(&[4]);
    cluster.submit_job(fixed_job(1, 17));
    cluster.submit_job(fixed_job(1, 8));
    assert_eq!(list_unschedulable_cores(&cluster), [8]);
}

#[test]
fn an_empty_pool_reports_pending_pods() {
    let mut cluster = Cluster::new(&[]);
    cluster.submit_job(fixed_job(1, 2));
    assert_eq!(list_unschedulable_cores(&cluster), [1, 2]);
}

#[test]
fn a_running_job_reports_its_missing_executors_unless_it_is_unbounded() {
    for (spec, expected) in [
        (fixed_job(4, 2), vec![2, 2, 2]),
        (unbounded_job(2), vec![]),
        (elastic_job(), vec![]),
        (JobSpec { max_cores: Some(9), ..elastic_job() }, vec![1]),
    ] {
        let mut cluster = Cluster::new(&[4]);
        cluster.start_job(spec);
        assert_eq!(list_unschedulable_cores(&cluster), expected);
    }
}

#[test]
fn the_quota_limits_the_reported_pods() {
    let mut cluster = build_full_cluster(|_| {});
    for cores in [2, 2, 8] {
        cluster.submit_job(driver_only_job(cores));
    }
    for (quota, expected) in [(5, vec![]), (7, vec![2]), (9, vec![2, 2]), (16, vec![2, 2, 8])] {
        cluster.set_quota(quota);
        assert_eq!(list_unschedulable_cores(&cluster), expected, "with a quota of {quota} cores");
    }
}

#[test]
fn max_drivers_limits_the_reported_pods() {
    for (max_drivers, expected) in [(1, vec![]), (2, vec![2])] {
        let mut cluster = build_full_cluster(|settings| settings.max_drivers = Some(max_drivers));
        cluster.submit_job(driver_only_job(2));
        cluster.submit_job(driver_only_job(3));
        assert_eq!(list_unschedulable_cores(&cluster), expected);
    }
}
