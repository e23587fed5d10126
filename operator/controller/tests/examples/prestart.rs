//! The first executor's pod, which starts together with the driver.

use spark_standalone_api::ExecutorResources;
use spark_standalone_controller::*;
use spark_standalone_job_config::RunSpec;

use crate::cluster::*;
use crate::fixtures::*;

fn build_prestart_run(heap_mb: u32, executors: u32) -> RunSpec {
    RunSpec { prestart_heap_mb: Some(heap_mb), ..build_run(executors, 1) }
}

fn count_prestarted_pods(cluster: &Cluster) -> usize {
    cluster.pods.values().filter(|pod| pod.is_prestarted).count()
}

fn list_announced_ids(cluster: &Cluster) -> Vec<u32> {
    let id = |action: &Action| match action {
        Action::SendToDriver(
            _,
            _,
            DriverMessage::ExecutorAdded { id, .. } | DriverMessage::ExecutorEnded { id, .. },
        ) => Some(*id),
        _ => None,
    };
    cluster.actions.iter().filter_map(id).collect()
}

#[test]
fn it_takes_the_held_capacity_and_becomes_the_first_executor() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.submit_job(build_prestart_run(HEAP_MB, 2));
    assert_eq!((count_prestarted_pods(&cluster), cluster.count_allocated_cores()), (1, 2));
    cluster.register_driver(job, None);
    assert_eq!((count_prestarted_pods(&cluster), cluster.count_allocated_cores()), (0, 3));
    assert_eq!((cluster.list_executor_ids(job), list_announced_ids(&cluster)), (vec![0, 1], vec![0, 1]));
}

#[test]
fn executors_go_where_they_would_without_it() {
    let pools: [&[i64]; 5] = [&[10, 10], &[4, 4, 4], &[3, 9, 2], &[9, 3, 8, 8], &[1, 2]];
    for (cores, executors) in pools.into_iter().flat_map(|cores| (1..=9).map(move |executors| (cores, executors))) {
        for spread_out in [true, false] {
            let [with, without] = [build_prestart_run(HEAP_MB, executors), build_run(executors, 1)].map(|run| {
                let mut cluster = Cluster::with_settings(cores, |settings| settings.spread_out_apps = spread_out);
                let job = cluster.start_job(run);
                let mut nodes: Vec<_> = cluster.list_executor_pods(job).map(|(_, pod)| pod.node.clone()).collect();
                nodes.sort();
                nodes
            });
            assert_eq!(with, without, "{cores:?}, {executors} executors, spread: {spread_out}");
        }
    }
}

#[test]
fn it_waits_for_a_driver_that_requests_no_executor_yet() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.submit_job(build_prestart_run(HEAP_MB, 2));
    cluster.register_driver(job, Some(0));
    assert_eq!(count_prestarted_pods(&cluster), 1);
    let request = build_profile(ExecutorResources { pod: build_pod_size(1), elastic_cpu_millis: None }, Some(1));
    cluster.send_application_event(job, ApplicationEvent::ExecutorsRequested(vec![request]));
    assert_eq!(cluster.list_executor_ids(job), [0]);
}

#[test]
fn one_of_the_wrong_size_is_replaced_and_no_later_job_gets_its_capacity() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.submit_job(build_prestart_run(HEAP_MB + 200, 1));
    let later = cluster.submit_job(build_driver_only_run(1));
    cluster.register_driver(job, None);
    assert_eq!(
        (count_prestarted_pods(&cluster), cluster.list_executor_ids(job), list_announced_ids(&cluster)),
        (0, vec![1], vec![1])
    );
    assert_eq!(cluster.get_driver_node(later), None);
}

#[test]
fn one_that_fails_is_not_tried_again_and_the_capacity_stays_held() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.submit_job(build_prestart_run(HEAP_MB, 1));
    cluster.exit_executor(job, 0, 1);
    assert_eq!((count_prestarted_pods(&cluster), cluster.count_allocated_cores()), (0, 2));
    cluster.register_driver(job, None);
    assert_eq!((list_announced_ids(&cluster), cluster.get_checkpoint(job).failed_executor), (vec![1], None));
}

#[test]
fn it_ends_with_the_hold_and_with_the_driver() {
    let mut cluster = Cluster::new(&[4]);
    let (brief, _idle) =
        (cluster.submit_job(build_prestart_run(HEAP_MB, 1)), cluster.submit_job(build_prestart_run(HEAP_MB, 1)));
    cluster.exit_driver(brief, 0);
    assert_eq!(count_prestarted_pods(&cluster), 1);
    cluster.advance_seconds(121);
    assert_eq!((count_prestarted_pods(&cluster), cluster.count_allocated_cores()), (0, 1));
}

#[test]
fn a_new_leader_holds_the_capacity_of_one_that_was_never_activated_and_no_other() {
    for (target, later_node) in [(0, None), (1, Some("w0"))] {
        let mut cluster = Cluster::new(&[2]);
        let job = cluster.submit_job(build_prestart_run(HEAP_MB, 1));
        cluster.register_driver(job, Some(target));
        let later = cluster.submit_job(build_driver_only_run(1));
        let cores = 2 + i64::from(target);
        cluster.fail_over(&[cores]);
        assert_eq!((cluster.get_driver_node(later), cluster.count_allocated_cores()), (later_node, cores));
    }
}

#[test]
fn a_lost_activation_is_repeated() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.submit_job(build_prestart_run(HEAP_MB, 1));
    cluster.ignores_pod_requests = true;
    cluster.register_driver(job, None);
    cluster.ignores_pod_requests = false;
    assert_eq!(count_prestarted_pods(&cluster), 1);
    cluster.advance_seconds(3);
    assert_eq!(cluster.list_executor_ids(job), [0]);
}

#[test]
fn its_request_for_activation_is_answered_once_the_annotation_is_stored() {
    let mut cluster = Cluster::new(&[4]);
    let [job, other_job] = [(); 2].map(|()| cluster.submit_job(build_prestart_run(HEAP_MB, 1)));
    let [executor, driver] = [Role::Executor(0), Role::Driver(1)].map(|role| format_pod_uid(PodKey { job, role }));
    let requests = [(job, 1, &executor), (job, 2, &executor), (other_job, 1, &executor), (job, 1, &driver)];
    let [valid_id, invalid_ids @ ..] = requests.map(|(job_id, sequence, pod_uid)| {
        let id = cluster.generate_request_id();
        cluster.controller.request_activation(id, AttemptPod { job_id, sequence, pod_uid: pod_uid.clone() });
        id
    });
    let list_replies = |cluster: &Cluster| {
        Vec::from_iter(cluster.actions.iter().filter(|it| matches!(it, Action::ReplyToActivation(..))).cloned())
    };
    cluster.ignores_pod_requests = true;
    cluster.register_driver(job, None);
    assert_eq!(list_replies(&cluster), invalid_ids.map(|id| Action::ReplyToActivation(id, None)));
    cluster.actions.clear();
    cluster.update_pod(PodKey { job, role: Role::Executor(0) }, |pod| pod.is_prestarted = false);
    assert_eq!(list_replies(&cluster), [Action::ReplyToActivation(valid_id, Some(cluster.get_application_id(job)))]);
}
