//! Amounts of capacity, and the size of an executor.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a pod takes, or what a Worker or a quota has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Resources {
    /// Spark cores.
    #[serde(rename = "cores")]
    pub cores: i64,
    /// Kubernetes CPU requests, in thousandths.
    #[serde(rename = "cpuMillis")]
    pub cpu_millis: i64,
    /// Memory in MiB, overhead included.
    #[serde(rename = "memoryMb")]
    pub memory_mb: i64,
    /// Pods.
    #[serde(rename = "pods")]
    pub pods: i64,
    /// Other resources of a node, such as GPUs.
    #[serde(rename = "extended", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extended: BTreeMap<String, i64>,
}

// The scheduler crate calls the `#[inline]` methods once per node and indexed pod.
impl Resources {
    /// Exceeds the capacity of any cluster, and is small enough that sums do not overflow.
    pub const UNLIMITED: i64 = 1 << 48;

    pub fn unlimited() -> Self {
        let amount = Self::UNLIMITED;
        Self { cores: amount, cpu_millis: amount, memory_mb: amount, pods: amount, extended: BTreeMap::new() }
    }

    #[inline]
    pub fn fits_in(&self, capacity: &Self) -> bool {
        self.fits_quota(capacity) && self.extended.iter().all(|(name, amount)| *amount <= capacity.get_extended(name))
    }

    /// Ignores extended resources. The API server enforces their quotas, and a pod that it rejects is retried.
    #[inline]
    pub fn fits_quota(&self, capacity: &Self) -> bool {
        self.cores <= capacity.cores
            && self.memory_mb <= capacity.memory_mb
            && self.cpu_millis <= capacity.cpu_millis
            && self.pods <= capacity.pods
    }

    /// How many pods of this size fit in the quota `capacity`.
    pub fn count_fitting_quota(&self, capacity: &Self) -> i64 {
        let count = |(requested, available): (i64, i64)| {
            if requested > 0 { (available / requested).max(0) } else { Self::UNLIMITED }
        };
        self.zip_amounts(capacity).into_iter().map(count).min().unwrap_or(0)
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.add_multiple(other, 1);
    }

    #[inline]
    pub fn subtract(&mut self, other: &Self) {
        self.add_multiple(other, -1);
    }

    #[inline]
    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.add(other);
        sum
    }

    #[inline]
    pub fn minus(&self, other: &Self) -> Self {
        let mut difference = self.clone();
        difference.subtract(other);
        difference
    }

    #[inline]
    pub fn add_multiple(&mut self, other: &Self, factor: i64) {
        let add = |total: &mut i64, amount: i64| *total = total.saturating_add(amount.saturating_mul(factor));
        add(&mut self.cores, other.cores);
        add(&mut self.cpu_millis, other.cpu_millis);
        add(&mut self.memory_mb, other.memory_mb);
        add(&mut self.pods, other.pods);
        if !other.extended.is_empty() {
            for (name, amount) in &other.extended {
                add(self.extended.entry(name.clone()).or_default(), *amount);
            }
            self.extended.retain(|_, amount| *amount != 0);
        }
    }

    pub fn get_extended(&self, name: &str) -> i64 {
        self.extended.get(name).copied().unwrap_or(0)
    }

    /// The largest deficit of `capacity` in any one resource, in thousandths of the requested amount.
    #[inline]
    pub fn compute_shortfall(&self, capacity: &Self) -> i64 {
        let extended = self.extended.iter().map(|(name, amount)| (*amount, capacity.get_extended(name)));
        let amounts = self.zip_amounts(capacity).into_iter().chain(extended);
        amounts
            .map(|(requested, available)| compute_deficit(requested, available) / requested.max(1))
            .max()
            .unwrap_or(0)
    }

    /// Equivalent to `compute_shortfall(capacity) >= bound`, but it needs no division and returns early.
    #[inline]
    pub fn has_shortfall_at_least(&self, capacity: &Self, bound: i64) -> bool {
        let is_at_least = |(requested, available): (i64, i64)| {
            compute_deficit(requested, available) >= requested.max(1).saturating_mul(bound)
        };
        // Two loops, because the compiler unrolls the first only if it is not chained to the second.
        self.zip_amounts(capacity).into_iter().any(is_at_least)
            || self.extended.iter().any(|(name, amount)| is_at_least((*amount, capacity.get_extended(name))))
    }

    #[inline]
    fn zip_amounts(&self, capacity: &Self) -> [(i64, i64); 4] {
        [
            (self.cores, capacity.cores),
            (self.cpu_millis, capacity.cpu_millis),
            (self.memory_mb, capacity.memory_mb),
            (self.pods, capacity.pods),
        ]
    }
}

/// By how much `requested` exceeds `available`, in thousandths.
#[inline]
fn compute_deficit(requested: i64, available: i64) -> i64 {
    requested.saturating_sub(available).max(0).saturating_mul(1000)
}

/// Shows cores and memory only.
impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cores, memory) = (self.cores.max(0), Memory(self.memory_mb));
        write!(f, "{cores} core{} and {memory}", if cores == 1 { "" } else { "s" })
    }
}

pub struct Memory(pub i64);

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.max(0) {
            mb if mb > 0 && mb % 1024 == 0 => write!(f, "{}Gi", mb / 1024),
            mb => write!(f, "{mb}Mi"),
        }
    }
}

/// The size of one executor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ExecutorResources {
    /// The smallest such executor.
    #[serde(rename = "pod")]
    pub pod: Resources,
    /// Set for an elastic executor, which takes every core it is granted: the CPU request of each further core.
    #[serde(rename = "elasticCpuMillis", default, skip_serializing_if = "Option::is_none")]
    pub elastic_cpu_millis: Option<i64>,
}

impl ExecutorResources {
    /// What each further core adds to an elastic executor.
    pub fn per_core_increment(&self) -> Option<Resources> {
        self.elastic_cpu_millis.map(|cpu_millis| Resources { cores: 1, cpu_millis, ..Resources::default() })
    }

    /// Splits the `cores` that are assigned on one node into executors. Returns their count and the size of each.
    pub fn split_cores(&self, cores: i64) -> (i64, Resources) {
        let mut size = self.pod.clone();
        match self.per_core_increment() {
            Some(increment) => {
                size.add_multiple(&increment, cores - self.pod.cores);
                (cores.min(1), size)
            }
            None => (cores / self.pod.cores.max(1), size),
        }
    }
}
