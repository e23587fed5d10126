use spark_standalone_job_config::{Counts, Plan, RequestedSize};

use crate::{resolve_plan, try_resolve};

#[test]
fn counts_and_cores_follow_what_the_manifest_names() {
    for (yaml, instances, total_cores, cores) in [
        ("{}", Some(1), None, Some(1)),
        ("totalExecutorCores: 6", None, Some(6), None),
        ("sparkConf: {spark.cores.max: 6}", None, Some(6), None),
        ("executor: {cores: '2'}", Some(1), None, Some(2)),
        ("{executor: {cores: 2}, totalExecutorCores: 6}", None, Some(6), Some(2)),
        ("{executor: {instances: 3}, totalExecutorCores: 6}", Some(3), Some(6), Some(1)),
        ("{executor: {instances: 3}, sparkConf: {spark.executor.instances: 9}}", Some(3), None, Some(1)),
        ("{executor: {instances: 3}, dynamicAllocation: {enabled: true}}", None, None, Some(1)),
        ("sparkConf: {spark.task.cpus: 2}", Some(1), None, Some(2)),
    ] {
        let plan = resolve_plan(yaml);
        assert_eq!(plan.counts, Counts { instances, total_cores }, "{yaml}");
        assert_eq!(plan.executor_size(&RequestedSize::default()).cores, cores, "{yaml}");
    }
}

#[test]
fn a_client_keeps_sparks_defaults() {
    let mut plan = resolve_plan("{}");
    plan.keep_spark_defaults();
    assert_eq!((plan.counts.instances, plan.executor_size(&RequestedSize::default()).cores), (None, None));
}

#[test]
fn overhead_is_that_of_spark_on_kubernetes() {
    let python = "mainApplicationFile: 'https://example.org/a.py?v=1'";
    let extras = "sparkConf: {spark.executor.pyspark.memory: 100m, spark.memory.offHeap.enabled: true, \
        spark.memory.offHeap.size: 1073741824}";
    for (yaml, driver, executor) in [
        ("{}".to_owned(), 1408, 1408),
        ("executor: {memory: 8g}".to_owned(), 1408, 8192 + 819),
        (python.to_owned(), 1433, 1433),
        ("{type: R, driver: {memory: 1.5g, memoryOverhead: 512}}".to_owned(), 2048, 1433),
        ("{memoryOverheadFactor: 0.5, executor: {memory: 2Gi}}".to_owned(), 1536, 3072),
        (format!("{{{python}, {extras}}}"), 1433, 1433 + 100 + 1024),
        (extras.to_owned(), 1408, 1408 + 1024),
    ] {
        let plan = resolve_plan(&yaml);
        let sizes = (plan.driver_size().memory_mb, plan.executor_size(&RequestedSize::default()).memory_mb);
        assert_eq!(sizes, (driver, executor), "{yaml}");
    }
    assert_eq!(resolve_plan("executor: {memory: 1.5Gi}").properties["spark.executor.memory"], "1536m");
}

#[test]
fn manifest_overrides_only_the_default_profile() {
    let plan = resolve_plan("executor: {memory: 2g, gpu: {name: nvidia.com/gpu, quantity: 1}}");
    let extended = [("gpu".to_owned(), 2)].into();
    let requested = RequestedSize { cores: Some(4), heap_mb: Some(4096), extended, ..Default::default() };
    let size = plan.executor_size(&requested);
    assert_eq!((size.cores, size.heap_mb, size.extended["nvidia.com/gpu"]), (Some(4), 2048, 1));
    let size = plan.executor_size(&RequestedSize { default_profile: false, ..requested });
    assert_eq!((size.heap_mb, size.memory_mb, size.extended["nvidia.com/gpu"]), (4096, 4505, 2));
}

#[test]
fn cpu_comes_from_the_job_or_else_the_default_per_core() {
    let yaml = "{driver: {coreRequest: 0.3}, executor: {cores: 4, coreLimit: 1}}";
    let plan = try_resolve(yaml, None, "coreRequest: 100m").unwrap();
    assert_eq!(plan.driver.cpu_request_millis(1), 300);
    assert_eq!((plan.executor.cpu_request_millis(4), plan.executor.cpu_request_millis(16)), (400, 1000));
    assert_eq!(serde_json::from_value::<Plan>(serde_json::json!(plan)).unwrap(), plan);
}

#[test]
fn sparks_gpu_is_the_resource_that_the_job_names_or_else_nvidias() {
    let amount = "spark.executor.resource.gpu.amount: 1";
    let template = "template: {spec: {containers: [{resources: {limits: {amd.com/gpu: 1}}}]}}";
    for (yaml, resource) in [
        (format!("sparkConf: {{{amount}}}"), "nvidia.com/gpu"),
        (format!("sparkConf: {{{amount}, spark.executor.resource.gpu.vendor: intel.com}}"), "intel.com/gpu"),
        (format!("{{sparkConf: {{{amount}}}, executor: {{{template}}}}}"), "amd.com/gpu"),
    ] {
        let requested = RequestedSize { extended: [("gpu".to_owned(), 1)].into(), ..Default::default() };
        assert_eq!(resolve_plan(&yaml).executor_size(&requested).extended, [(resource.to_owned(), 1)].into(), "{yaml}");
    }
}
