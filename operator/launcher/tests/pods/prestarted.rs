//! A prestarted executor, which gets its launch specification from the Master.
use spark_standalone_job_config::pods::{
    Executor, build_executor_launch_spec, build_executor_pod, build_executor_secret_data,
};
use spark_standalone_launch_protocol::LaunchKey;

use crate::container::{AUTH_SECRET, Container, build_command, build_executor, resolve_plan};
use crate::server::ATTEMPT_PATH;

fn start_prestarted_executor(status: u16, body: &[u8]) -> Container {
    let (container, plan) = (Container::new("exit 56"), resolve_plan("{}"));
    container.master.set_response(status, body);
    let pod = build_executor_pod(&plan, &container.context, &Executor { app_id: None, ..build_executor(&plan) });
    container.start_pod(&pod, &Default::default())
}

fn encrypt_spec(auth_secret: &str, pod_uid: &str) -> Vec<u8> {
    let command = spark_rpc::Command { environment: [("A".into(), "b".into())].into(), ..build_command() };
    let secret = build_executor_secret_data(3, &command).unwrap();
    let spec = build_executor_launch_spec(|key| secret.get(key).map(Vec::as_slice), 3, "app-9").unwrap();
    LaunchKey::derive(auth_secret).encrypt(pod_uid, &spec)
}

#[test]
fn it_starts_its_jvm_when_the_master_sends_the_spec_even_after_an_outage() {
    let mut executor = start_prestarted_executor(204, b"");
    executor.master.wait_for_more_requests(2);
    executor.master.set_response(503, "");
    executor.master.wait_for_more_requests(2);
    assert!(executor.is_running() && !executor.has_started_jvm());

    executor.master.set_response(200, encrypt_spec(AUTH_SECRET, "pod-uid"));
    let executor = executor.assert_exits_with(56);
    assert_eq!(executor.get_option("--app-id").unwrap(), "app-9");
    assert_eq!(executor.get_variable("A").unwrap(), "b");
    let token = LaunchKey::derive(AUTH_SECRET).format_token();
    let expected = format!("GET {ATTEMPT_PATH}/launch?node=node-1&token={token} HTTP/1.1");
    assert_eq!(executor.master.list_requests()[0], expected);
}

/// Version 0.1.0 has no such endpoint, and leads again after a rollback.
#[test]
fn it_exits_without_a_jvm_if_it_gets_no_valid_response() {
    let responses = [
        (404, Vec::new()),
        (200, encrypt_spec("another secret", "pod-uid")),
        (200, encrypt_spec(AUTH_SECRET, "another-pod")),
    ];
    for executor in responses.map(|(status, body)| start_prestarted_executor(status, &body)) {
        let executor = executor.assert_exits_with(0);
        assert!(!executor.has_started_jvm());
        assert!(executor.read_file("stderr").starts_with("Cannot get the launch specification"));
    }
}
