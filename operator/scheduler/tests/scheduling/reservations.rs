//! Starvation protection for overdue admission requests.

use spark_standalone_scheduler::*;

use crate::cluster::*;

#[test]
fn an_overdue_job_reserves_only_the_node_that_it_needs() {
    let mut cluster = Cluster::new(&[4, 2]);
    let [blocker, large] = [1, 4].map(|cores| cluster.submit_job(driver_only_job(cores)));
    cluster.advance_seconds(59);
    let early = cluster.submit_job(driver_only_job(1));
    cluster.advance_seconds(1);
    let [second, third] = [2, 2].map(|cores| cluster.submit_job(driver_only_job(cores)));
    assert_eq!([early, second, third].map(|job| cluster.get_driver_node(job)), [Some("w0"), Some("w1"), None]);
    assert_eq!(cluster.get_pending_reason(third), PendingReason::NodesReserved);
    cluster.finish_job(blocker);
    cluster.finish_job(early);
    assert_eq!(cluster.get_driver_node(large), Some("w0"));
}

#[test]
fn a_reservation_moves_to_another_node_after_the_drain_timeout() {
    let mut cluster = Cluster::new(&[4, 4]);
    let [_endless, finite, large] = [2, 3, 4].map(|cores| cluster.submit_job(driver_only_job(cores)));
    cluster.advance_seconds(670);
    let later = [1, 1, 1].map(|cores| cluster.submit_job(driver_only_job(cores)));
    assert_eq!(later.map(|job| cluster.get_driver_node(job)), [Some("w0"), Some("w0"), None]);
    cluster.finish_job(finite);
    assert_eq!(cluster.get_driver_node(large), Some("w1"));
}

#[test]
fn a_job_that_no_reservation_can_help_does_not_reset_the_drain_timeout_of_a_later_job() {
    let mut cluster = Cluster::new(&[4]);
    cluster.set_capacity(1, NodeCapacity { allocatable: node_size(8), ..build_capacity(node_size(4)) });
    for cores in [8, 2, 3, 4] {
        cluster.submit_job(driver_only_job(cores));
    }
    cluster.advance_seconds(670);
    let small = cluster.submit_job(driver_only_job(1));
    assert_eq!(cluster.get_driver_node(small), Some("w0"));
}

#[test]
fn an_overdue_job_reserves_quota() {
    let mut cluster = Cluster::new(&[20]);
    cluster.set_quota(4);
    let [blocker, large] = [1, 4].map(|cores| cluster.submit_job(driver_only_job(cores)));
    cluster.advance_seconds(60);
    let late = cluster.submit_job(driver_only_job(1));
    assert_eq!(cluster.get_pending_reason(late), PendingReason::QuotaReserved { namespace: NAMESPACE.into() });
    cluster.finish_job(blocker);
    assert_eq!([large, late].map(|job| cluster.get_driver_node(job)), [Some("w0"), None]);
}

#[test]
fn a_job_that_reserves_a_node_also_reserves_exactly_its_size_of_the_quota() {
    let mut cluster = Cluster::new(&[4, 3]);
    cluster.set_quota(6);
    let [blocker, large] = [1, 4].map(|cores| cluster.submit_job(driver_only_job(cores)));
    cluster.advance_seconds(60);
    let later = [3, 1].map(|cores| cluster.submit_job(driver_only_job(cores)));
    assert_eq!(later.map(|job| cluster.get_driver_node(job)), [None, Some("w1")]);
    cluster.finish_job(blocker);
    assert_eq!(cluster.get_driver_node(large), Some("w0"));
}

#[test]
fn a_reservation_persists_while_max_drivers_is_reached() {
    let mut cluster = Cluster::with_settings(&[4, 2], |settings| settings.max_drivers = Some(2));
    let [blocker, large] = [1, 4].map(|cores| cluster.submit_job(driver_only_job(cores)));
    cluster.advance_seconds(60);
    let unbounded = cluster.start_job(unbounded_job(1));
    assert_eq!(cluster.format_executors(unbounded), "w1:1");
    assert_eq!(cluster.get_pending_reason(large), PendingReason::MaxDrivers { limit: 2 });
    cluster.finish_job(blocker);
    assert_eq!(cluster.get_driver_node(large), Some("w0"));
}

#[test]
fn a_job_that_can_never_fit_reserves_nothing() {
    let mut cluster = Cluster::new(&[4]);
    cluster.set_quota(6);
    for cores in [5, 7] {
        cluster.submit_job(driver_only_job(cores));
    }
    cluster.advance_seconds(600);
    let job = cluster.submit_job(driver_only_job(4));
    assert_eq!(cluster.get_driver_node(job), Some("w0"));
}
