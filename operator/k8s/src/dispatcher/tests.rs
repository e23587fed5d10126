use serde_json::json;
use spark_standalone_api::JobKind;
use spark_standalone_api::stored::{DecodeError, PastAttempt};
use spark_standalone_diagnostics::PodCreateError;

use super::*;
use crate::testing::{Fault, MockApiServer};
use crate::write::PodAssignment;
use crate::write::fixtures::{JOB_PATH, build_checkpoint, build_report, build_spec, build_termination, create_job};

const COMPANION_PATH: &str = "/apis/sparkstandalone.io/v1alpha1/namespaces/jobs/sparkdrivers/a";

fn build_driver_request() -> DriverPodRequest {
    let assignment = PodAssignment { driver_pod_sequence: 1, node: "node-1".into(), worker: None };
    DriverPodRequest { assignment, attempt_number: 1, auth_secret: "secret".into() }
}

struct Fixture {
    server: MockApiServer,
    job: Arc<JobContext>,
    dispatcher: Arc<Dispatcher>,
    receiver: mpsc::Receiver<Message>,
}

impl Fixture {
    fn new() -> Self {
        let ((server, job), (sender, receiver)) = (create_job(None), mpsc::channel(16));
        let settings = WriterSettings {
            pod_name: "master-0".into(),
            operator_namespace: "spark-system".into(),
            launcher: Arc::default(),
            spark_versions: Default::default(),
        };
        let (client, cluster) = (server.create_leader_client(), ClusterCache::default());
        let dispatcher = Dispatcher::new(client, settings, &cluster, CancellationToken::new(), sender);
        Self { server, job, dispatcher, receiver }
    }

    /// Lets every task finish, and returns the only result that was reported.
    async fn wait_for_result(&mut self) -> WriteResult {
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert_eq!(self.receiver.len(), 1);
        let Ok(Message::Write(result)) = self.receiver.try_recv() else { panic!("expected Message::Write") };
        result
    }

    async fn save_status(&mut self, base: Option<&Checkpoint>, checkpoint: &Checkpoint) {
        let (base, report) = (base.cloned().map(Box::new), build_report(checkpoint.clone()));
        self.dispatcher.save_status(self.job.clone(), Some(build_spec()), base, report);
        assert!(matches!(self.wait_for_result().await, WriteResult::StatusSaved(id) if id == self.job.id));
    }

    async fn create_driver(&mut self) -> WriteResult {
        self.dispatcher.create_driver(self.job.clone(), build_spec(), build_driver_request());
        self.wait_for_result().await
    }
}

#[tokio::test(start_paused = true)]
async fn the_companion_is_created_with_the_first_pod_and_shows_the_status_without_the_checkpoint() {
    let mut fixture = Fixture::new();
    fixture.save_status(None, &build_checkpoint(1, 1)).await;
    assert!(fixture.server.list_objects(COMPANION_PATH).is_empty());

    assert!(matches!(fixture.create_driver().await, WriteResult::PodCreated(_)));
    let (job, companion) = (fixture.server.get_object(JOB_PATH), fixture.server.get_object(COMPANION_PATH));
    let pod = fixture.server.get_object("/api/v1/namespaces/jobs/pods/a-driver");
    assert_eq!(pod["metadata"]["ownerReferences"][0]["uid"], companion["metadata"]["uid"]);
    assert!(job["status"]["message"].is_string());
    assert_eq!(companion["status"]["message"], job["status"]["message"]);
    assert!(companion["status"]["record"].is_null());
}

#[tokio::test(start_paused = true)]
async fn a_pod_that_was_created_without_a_response_is_adopted() {
    let mut fixture = Fixture::new();
    // The companion and the Secret are created first.
    fixture.server.inject_faults([Fault::None, Fault::None, Fault::DropResponse]);
    assert!(matches!(fixture.create_driver().await, WriteResult::PodCreated(_)));
    assert_eq!(fixture.server.take_requests()[2..], ["POST", "POST", "GET"]);
}

