//! A job on the mock API server.

use std::sync::Arc;

use serde_json::json;
use spark_standalone_api::stored::{Checkpoint, Reason, Termination};
use spark_standalone_api::{DeployMode, JobKind};
use spark_standalone_diagnostics::{JobProgress, StatusReport};
use spark_standalone_job_config::{CompressedSpec, resolve_run};
use tokio_util::sync::CancellationToken;

use super::job::JobContext;
use crate::observe::JobObject;
use crate::testing::MockApiServer;

pub const JOB_PATH: &str = "/apis/sparkstandalone.io/v1alpha1/namespaces/jobs/sparkapplications/a";

/// Stores a SparkApplication at `JOB_PATH`, with `checkpoint` as its `status.record`.
pub fn create_job(checkpoint: Option<&Checkpoint>) -> (MockApiServer, Arc<JobContext>) {
    let server = MockApiServer::default();
    let metadata = json!({"namespace": "jobs", "name": "a", "uid": "job-uid"});
    let object = server.put_object(JOB_PATH, json!({"metadata": metadata, "status": {"record": checkpoint}}));
    let object = JobObject::new(JobKind::Application, serde_json::from_value(object).unwrap());
    (server, Arc::new(JobContext::new(&object, &CancellationToken::new())))
}

pub fn build_spec() -> Arc<CompressedSpec> {
    let spec = serde_json::from_value(json!({"mainApplicationFile": "local:///a.py", "image": "spark"})).unwrap();
    let resolved = resolve_run("a", &Default::default(), &spec, None, DeployMode::Cluster, &Default::default());
    Arc::new(CompressedSpec::new(&resolved.unwrap()))
}

pub fn build_checkpoint(leader_epoch: i64, driver_pod_sequence: u32) -> Checkpoint {
    Checkpoint { leader_epoch, driver_pod_sequence, ..Checkpoint::default() }
}

pub fn build_termination(message: &str, finished_at: i64) -> Termination {
    let termination = json!({"reason": Reason::DriverFailed, "message": message, "at": finished_at});
    serde_json::from_value(termination).unwrap()
}

pub fn build_report(checkpoint: Checkpoint) -> Box<StatusReport> {
    let message = JobProgress::Queued(None).to_message(None);
    Box::new(StatusReport { checkpoint, generation: 1, message, executors: Default::default() })
}
