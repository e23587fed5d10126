//! The order and the limits of the requests that jobs submit to the scheduler.

use spark_standalone_api::stored::Profile;
use spark_standalone_controller::*;
use spark_standalone_job_config::RunSpec;

use crate::cluster::*;
use crate::fixtures::*;

#[test]
fn queued_drivers_start_in_the_order_of_submission() {
    let mut cluster = Cluster::new(&[1]);
    let jobs = [(); 4].map(|()| cluster.submit_job(build_driver_only_run(1)));
    for job in jobs {
        assert_eq!(jobs.iter().filter(|job| cluster.get_driver_node(**job).is_some()).collect::<Vec<_>>(), [&job]);
        cluster.exit_driver(job, 0);
    }
}

#[test]
fn applications_are_served_in_the_order_of_registration() {
    let mut cluster = Cluster::new(&[4]);
    let [older, newer] = [(); 2].map(|()| cluster.submit_job(build_unlimited_run(1)));
    cluster.register_driver(newer, None);
    cluster.register_driver(older, None);
    cluster.set_capacity(1, build_capacity(build_node_size(2)));
    assert_eq!(cluster.describe_executors(newer), "w0:1 w1:1 w1:1");
    assert_eq!(cluster.describe_executors(older), "w0:1");
}

#[test]
fn caps_and_limits_bound_the_executors() {
    let cases = [
        (None, None, None, 2),
        (Some(7), None, None, 3),
        (None, Some(5), None, 5),
        (Some(7), Some(5), None, 3),
        (None, Some(5), Some(1), 1),
        (None, Some(3), Some(4), 3),
    ];
    for (max_cores, executor_limit, target, expected) in cases {
        let mut cluster = Cluster::with_settings(&[20], |settings| settings.default_cores = Some(4));
        let job = cluster.submit_job(RunSpec { max_cores, executor_limit, ..build_unlimited_run(2) });
        cluster.register_driver(job, target);
        assert_eq!(cluster.list_executor_pods(job).count(), expected, "{max_cores:?} {executor_limit:?} {target:?}");
    }
}

#[test]
fn profiles_share_the_cap_in_ascending_order_and_keep_their_targets() {
    let mut cluster = Cluster::new(&[20]);
    let job = cluster.submit_job(RunSpec { max_cores: Some(7), ..build_unlimited_run(1) });
    cluster.register_driver(job, Some(0));
    let build_request =
        |id, cores, target| Profile { id, ..build_profile(build_run(0, cores).executor.unwrap(), Some(target)) };
    cluster.send_application_event(
        job,
        ApplicationEvent::ExecutorsRequested(vec![build_request(2, 3, 2), build_request(0, 1, 2)]),
    );
    assert_eq!(cluster.describe_executors(job), "w0:1 w0:1 w0:3");
    cluster.send_application_event(job, ApplicationEvent::ExecutorsRequested(vec![build_request(0, 1, 0)]));
    assert_eq!(cluster.describe_executors(job), "w0:1 w0:1 w0:3");
    assert_eq!(cluster.get_checkpoint(job).profile(2).unwrap().target, Some(2));
}
