//! Custom resources, such as GPUs. The launcher lists a JVM's devices in a file, as a Spark Worker would.
use spark_standalone_api::stored::{ExecutorSize, Plan};

/// Returns the Spark names and counts of the devices that Spark expects and has no discovery script for.
///
/// A driver refuses an executor that reports a resource which it did not request. So a device is listed only if the
/// job's properties request it, or if `is_requested_by_driver` is true for its Kubernetes name.
pub(super) fn list_devices(
    plan: &Plan,
    role: &str,
    size: &ExecutorSize,
    is_requested_by_driver: impl Fn(&str) -> bool,
) -> Vec<(String, i64)> {
    let devices = size.extended.iter().filter_map(|(kubernetes_name, count)| {
        let name = kubernetes_name.rsplit('/').next()?;
        let has_property = |suffix| plan.properties.contains_key(&format!("spark.{role}.resource.{name}.{suffix}"));
        let is_expected = has_property("amount") || is_requested_by_driver(kubernetes_name);
        (*count > 0 && is_expected && !has_property("discoveryScript")).then(|| (name.to_owned(), *count))
    });
    devices.collect()
}
