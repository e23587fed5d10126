use serde_json::json;

use super::*;
use crate::testing::{Fault, MockApiServer};
use crate::write::fixtures::{build_spec, create_job};

const SECRET_PATH: &str = "/api/v1/namespaces/jobs/secrets/a-job-uid";

/// Stores the Secret of the attempt with sequence number 2.
async fn create_secret() -> (MockApiServer, Arc<JobContext>, SecretWriter) {
    let (server, job) = create_job(None);
    let writer = SecretWriter::new(server.create_leader_client(), Versions::default());
    writer.store_attempt(&job, &build_spec(), 2, "second").await.unwrap();
    (server, job, writer)
}

#[tokio::test(start_paused = true)]
async fn only_a_later_attempt_replaces_the_secret() {
    let (_, job, writer) = create_secret().await;
    let result = writer.store_attempt(&job, &build_spec(), 1, "first").await;
    assert!(matches!(result, Err(WriteError::AttemptSuperseded)), "{result:?}");
    assert_eq!(writer.read(&job).await.unwrap().auth_secret, "second");

    writer.store_attempt(&job, &build_spec(), 3, "third").await.unwrap();
    let data = writer.read(&job).await.unwrap();
    assert_eq!((data.driver_pod_sequence, data.auth_secret.as_str()), (3, "third"));
}

#[tokio::test(start_paused = true)]
async fn a_secret_of_another_owner_is_not_overwritten() {
    let (server, job, writer) = create_secret().await;
    let foreign_secret = server.put_object(SECRET_PATH, json!({"metadata": {"name": "a-job-uid"}}));
    let result = writer.store_attempt(&job, &build_spec(), 3, "third").await;
    assert!(matches!(result, Err(WriteError::SecretNameInUse(_))), "{result:?}");
    assert_eq!(server.get_object(SECRET_PATH), foreign_secret);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_secret_is_recreated_with_the_same_entries() {
    let (server, job, writer) = create_secret().await;
    let expected_data = server.get_object(SECRET_PATH)["data"].take();
    server.delete_object(SECRET_PATH);
    writer.recreate_if_deleted(&job, &build_spec()).await;
    assert_eq!(server.get_object(SECRET_PATH)["data"], expected_data);
}

#[tokio::test(start_paused = true)]
async fn a_read_times_out_and_names_the_secret() {
    let ((server, job, writer), start) = (create_secret().await, tokio::time::Instant::now());
    server.inject_faults([Fault::Hang]);
    let message = writer.read(&job).await.err().unwrap().to_string();
    assert_eq!(message, "the job's Secret a-job-uid cannot be read: the request to the API server timed out");
    assert_eq!(start.elapsed().as_secs(), READ_TIMEOUT.as_secs());
}
