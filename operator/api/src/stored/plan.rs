//! A validated job with its defaults applied: the input of the pod builders.
//!
//! The sizing methods are part of the format: executors of a stored run must keep their size after an upgrade.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde::{Deserialize, Serialize};

const DEFAULT_HEAP_MB: u64 = 1024;
/// The Kubernetes resource for Spark's `gpu` if no vendor is set.
pub const DEFAULT_GPU: &str = "nvidia.com/gpu";

/// A plan contains the job's properties and arguments, so it is stored in a Secret and must not be logged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    #[serde(rename = "driver")]
    pub driver: RolePlan,
    #[serde(rename = "executor")]
    pub executor: RolePlan,
    /// The driver's Spark properties, except those that depend on its pod.
    #[serde(rename = "properties")]
    pub properties: BTreeMap<String, String>,
    /// SparkSubmit's last arguments: options that have no property, the main file, and the application's arguments.
    #[serde(rename = "submitArguments")]
    pub submit_arguments: Vec<String>,
    /// Environment variables of the driver that must not appear in its pod spec.
    #[serde(rename = "driverEnv")]
    pub driver_env: BTreeMap<String, String>,
    /// `None` is the operator's Master.
    #[serde(rename = "master")]
    pub master: Option<String>,
    #[serde(rename = "warnings")]
    pub warnings: Vec<String>,
    #[serde(rename = "decommission")]
    pub decommission: bool,
    #[serde(rename = "dynamicAllocation")]
    pub dynamic_allocation: bool,
    #[serde(rename = "restart")]
    pub restart: Restart,
    #[serde(rename = "counts")]
    pub counts: Counts,
    /// Whether the job has its own Hadoop configuration, which is then first on the class path.
    #[serde(rename = "ownHadoopConf")]
    pub own_hadoop_conf: bool,
}

/// The pod template and the size of one role. A size is `None` if the job does not set it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RolePlan {
    /// `containers` has only the Spark container. Sidecars are init containers.
    #[serde(rename = "template")]
    pub template: PodTemplateSpec,
    #[serde(rename = "cores")]
    pub cores: Option<u32>,
    /// The cores if neither the job nor the driver sets them. `None` gives an executor its Worker's free cores.
    #[serde(rename = "defaultCores")]
    pub default_cores: Option<u32>,
    #[serde(rename = "heapMb")]
    pub heap_mb: Option<u64>,
    #[serde(rename = "overheadMb")]
    pub overhead_mb: Option<u64>,
    /// The overhead if `overhead_mb` is not set, in millionths of the heap.
    #[serde(rename = "overheadPpm")]
    pub overhead_ppm: u64,
    #[serde(rename = "minOverheadMb")]
    pub min_overhead_mb: u64,
    #[serde(rename = "offHeapMb")]
    pub off_heap_mb: Option<u64>,
    #[serde(rename = "pysparkMb")]
    pub pyspark_mb: Option<u64>,
    #[serde(rename = "memoryLimitMb")]
    pub memory_limit_mb: Option<u64>,
    /// The container's CPU request, which overrides `millis_per_core`.
    #[serde(rename = "requestMillis")]
    pub request_millis: Option<u64>,
    #[serde(rename = "millisPerCore")]
    pub millis_per_core: u64,
    #[serde(rename = "limitMillis")]
    pub limit_millis: Option<u64>,
    /// Extended resources, by their Kubernetes names.
    #[serde(rename = "extended")]
    pub extended: BTreeMap<String, i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restart {
    /// `None` means unlimited.
    #[serde(rename = "onFailureRetries")]
    pub on_failure_retries: Option<u32>,
    #[serde(rename = "onSuccess")]
    pub on_success: bool,
    /// A fixed delay that replaces the exponential backoff.
    #[serde(rename = "intervalSeconds")]
    pub interval_seconds: Option<u32>,
}

/// The limits on a job's executors. `None` means no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// `None` under dynamic allocation, where the driver requests its own totals.
    #[serde(rename = "instances")]
    pub instances: Option<u32>,
    #[serde(rename = "totalCores")]
    pub total_cores: Option<u32>,
}

