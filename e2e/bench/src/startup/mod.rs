//! Real Spark on the real local cluster: how soon a job has its result.

mod clock;
mod contestants;
mod jobs;
mod plug_in;
mod standalone;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use e2e::command::{get, list, must, run as run_command};
use e2e::local::LocalCluster;
use e2e::{Fields, Namespace, operator, project_file, wait};

use self::clock::Clock;
use self::contestants::Contestant;
use self::jobs::{Job, Properties};
use crate::cluster;
use crate::report::{Samples, figure, table};
use crate::spark::Spark;

#[derive(clap::Args)]
#[group(id = "startup")]
pub struct Options {
    /// The jobs of `startup`. None means all.
    #[arg(long, value_delimiter = ',')]
    jobs: Vec<Job>,
    /// The contestants of `startup`. None means all.
    #[arg(long, value_delimiter = ',')]
    contestants: Vec<Contestant>,
}

/// What the contestants share.
struct Arena {
    spark: Spark,
    /// Has the jobs' files.
    folder: PathBuf,
    clock: Clock,
    /// Of this machine and the API server.
    address: String,
    /// The address of the operator's Service.
    operator: String,
    ours: Namespace,
    theirs: Namespace,
    tuning: Properties,
}

pub fn run(runs: usize, options: &Options) {
    cluster::inside(2, &["startup"], || {
        must(run_command(Command::new("make").current_dir(project_file("")).arg("up"), ""));
        let folder = tempfile::tempdir().expect("a temporary folder");
        let mut arena = Arena::new(folder.path().into());
        let _standalone = standalone::start(&arena.spark, &arena.folder);
        for &job in if options.jobs.is_empty() { Job::value_variants() } else { &options.jobs } {
            let is_chosen = |it: &&Contestant| options.contestants.is_empty() || options.contestants.contains(it);
            let entered: Vec<_> = Contestant::entered_for(job).iter().filter(is_chosen).copied().collect();
            if entered.contains(&Contestant::TunedStandalone) {
                arena.tuning = standalone::tuning(&arena.spark, &arena.folder);
            }
            arena.compare(job, &entered, runs);
        }
        plug_in::measure(&arena.ours, runs);
    });
}

impl Arena {
    fn new(folder: PathBuf) -> Self {
        let (spark, address) = (Spark::unpack(), LocalCluster::required().address());
        jobs::build(spark.home(), &folder);
        // The local values give this namespace to callers from this machine.
        let (ours, theirs) = (Namespace::named("e2e-outside", "restricted"), Namespace::enforcing("k8s", "baseline"));
        theirs.add_account("spark", Some("edit"));
        let operator = get(&["-n", operator::NAMESPACE, "service/spark-master"]).text("spec.clusterIP").to_owned();
        let clock = Clock::start(&address, &folder);
        Self { spark, folder, clock, address, operator, ours, theirs, tuning: Properties::new() }
    }

    fn compare(&self, job: Job, contestants: &[Contestant], runs: usize) {
        let mut seconds = vec![Samples::default(); contestants.len()];
        for _ in 0..runs {
            for (contestant, samples) in contestants.iter().zip(&mut seconds) {
                self.await_quiet();
                let submitted = Instant::now();
                contestant.submit(job, self);
                let took = self.clock.await_result(submitted, job.result());
                eprintln!("{}: {} s", contestant.name(), figure(took));
                samples.push(took);
            }
        }
        let rows = contestants.iter().zip(&seconds).map(|(contestant, samples)| {
            vec![contestant.name().into(), samples.to_string(), figure(samples.median() / seconds[0].median())]
        });
        table(job.title(), &["Run by", "Seconds", "Times the first row"], rows);
    }

    /// Waits until nothing of the last job uses the machine.
    fn await_quiet(&self) {
        const SPAN: Duration = Duration::from_millis(400);
        const BUSY_CORES: f64 = 0.4;
        wait::until("the last job to end", || {
            let live = ["pods", "-A", "--selector=spark-role", "--field-selector=status.phase=Running"];
            list(&live).is_empty()
        });
        wait::until("the machine to be quiet", || {
            let before = busy_seconds();
            std::thread::sleep(SPAN);
            (busy_seconds() - before) / SPAN.as_secs_f64() < BUSY_CORES
        });
    }
}

/// The CPU time that the whole machine has used, in user, nice and system mode.
fn busy_seconds() -> f64 {
    let statistics = std::fs::read_to_string("/proc/stat").expect("/proc/stat");
    statistics.split_whitespace().skip(1).take(3).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0
}
