//! The operator at scale. The API server and etcd are real; nodes, kube-scheduler and drivers are simulated.

mod api;
mod bare;
mod burst;
mod driver;
mod interfaces;
mod journal;
mod kubernetes_mode;
mod lease;
mod memory;
mod nodes;
mod operator;
mod pool;
mod recovery;

use std::fmt;
use std::time::Duration;

use self::lease::{LONGEST_GAP, Renewals};
use self::pool::Pool;
use crate::cluster;
use crate::report::{Samples, figure, table};

const SMALL_WORKERS: usize = 4;
const JOBS_A_WORKER: usize = 5;
const EXECUTORS_A_JOB: usize = 5;
/// What earlier jobs have left in the namespace. A list of any Events there reads all of them.
const OLD_EVENTS_A_JOB: usize = 5;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The numbers of jobs in the bursts.
    #[arg(long, value_delimiter = ',', default_value = "1000,10000")]
    burst_sizes: Vec<usize>,
    /// How long `memory` lets jobs come and go.
    #[arg(long, default_value_t = 300)]
    churn_seconds: u64,
    /// The Workers of the large pool. Each brings five jobs of six pods.
    #[arg(long, default_value_t = 1000)]
    large_pool: usize,
}

pub fn burst(runs: usize, options: &Options) {
    cluster::inside(0, &["burst"], || burst::run(runs, &options.burst_sizes));
}

pub fn recovery(runs: usize) {
    cluster::inside(0, &["recovery"], || round(recovery::run(runs)));
}

/// `memory` and `interfaces` share the large pool, which takes minutes to build.
pub fn pools(runs: usize, options: &Options, has_memory: bool, has_interfaces: bool) {
    let names = [has_memory.then_some("memory"), has_interfaces.then_some("interfaces")];
    cluster::inside(0, &Vec::from_iter(names.into_iter().flatten()), || {
        if has_memory {
            round(memory::idle(runs));
        }
        round(async {
            let (pool, mut small) = (Pool::start(SMALL_WORKERS, false).await, None);
            if has_memory {
                memory::churn(&pool, Duration::from_secs(options.churn_seconds)).await;
            }
            if has_interfaces {
                interfaces::become_client(&pool).await;
                small = Some(interfaces::measure(&pool, runs, "small").await);
            }
            let (workers, jobs) = (options.large_pool, options.large_pool * JOBS_A_WORKER);
            let pods = jobs * (1 + EXECUTORS_A_JOB);
            let large_pool = format!("{workers} simulated Workers, {jobs} registered jobs and their {pods} pods");
            eprintln!("starting {large_pool}");
            pool::add_workers(&pool.api, SMALL_WORKERS..workers).await;
            pool::add_events(&pool.api, jobs * OLD_EVENTS_A_JOB).await;
            let renewals = Renewals::watch(&pool.api).await;
            pool.fill(jobs, EXECUTORS_A_JOB).await;
            let gap = vec![LONGEST_GAP.to_owned(), figure(renewals.longest_gap())];
            table(&format!("Starting {large_pool}"), &["", "One run"], [gap]);
            let started = memory::sizes("The leader that started them", &pool);
            eprintln!("{}", started.join(", "));
            if let Some(small) = small {
                let large = interfaces::measure(&pool, runs, "large").await;
                let row = |name: &str| vec![name.to_owned(), small.get(name).to_string(), large.get(name).to_string()];
                let header = ["", &format!("{SMALL_WORKERS} simulated Workers"), &large_pool];
                table("The ways in, ms", &header, small.names().map(row));
            }
            if has_memory {
                memory::large(pool, &large_pool, jobs, started).await;
            }
        });
    });
}

/// Runs `work` in a runtime of its own, so that its watches and simulated pods end with it.
fn round<T>(work: impl Future<Output = T>) -> T {
    // Each simulated driver takes three file descriptors.
    rlimit::increase_nofile_limit(u64::MAX).expect("the limit on open files");
    tokio::runtime::Runtime::new().expect("a runtime").block_on(work)
}

/// Samples by name, in the order of their first values.
#[derive(Default)]
struct Figures(Vec<(String, Samples)>);

impl Figures {
    fn add(&mut self, name: &str, value: f64) {
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some((_, samples)) => samples.push(value),
            None => self.0.push((name.to_owned(), Samples::from_iter([value]))),
        }
    }

    fn get(&self, name: &str) -> &Samples {
        &self.0.iter().find(|(known, _)| known == name).expect("a figure of this name").1
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    fn print(&self, title: &str) {
        table(title, &["", "Median (range)"], self.0.iter().map(|(name, it)| vec![name.clone(), it.to_string()]));
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(name, samples)| writeln!(out, "  {name}: {samples}"))
    }
}
