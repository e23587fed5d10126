//! The resources file that lists a JVM's devices.
use serde_json::{Value, json};
use spark_standalone_job_config::RequestedSize;
use spark_standalone_job_config::pods::{Executor, build_executor_pod, build_executor_secret_data};

use crate::container::{Container, build_command, build_executor, resolve_plan};

fn build_allocation(component: &str, name: &str, addresses: &[&str]) -> Value {
    json!({"id": {"componentName": component, "resourceName": name}, "addresses": addresses})
}

/// Returns the limits and the resources file, if any, of an executor whose profile requests `devices`.
fn run_executor(yaml: &str, profile: u32, devices: &[(&str, i64)]) -> (Value, Option<Value>) {
    let (plan, container) = (resolve_plan(yaml), Container::new(""));
    let extended = devices.iter().map(|(name, count)| (name.to_string(), *count)).collect();
    let size = plan.executor_size(&RequestedSize { default_profile: profile == 0, extended, ..Default::default() });
    let pod = build_executor_pod(&plan, &container.context, &Executor { profile, size, ..build_executor(&plan) });
    let secret = build_executor_secret_data(3, &build_command()).unwrap();
    let container = container.start_pod(&pod, &secret).assert_exits_with(0);
    let file = container.get_option("--resourcesFile").map(|path| container.read_file(&path).parse().unwrap());
    (json!(pod)["spec"]["containers"][0]["resources"]["limits"].take(), file)
}

#[test]
fn an_executor_gets_the_devices_that_its_profile_requests() {
    let gpus = || build_allocation("spark.executor", "gpu", &["0", "1"]);
    let (limits, file) = run_executor("{}", 1, &[("gpu", 2), ("example.com/fpga", 1)]);
    assert_eq!((&limits["nvidia.com/gpu"], &limits["example.com/fpga"]), (&json!("2"), &json!("1")));
    assert_eq!(file, Some(json!([build_allocation("spark.executor", "fpga", &["0"]), gpus()])));
    // A driver in client mode, whose properties the job lacks.
    assert_eq!(run_executor("{}", 0, &[("gpu", 2)]).1, Some(json!([gpus()])));

    let amd = "{sparkConf: {spark.executor.resource.gpu.amount: 2}, executor: {gpu: {name: amd.com/gpu, quantity: 2}}}";
    let (limits, file) = run_executor(amd, 0, &[("gpu", 2)]);
    assert_eq!((limits, file), (json!({"amd.com/gpu": "2", "memory": "1408Mi"}), Some(json!([gpus()]))));
}

#[test]
fn no_file_is_written_for_devices_that_spark_ignores_or_discovers() {
    let script = "sparkConf: {spark.executor.resource.gpu.amount: 1, spark.executor.resource.gpu.discoveryScript: /d}";
    for (yaml, requested) in
        [("executor: {gpu: {name: nvidia.com/gpu, quantity: 1}}", &[][..]), (script, &[("gpu", 1)])]
    {
        let (limits, file) = run_executor(yaml, 0, requested);
        assert_eq!((&limits["nvidia.com/gpu"], file), (&json!("1"), None), "{yaml}");
    }
}

#[test]
fn a_driver_gets_its_devices() {
    let driver =
        Container::new("").start_driver("sparkConf: {spark.driver.resource.gpu.amount: 1}").assert_exits_with(0);
    let file: Value = driver.read_file(&driver.get_property("spark.driver.resourcesFile").unwrap()).parse().unwrap();
    assert_eq!(file, json!([build_allocation("spark.driver", "gpu", &["0"])]));
}
