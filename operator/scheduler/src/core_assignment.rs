//! Spark's assignment of cores to one resource profile, in time linear in the nodes and the grants.

use spark_standalone_api::{ExecutorResources, Resources};

/// The limits on one assignment.
#[derive(Clone, Debug)]
pub struct CoreDemand<'a> {
    pub executor: &'a ExecutorResources,
    /// The application's core cap minus the cores of its executors.
    pub max_cores: i64,
    /// The profile's executor limit minus its executors.
    pub max_executors: i64,
    /// The unused part of the namespace's quota.
    pub quota: Resources,
}

/// Returns the cores assigned on each node. `free` is the free capacity of each node, in the order of preference.
pub fn assign_cores(free: Vec<Resources>, demand: CoreDemand<'_>, spread_out: bool) -> Vec<i64> {
    let mut assignment = Assignment::new(free, demand, |_| true);
    assignment.assign_all(spread_out);
    assignment.cores
}

/// Like [`assign_cores`], but adds an executor on a node only if `try_add_executor` returns true for the node's index.
pub(crate) fn assign_cores_filtered(
    free: Vec<Resources>,
    demand: CoreDemand<'_>,
    spread_out: bool,
    try_add_executor: impl FnMut(usize) -> bool,
) -> Vec<i64> {
    let mut assignment = Assignment::new(free, demand, try_add_executor);
    // Under topology spread, an executor on one node can make a rejected node feasible, so repeat until no change.
    let mut previous_cores = None;
    while previous_cores.replace(assignment.demand.max_cores) != Some(assignment.demand.max_cores) {
        assignment.assign_all(spread_out);
    }
    assignment.cores
}

struct Assignment<'a, F> {
    try_add_executor: F,
    demand: CoreDemand<'a>,
    /// What each further core adds to an elastic executor.
    core_increment: Option<Resources>,
    free: Vec<Resources>,
    cores: Vec<i64>,
}

impl<'a, F: FnMut(usize) -> bool> Assignment<'a, F> {
    fn new(free: Vec<Resources>, demand: CoreDemand<'a>, try_add_executor: F) -> Self {
        let core_increment = demand.executor.per_core_increment();
        Self { try_add_executor, core_increment, demand, cores: vec![0; free.len()], free }
    }

    fn assign_all(&mut self, spread_out: bool) {
        if spread_out {
            // Free capacity only decreases, so a node that rejects one grant is excluded from later rounds.
            let mut candidates: Vec<usize> = (0..self.free.len()).collect();
            while !candidates.is_empty() {
                candidates.retain(|&index| self.try_grant(index));
            }
        } else {
            for index in 0..self.free.len() {
                while self.try_grant(index) {}
            }
        }
    }

    /// Adds an executor on node `index`, or one core to the elastic executor that was added there.
    fn try_grant(&mut self, index: usize) -> bool {
        let (cost, is_new_executor) = match &self.core_increment {
            Some(increment) if self.cores[index] > 0 => (increment, false),
            _ => (&self.demand.executor.pod, true),
        };
        let is_granted = (1..=self.demand.max_cores).contains(&cost.cores)
            && (!is_new_executor || self.demand.max_executors > 0)
            && cost.fits_in(&self.free[index])
            && cost.fits_quota(&self.demand.quota)
            && (!is_new_executor || (self.try_add_executor)(index));
        if is_granted {
            self.free[index].subtract(cost);
            self.demand.quota.subtract(cost);
            self.demand.max_cores -= cost.cores;
            self.demand.max_executors -= i64::from(is_new_executor);
            self.cores[index] += cost.cores;
        }
        is_granted
    }
}
