//! The initial state of one seed, and the order within a step.

use spark_standalone_api::Millis;
use spark_standalone_controller::{JobSpec, Settings};
use spark_standalone_job_config::RunSpec;
use spark_standalone_scheduler::JobId;

use crate::fixtures::{HEAP_MB, build_run, build_spec};
use crate::world::{History, Node, START_TIME, StoredJob, World};

const STEP_DURATION: Millis = 500;
/// How long the cluster may take to become idle after the last fault.
const CONVERGENCE_TIMEOUT: Millis = 2_000_000;

pub struct RunCounts {
    pub started_drivers: u64,
    pub registered_clients: u64,
}

impl World {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let settings = Settings {
            spread_out_apps: random.bool(),
            spread_out_drivers: random.bool(),
            max_drivers: (random.u8(..6) == 0).then_some(2),
            max_executor_retries: random.i32(1..4),
            overtake_seconds: random.u32(5..60),
            start_deadline_seconds: 60,
            strict_fencing: random.u8(..4) == 0,
            ..Settings::default()
        };
        let mut world = Self {
            is_traced,
            now: START_TIME,
            faults_end_at: START_TIME + random.i64(40_000..200_000),
            has_only_outages: random.u8(..5) == 0,
            delay_odds: random.u32(1..8),
            settings,
            jobs: Vec::new(),
            pods: Vec::new(),
            quota: None,
            api_down_until: 0,
            api_requests: Vec::new(),
            nodes: (0..random.usize(1..=3)).map(|index| Node::new(index, random.i64(3..=4))).collect(),
            processes: Vec::new(),
            leader: None,
            next_election: START_TIME,
            operator_down_until: 0,
            last_unique_number: 0,
            random,
        };
        for _ in 0..world.random.u8(1..=4) {
            world.submit_random_job();
        }
        if world.draw_one_in(4) {
            world.start_client();
        }
        world
    }

    pub fn run(mut self) -> RunCounts {
        loop {
            self.now += STEP_DURATION;
            self.inject_faults();
            self.step_api_server();
            self.step_nodes();
            self.step_processes();
            self.step_leader();
            if self.have_faults_ended() {
                let Some(activity) = self.find_activity() else { break };
                assert!(self.now < self.faults_end_at + CONVERGENCE_TIMEOUT, "long after the last fault, {activity}");
            }
        }
        self.check_idle_controller();
        let clients = self.jobs.iter().filter(|job| job.is_client());
        RunCounts {
            started_drivers: self.jobs.iter().map(|job| job.history.starts.len() as u64).sum(),
            registered_clients: clients.map(|job| job.history.saved_applications.len() as u64).sum(),
        }
    }

    pub fn submit_random_job(&mut self) {
        let mut spec = build_spec(self.draw_run());
        if !self.has_only_outages {
            spec.time_to_live_seconds = self.draw_one_in(8).then_some(20);
            spec.active_deadline_seconds = self.draw_one_in(10).then_some(40);
            spec.queue_deadline_seconds = self.draw_one_in(10).then_some(40);
        }
        self.create_job(spec);
    }

    pub fn create_job(&mut self, spec: JobSpec) -> JobId {
        let job_id = JobId(self.jobs.len() as u128);
        self.jobs.push(StoredJob {
            exists: true,
            version: 1,
            spec,
            status: None,
            secret: None,
            history: History::default(),
        });
        self.publish_job(job_id);
        job_id
    }

    pub fn draw_run(&mut self) -> RunSpec {
        // No node has 9 cores.
        let cores = if self.draw_one_in(25) { 9 } else { self.random.i64(1..=2) };
        let mut run = build_run(self.random.u32(1..=2), cores);
        run.hash = self.generate_unique_number().to_string();
        run.restart.retries = [0, 0, 2, u32::MAX, u32::MAX][self.random.usize(..5)];
        run.decommission = self.random.bool();
        if let Some(executor) = run.executor.as_mut().filter(|_| cores == 1 && self.draw_one_in(3)) {
            executor.elastic_cpu_millis = Some(1000);
        }
        run.executor.take_if(|_| self.draw_one_in(10));
        let has_fixed_size = run.executor.as_ref().is_some_and(|executor| executor.elastic_cpu_millis.is_none());
        let heap_mb = [None, Some(HEAP_MB), Some(HEAP_MB), Some(HEAP_MB + 200)][self.random.usize(..4)];
        run.prestart_heap_mb = heap_mb.filter(|_| has_fixed_size);
        run
    }
}
