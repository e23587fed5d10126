//! An executor's pod, whose launcher runs the command from the driver's registration.
use k8s_openapi::api::core::v1::{ExecAction, LifecycleHandler, Pod, PodSpec};
use spark_standalone_api::names;
use spark_standalone_api::stored::{ExecutorSize, Plan};
use spark_standalone_launch_protocol::{ExecutorConfig, RoleConfig};

use super::context::PodContext;
use super::devices::list_devices;
use super::secret::EXECUTOR_FILES;
use super::template::{PodBuilder, build_auth_variable};

/// Kubernetes' default `terminationGracePeriodSeconds`.
const DEFAULT_GRACE_SECONDS: i64 = 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executor {
    pub id: u32,
    /// `None` for a prestarted executor. The Secret has no command for it yet, so it requests one from the Master.
    pub app_id: Option<String>,
    pub profile: u32,
    /// The cores granted, which the `size` of an elastic executor does not specify.
    pub cores: u32,
    pub size: ExecutorSize,
}

pub fn build_executor_pod(plan: &Plan, context: &PodContext, executor: &Executor) -> Pod {
    let Executor { id, profile, cores, ref app_id, ref size } = *executor;
    // Only the default profile gains devices from the job's spec. Any other profile came from the driver.
    let is_requested_by_driver = |name: &str| profile != 0 || !plan.executor.extended.contains_key(name);
    let builder = PodBuilder {
        role_plan: &plan.executor,
        role_config: RoleConfig::Executor(ExecutorConfig { id, profile, cores, app_id: app_id.clone() }),
        pod_name: names::format_executor_pod_name(&context.job_name, &context.job_uid, id),
        cores,
        size,
        devices: list_devices(plan, names::EXECUTOR, size, is_requested_by_driver),
        files: if app_id.is_some() { &EXECUTOR_FILES } else { &[] },
        // A driver in client mode may run without authentication.
        auth_variable: Some(build_auth_variable(context, true)),
    };
    let mut pod = builder.build(plan, context);

    let spec = pod.spec.get_or_insert_default();
    let driver_grace_seconds = get_driver_grace_seconds(plan);
    if let Some(seconds) = driver_grace_seconds {
        spec.termination_grace_period_seconds.get_or_insert(seconds.max(DEFAULT_GRACE_SECONDS));
    }
    if plan.decommission || driver_grace_seconds.is_some() {
        add_drain_hook(spec);
    }
    pod
}

/// Returns the driver's grace period if its spec asks for a graceful stop, by a preStop hook or an explicit period.
fn get_driver_grace_seconds(plan: &Plan) -> Option<i64> {
    let driver = plan.driver.template.spec.as_ref()?;
    let pre_stop = driver.containers.first().and_then(|spark| spark.lifecycle.as_ref()?.pre_stop.as_ref());
    driver.termination_grace_period_seconds.or(pre_stop.map(|_| DEFAULT_GRACE_SECONDS)).filter(|seconds| *seconds > 0)
}

/// Delays SIGTERM while the executor decommissions or its driver stops. The hook ends as soon as the JVM exits.
/// A hook of the job's own is kept.
fn add_drain_hook(pod: &mut PodSpec) {
    let seconds = pod.termination_grace_period_seconds.unwrap_or(DEFAULT_GRACE_SECONDS);
    let exec = ExecAction { command: Some(vec!["sleep".into(), seconds.to_string()]) };
    if let Some(spark) = pod.containers.first_mut() {
        let hook = LifecycleHandler { exec: Some(exec), ..Default::default() };
        spark.lifecycle.get_or_insert_default().pre_stop.get_or_insert(hook);
    }
}
