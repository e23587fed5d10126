//! Converts a job's object, or the resolved spec in its Secret, to the controller's types.

use std::sync::Arc;

use spark_standalone_api::stored::ResolvedSpec;
use spark_standalone_api::{self as api, DeployMode, names};
use spark_standalone_controller::{JobSpec, ResolvedRun};
use spark_standalone_job_config::{CompressedSpec, JobNamespaces, RunSpec, resolve_run};
use spark_standalone_k8s::JobObject;

/// `previous` is reused if it is valid and of the same generation, because resolving a spec is expensive.
pub(super) fn build_job_spec(object: &JobObject, previous: Option<&JobSpec>, namespaces: &JobNamespaces) -> JobSpec {
    let reusable = previous.filter(|spec| spec.generation == object.generation && spec.run.is_ok());
    let spec = reusable.cloned().unwrap_or_else(|| {
        let decoded = object.decode_spec();
        let spec = JobSpec::new(&object.namespace, resolve_object(object, &decoded, namespaces).map(Arc::new));
        spec.with_lifecycle_fields(&decoded.unwrap_or_default().0, object.deploy_mode)
    });
    let context_label = object.labels.get(names::CONTEXT_LABEL);
    JobSpec {
        generation: object.generation,
        kill_request: object.kill_request.clone(),
        has_bounded_retention: object.labels.get(names::RETENTION_LABEL).is_some_and(|value| value == "bounded"),
        client_context: context_label.filter(|_| object.deploy_mode == DeployMode::Client).cloned(),
        ..spec
    }
}

/// `namespace`, `name` and `uid` are those of the job's object.
pub(super) fn build_run(resolved: &ResolvedSpec, namespace: &str, name: &str, uid: &str) -> ResolvedRun {
    let spec = RunSpec::new(&resolved.plan, resolved.hash.clone(), namespace, name, uid);
    ResolvedRun { spec, compressed: Arc::new(CompressedSpec::new(resolved)) }
}

fn resolve_object(
    object: &JobObject,
    decoded: &Result<(api::JobSpec, Option<String>), String>,
    namespaces: &JobNamespaces,
) -> Result<ResolvedRun, String> {
    let JobObject { namespace, name, uid, labels, deploy_mode, .. } = object;
    if !namespaces.contains(namespace) {
        return Err(format!("namespace {namespace} is not among the operator's jobNamespaces"));
    }
    let (spec, master) = decoded.as_ref()?;
    let resolved =
        resolve_run(name, labels, spec, master.as_deref(), *deploy_mode, &namespaces.get_defaults(namespace));
    Ok(build_run(&resolved.map_err(|error| format!("{:.800}", error.to_string()))?, namespace, name, uid))
}
