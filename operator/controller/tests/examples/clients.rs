//! Client-mode jobs.

use spark_standalone_api::stored::Reason;
use spark_standalone_controller::*;
use spark_standalone_diagnostics::{ApplicationRemoval, TerminationCause};
use spark_standalone_scheduler::JobId;

use crate::cluster::*;
use crate::fixtures::*;

fn submit_client(cluster: &mut Cluster, context_label: &str) -> JobId {
    cluster.submit_spec(JobSpec { client_context: Some(context_label.into()), ..build_spec(build_client_run(1)) })
}

fn find_client_reply(cluster: &Cluster, request_id: RequestId) -> Option<ClientJob> {
    cluster.actions.iter().find_map(|action| match action {
        Action::ReplyToClient(id, job) if *id == request_id => Some(job.clone()),
        _ => None,
    })
}

fn look_up_context(cluster: &mut Cluster, namespace: &str, label: &str) -> Option<ClientJob> {
    let id = cluster.generate_request_id();
    cluster
        .controller
        .request_client_job(id, ClientQuery::Context { namespace: namespace.into(), label: label.into() });
    cluster.run_until_idle();
    find_client_reply(cluster, id)
}

#[test]
fn a_client_gets_only_executors_and_completes_with_its_context() {
    let mut cluster = Cluster::with_settings(&[2], |settings| settings.max_drivers = Some(0));
    let job = cluster.start_job(build_client_run(2));
    assert_eq!((cluster.describe_executors(job), cluster.pods.len()), ("w0:1 w0:1".into(), 2));
    cluster.advance_seconds(3600);
    assert_eq!(cluster.wait_for_message(job), "the driver runs in client mode");
    cluster.send_application_event(job, ApplicationEvent::Unregistered);
    assert_eq!((cluster.get_outcome(job), cluster.count_allocated_cores()), (Some(Reason::Completed), 0));
    assert_eq!(cluster.register_driver(job, None), Some(ApplicationRemoval::AttemptEnded));
    assert_eq!(cluster.get_checkpoint(job).application, None, "a finished job takes no other context");
}

#[test]
fn an_idle_client_holds_no_capacity() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.submit_job(build_client_run(2));
    cluster.register_driver(job, Some(0));
    assert_eq!(cluster.count_allocated_cores(), 0);
}

#[test]
fn a_client_is_lost_at_once_if_its_port_is_closed_and_otherwise_after_the_worker_timeout() {
    let mut cluster = Cluster::new(&[4]);
    let [closed, silent, returning] = [(); 3].map(|()| cluster.start_job(build_client_run(1)));
    cluster.advance_seconds(100);
    cluster.send_application_event(closed, ApplicationEvent::ConnectionRefused);
    assert_eq!(cluster.get_outcome(closed), Some(Reason::DriverLost));
    for _ in 0..59 {
        for job in [silent, returning] {
            cluster.send_application_event(job, ApplicationEvent::Disconnected);
        }
        cluster.advance_seconds(1);
    }
    assert_eq!(cluster.get_outcome(silent), None);
    cluster.reconnect_driver(returning);
    cluster.advance_seconds(1);
    assert_eq!((cluster.get_outcome(silent), cluster.get_outcome(returning)), (Some(Reason::DriverLost), None));
    assert_eq!(cluster.count_allocated_cores(), 1);
}

#[test]
fn a_closed_port_does_not_end_a_cluster_mode_job() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.send_application_event(job, ApplicationEvent::ConnectionRefused);
    cluster.advance_seconds(3600);
    assert_eq!(cluster.get_outcome(job), None);
}

#[test]
fn a_client_that_never_registers_times_out() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.submit_job(build_client_run(1));
    assert_eq!(cluster.count_allocated_cores(), 0);
    cluster.advance_seconds(60);
    assert_eq!(cluster.get_outcome(job), Some(Reason::DriverLost));
}

#[test]
fn a_misconfigured_client_gets_two_rounds_of_executors() {
    let log = "Caused by: java.io.IOException: Failed to connect to /10.0.0.1:4000\n\
        \tat org.apache.spark.executor.CoarseGrainedExecutorBackend$.run(X.scala:1)\n";
    let mut cluster = Cluster::new(&[4]);
    cluster.is_unanswered = |action| matches!(action, Action::FetchLog(..));
    let job = cluster.start_job(build_client_run(1));
    for id in 0..2 {
        assert_eq!(cluster.get_outcome(job), None);
        cluster.exit_executor(job, id, 1);
        let pod_uid = format_pod_uid(PodKey { job, role: Role::Executor(id) });
        cluster.send_event(Event::LogFetched { pod_uid, log: Some(log.into()) });
        cluster.advance_seconds(2);
    }
    assert_eq!(cluster.get_outcome(job), Some(Reason::ExecutorsFailed));
}

