//! The driver's pod, whose launcher runs `SparkSubmit` in client mode under a watchdog.
use k8s_openapi::api::core::v1::Pod;
use spark_standalone_api::names;
use spark_standalone_api::stored::Plan;
use spark_standalone_launch_protocol::fencing::WATCHDOG_TIMEOUT;
use spark_standalone_launch_protocol::{DriverConfig, RoleConfig};

use super::context::PodContext;
use super::devices::list_devices;
use super::maps::insert_defaults;
use super::secret::DRIVER_FILES;
use super::template::{PodBuilder, build_auth_variable};
use crate::submission::files::SUBMISSION_DIR;

/// Set to `false`, so that cluster-autoscaler does not remove a driver's node.
const SAFE_TO_EVICT_ANNOTATION: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// `attempt_number` counts from 1.
pub fn build_driver_pod(plan: &Plan, context: &PodContext, attempt_number: u32) -> Pod {
    let spark = plan.driver.template.spec.as_ref().and_then(|pod| pod.containers.first());
    let termination_log = spark.and_then(|spark| spark.termination_message_path.as_deref());
    let size = plan.driver_size();
    let builder = PodBuilder {
        role_plan: &plan.driver,
        role_config: RoleConfig::Driver(DriverConfig {
            has_external_master: plan.master.is_some(),
            watchdog_timeout: plan.restart.can_relaunch().then_some(WATCHDOG_TIMEOUT),
            termination_log: termination_log.unwrap_or("/dev/termination-log").into(),
            submission_directory: SUBMISSION_DIR.into(),
        }),
        pod_name: names::format_driver_pod_name(&context.job_name, attempt_number),
        cores: size.cores.unwrap_or(1),
        size: &size,
        devices: list_devices(plan, names::DRIVER, &size, |_| false),
        files: &DRIVER_FILES,
        auth_variable: plan.master.is_none().then(|| build_auth_variable(context, false)),
    };
    let mut pod = builder.build(plan, context);
    insert_defaults(&mut pod.metadata.annotations, [(SAFE_TO_EVICT_ANNOTATION, "false".to_owned())]);
    pod
}
