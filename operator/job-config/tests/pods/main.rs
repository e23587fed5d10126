//! The pods that a plan becomes. The launcher's tests run them.
mod defaults;
mod mesh;
mod specs;

use std::collections::BTreeMap;

use spark_standalone_api::JobSpec;
use spark_standalone_job_config::pods::{Executor, PodContext};
use spark_standalone_job_config::{Plan, RequestedSize, resolve};

fn resolve_plan(yaml: &str) -> Plan {
    let mut job: JobSpec = serde_yaml::from_str(yaml).unwrap();
    job.image.get_or_insert("spark".into());
    job.main_application_file = Some("local:///app.jar".into());
    resolve("pi", &BTreeMap::new(), &job, None, &Default::default()).unwrap()
}

fn build_context() -> PodContext {
    PodContext {
        job_name: "pi".into(),
        job_uid: "abcdef-1".into(),
        driver_pod_sequence: 3,
        node: "node-1".into(),
        ..PodContext::default()
    }
}

fn build_executor(plan: &Plan) -> Executor {
    let size = plan.executor_size(&RequestedSize::default());
    Executor { id: 7, app_id: Some("app-1".into()), profile: 0, cores: 2, size }
}