#[test]
fn a_lookup_finds_only_an_unfinished_job_with_the_same_label_and_namespace() {
    let mut cluster = Cluster::new(&[4]);
    let job = submit_client(&mut cluster, "a.1");
    let run = cluster.specs[0].run.clone().unwrap();
    assert_eq!(look_up_context(&mut cluster, NAMESPACE, "a.1"), Some(ClientJob::New(job, run)));
    cluster.register_driver(job, None);
    assert_eq!(look_up_context(&mut cluster, NAMESPACE, "a.1"), Some(ClientJob::Existing(job)));
    assert_eq!(look_up_context(&mut cluster, "other", "a.1"), Some(ClientJob::NotFound));
    cluster.fail_over(&[4]);
    assert_eq!(look_up_context(&mut cluster, NAMESPACE, "a.1"), Some(ClientJob::Existing(job)));
    cluster.edit_spec(job, |spec| spec.kill_request = "now".into());
    assert_eq!(look_up_context(&mut cluster, NAMESPACE, "a.1"), Some(ClientJob::NotFound));
}

#[test]
fn a_new_context_supersedes_only_the_job_at_its_address_and_in_its_namespace() {
    let mut cluster = Cluster::new(&[4]);
    let jobs = ["a.1", "b.1"].map(|label| submit_client(&mut cluster, label));
    look_up_context(&mut cluster, "other", "a.2");
    assert_eq!(jobs.map(|job| cluster.get_outcome(job)), [None, None]);
    assert_eq!(look_up_context(&mut cluster, NAMESPACE, "a.2"), Some(ClientJob::NotFound));
    assert_eq!(jobs.map(|job| cluster.get_outcome(job)), [Some(Reason::DriverLost), None]);
}

#[test]
fn a_lookup_of_a_created_job_waits_for_the_watch_and_reports_an_invalid_spec() {
    let mut cluster = Cluster::new(&[4]);
    let id = cluster.generate_request_id();
    cluster.controller.request_client_job(id, ClientQuery::Created(JobId(0)));
    cluster.run_until_idle();
    assert_eq!(find_client_reply(&cluster, id), None);
    cluster.submit_spec(JobSpec::new(NAMESPACE, Err("bad size".into())));
    assert_eq!(find_client_reply(&cluster, id), Some(ClientJob::Finished("bad size".into())));
}

#[test]
fn only_a_client_is_told_that_its_registration_was_rejected() {
    let mut cluster = Cluster::new(&[4]);
    let [client, pod] = [build_client_run(1), build_run(1, 1)].map(|run| cluster.submit_job(run));
    let cause = TerminationCause::LoopbackDriverAddress("localhost:1".into());
    let removal = ApplicationRemoval::Terminated(cause.to_string());
    assert_eq!(cluster.controller.reject_driver(client, 0, &cause, 0), Some(removal));
    assert_eq!(cluster.controller.reject_driver(pod, 1, &cause, 0), None);
    cluster.run_until_idle();
    assert_eq!([client, pod].map(|job| cluster.get_outcome(job)), [Some(Reason::Invalid); 2]);
}

#[test]
fn a_deleted_client_is_told_before_its_connection_is_closed() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(build_client_run(1));
    let removal = Action::RemoveClient(job, cluster.get_application_id(job), ApplicationRemoval::JobDeleted);
    cluster.actions.clear();
    cluster.delete_job(job);
    assert_eq!(cluster.actions[..2], [removal, Action::ReleaseJob(job)]);
}

#[test]
fn run_id_and_suspend_are_ignored_in_client_mode() {
    use spark_standalone_api::DeployMode::{Client, Cluster};
    let fields = serde_json::from_value(serde_json::json!({"runId": 7, "suspend": true})).unwrap();
    for (deploy_mode, expected) in [(Cluster, ("7", true)), (Client, ("", false))] {
        let spec = build_spec(build_run(1, 1)).with_lifecycle_fields(&fields, deploy_mode);
        assert_eq!((spec.run_id.as_str(), spec.suspend), expected);
    }
}