#[tokio::test(start_paused = true)]
async fn an_unrelated_object_with_the_companions_name_blocks_the_driver() {
    let mut fixture = Fixture::new();
    fixture.server.put_object(COMPANION_PATH, json!({"metadata": {"namespace": "jobs", "name": "a", "uid": "other"}}));
    let WriteResult::PodCreateFailed(_, error) = fixture.create_driver().await else { panic!("expected a failure") };
    assert_eq!(error, PodCreateError::Forbidden("another SparkDriver has the name a".into()));
}

#[tokio::test(start_paused = true)]
async fn each_termination_has_one_event_with_its_own_message() {
    let (mut fixture, mut base) = (Fixture::new(), None);
    for (number, message) in [(1, "first error"), (2, "second error"), (2, "second error")] {
        let termination = build_termination(message, number.into());
        let attempt = PastAttempt { number, driver_pod_sequence: number, node: "node-1".into(), termination };
        let checkpoint = Checkpoint { last_attempts: vec![attempt], ..build_checkpoint(1, number) };
        fixture.save_status(base.as_ref(), &checkpoint).await;
        base = Some(checkpoint);
    }
    let events = fixture.server.list_objects("/apis/events.k8s.io/v1/namespaces/jobs/events");
    assert_eq!(events.len(), 2);
    for (event, expected_note) in events.iter().zip(["first error", "second error"]) {
        assert_eq!(
            [&event["type"], &event["reason"], &event["regarding"]["uid"]],
            ["Warning", "DriverFailed", "job-uid"]
        );
        assert!(event["note"].as_str().unwrap().starts_with(expected_note), "{event}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_decoding_error_is_reported_once_and_keeps_the_checkpoint() {
    let (fixture, record) = (Fixture::new(), json!({"version": 2, "newField": true}));
    let metadata = json!({"namespace": "jobs", "name": "a", "uid": "job-uid"});
    fixture.server.put_object(JOB_PATH, json!({"metadata": metadata, "status": {"record": record}}));
    for expected_requests in [&["GET", "PUT"][..], &["GET"]] {
        let object = serde_json::from_value(fixture.server.get_object(JOB_PATH)).unwrap();
        let object = JobObject::new(JobKind::Application, object);
        fixture.dispatcher.report_decode_error(&object, &object.decode_checkpoint().unwrap_err());
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(fixture.server.take_requests(), expected_requests);
    }
    let status = &fixture.server.get_object(JOB_PATH)["status"];
    assert_eq!(status["record"], record);
    assert!(status["message"].as_str().unwrap().contains("format version 2"), "{status}");
}

#[tokio::test(start_paused = true)]
async fn the_decoding_error_of_a_pod_is_reported_in_the_status_of_its_job() {
    let (fixture, record) = (Fixture::new(), json!({"serial": 1}));
    let metadata = json!({"namespace": "jobs", "name": "a", "uid": "job-uid"});
    fixture.server.put_object(JOB_PATH, json!({"metadata": metadata, "status": {"record": record}}));
    let error = DecodeError::UnsupportedVersion { name: "pod a-driver".into(), version: 2 };
    fixture.dispatcher.report_pod_decode_error(&fixture.job, &error);
    tokio::time::sleep(Duration::from_secs(1)).await;
    let status = &fixture.server.get_object(JOB_PATH)["status"];
    assert_eq!(status["record"], record);
    assert!(status["message"].as_str().unwrap().contains("pod a-driver has format version 2"), "{status}");
}

#[tokio::test]
async fn a_waiting_pod_creation_is_small() {
    let (fixture, spec, request) = (Fixture::new(), build_spec(), build_driver_request());
    let size = size_of_val(&fixture.dispatcher.pods.create_driver(&fixture.job, &spec, &request));
    assert!(size < 1000, "{size} bytes");
}