/// What a driver's resource profile requests. The default value is a default profile that sets nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestedSize {
    pub default_profile: bool,
    pub cores: Option<u32>,
    pub heap_mb: Option<u64>,
    pub overhead_mb: Option<u64>,
    pub off_heap_mb: Option<u64>,
    pub pyspark_mb: Option<u64>,
    /// By Kubernetes name (`nvidia.com/gpu`) or by Spark name (`gpu`).
    pub extended: BTreeMap<String, i64>,
}

impl Default for RequestedSize {
    fn default() -> Self {
        Self {
            default_profile: true,
            cores: None,
            heap_mb: None,
            overhead_mb: None,
            off_heap_mb: None,
            pyspark_mb: None,
            extended: BTreeMap::new(),
        }
    }
}

/// The size of a Spark container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExecutorSize {
    /// `None` for an elastic executor.
    pub cores: Option<u32>,
    pub heap_mb: u64,
    /// The sum of heap, overhead, off-heap and Python memory.
    pub memory_mb: u64,
    pub extended: BTreeMap<String, i64>,
}

impl Restart {
    pub fn can_relaunch(&self) -> bool {
        self.on_success || self.on_failure_retries != Some(0)
    }
}

impl Plan {
    /// For the default profile, the job's sizes override `requested`. For any other, `requested` overrides the job's.
    pub fn executor_size(&self, requested: &RequestedSize) -> ExecutorSize {
        let extended = requested.extended.iter().map(|(name, amount)| (self.resolve_resource_name(name), *amount));
        self.executor.compute_size(&RequestedSize { extended: extended.collect(), ..*requested })
    }

    /// The driver's size, whose `cores` is never `None`.
    pub fn driver_size(&self) -> ExecutorSize {
        self.driver.compute_size(&RequestedSize::default())
    }

    /// Removes a manifest's default of one executor with one core, for a job from a `spark://` client.
    pub fn keep_spark_defaults(&mut self) {
        self.executor.default_cores = None;
        // A count of 0 is never the default, and it is omitted from the properties.
        if !self.properties.contains_key("spark.executor.instances") && self.counts.instances != Some(0) {
            self.counts.instances = None;
        }
    }

    /// Maps a Spark resource name, such as `gpu`, to its Kubernetes name, such as `nvidia.com/gpu`.
    fn resolve_resource_name(&self, name: &str) -> String {
        if let Some(vendor) = self.properties.get(&format!("spark.executor.resource.{name}.vendor")) {
            return format!("{vendor}/{name}");
        }
        let declared = self.executor.extended.keys().find(|declared| declared.ends_with(&format!("/{name}")));
        declared.map_or(if name == "gpu" { DEFAULT_GPU } else { name }, String::as_str).to_owned()
    }
}

impl RolePlan {
    /// The CPU request of a container with `cores` Spark cores.
    pub fn cpu_request_millis(&self, cores: u32) -> u64 {
        let request = self.request_millis.unwrap_or(self.millis_per_core.saturating_mul(cores.into()));
        self.limit_millis.map_or(request, |limit| request.min(limit))
    }

    pub fn compute_size(&self, requested: &RequestedSize) -> ExecutorSize {
        let prefers_job = requested.default_profile;
        let heap_mb = select_value(prefers_job, self.heap_mb, requested.heap_mb).unwrap_or(DEFAULT_HEAP_MB);
        let default_overhead_mb = (heap_mb.saturating_mul(self.overhead_ppm) / 1_000_000).max(self.min_overhead_mb);
        let non_heap_mb = [
            select_value(prefers_job, self.overhead_mb, requested.overhead_mb).or(Some(default_overhead_mb)),
            select_value(prefers_job, self.off_heap_mb, requested.off_heap_mb),
            select_value(prefers_job, self.pyspark_mb, requested.pyspark_mb),
        ];
        let mut extended = requested.extended.clone();
        if prefers_job {
            extended.extend(self.extended.clone());
        }
        ExecutorSize {
            cores: select_value(prefers_job, self.cores, requested.cores).or(self.default_cores),
            heap_mb,
            memory_mb: non_heap_mb.into_iter().flatten().fold(heap_mb, u64::saturating_add),
            extended,
        }
    }
}

fn select_value<T>(prefers_job: bool, job_value: Option<T>, requested_value: Option<T>) -> Option<T> {
    if prefers_job { job_value.or(requested_value) } else { requested_value.or(job_value) }
}
