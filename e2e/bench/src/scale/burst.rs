//! A burst of SparkApplications whose drivers exit at once, from the first create until every status shows the end.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::api::Api;
use super::journal::Journal;
use super::lease::{LONGEST_GAP, Renewals};
use super::nodes::EXITS;
use super::pool::{self, Pool};
use super::{Figures, bare, round};
use crate::report::{Samples, figure, table};
use crate::spark::Spark;

/// Room for 10,000 jobs at once.
const WORKERS: usize = 250;

type Requests = BTreeMap<String, usize>;

pub fn run(runs: usize, sizes: &[usize]) {
    let spark = Spark::unpack();
    let (mut peer, mut best_at_once) = (Samples::default(), None);
    let mut results: Vec<_> = sizes.iter().map(|jobs| (*jobs, Figures::default(), Requests::new())).collect();
    for run in 1..=runs {
        for (jobs, figures, requests) in &mut results {
            eprintln!("burst: {jobs} jobs, run {run} of {runs}");
            let writes;
            (writes, *requests) = round(by_operator(*jobs, figures));
            eprintln!("{figures}");
            let repeated = round(by_bare_client(&writes, figures));
            assert_eq!(only_writes(&repeated), only_writes(requests), "the bare client's writes and the operator's");
        }
        peer.push(match best_at_once {
            Some(at_once) => spark.submission_rate(at_once),
            None => {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                let rates = [cores, 2 * cores].map(|at_once| (spark.submission_rate(at_once), at_once));
                eprintln!("burst: k8s:// rates, with so many at once: {rates:?}");
                let (rate, at_once) = if rates[0].0 >= rates[1].0 { rates[0] } else { rates[1] };
                best_at_once = Some(at_once);
                rate
            }
        });
    }
    report(&results, &peer, best_at_once.unwrap_or_default());
}

async fn by_operator(jobs: usize, figures: &mut Figures) -> (Vec<Vec<bare::Write>>, Requests) {
    let pool = Pool::start(WORKERS, true).await;
    let renewals = Renewals::watch(&pool.api).await;
    let (before, cpu_before, start) = (pool.api.requests().await, pool.operator.cpu_seconds(), Instant::now());
    pool.submit_many(jobs, &pool::spec(EXITS, 0)).await;
    let seconds = (end(&pool.journal, jobs).await - start).as_secs_f64();
    figures.add("Operator, s", seconds);
    figures.add("Operator, jobs a second", jobs as f64 / seconds);
    figures.add("Operator CPU for a job, ms", (pool.operator.cpu_seconds() - cpu_before) * 1000.0 / jobs as f64);
    figures.add("Operator's peak memory, MB", pool.operator.megabytes("VmHWM"));
    for (name, from, to) in [
        ("a job's creation to its first status", "application CREATED", "application SUBMITTED"),
        ("a job's creation to its driver pod", "application CREATED", "driver-pod CREATED"),
        ("a driver's exit to COMPLETED", "driver-pod Succeeded", "application COMPLETED"),
        ("a driver's exit to its SparkDriver's status", "driver-pod Succeeded", "driver FINISHED"),
    ] {
        let lags = Samples::from_iter(pool.journal.delays(from, to));
        figures.add(&format!("From {name}, median, s"), lags.median());
        figures.add(&format!("From {name}, longest, s"), lags.percentile(1.0));
    }
    figures.add(LONGEST_GAP, renewals.longest_gap());
    let requests = requests_since(&pool.api, &before, &pool.journal).await;
    let writes = pool.journal.take_versions().into_iter().map(|job| job.into_iter().map(bare::write).collect());
    (writes.collect(), requests)
}

async fn by_bare_client(jobs: &[Vec<bare::Write>], figures: &mut Figures) -> Requests {
    let api = pool::install(WORKERS).await;
    let journal = Journal::start(&api, None, true).await;
    let (before, start) = (api.requests().await, Instant::now());
    bare::repeat(&api, jobs).await;
    let seconds = (end(&journal, jobs.len()).await - start).as_secs_f64();
    figures.add("Bare client, s", seconds);
    figures.add("Bare client, jobs a second", jobs.len() as f64 / seconds);
    requests_since(&api, &before, &journal).await
}

/// Waits for the last write about the last job.
async fn end(journal: &Journal, jobs: usize) -> Instant {
    let mut end = journal.all_reach("application COMPLETED", jobs).await;
    for stage in ["driver FINISHED", "event CREATED"] {
        end = end.max(journal.all_reach(stage, jobs).await);
    }
    end
}

/// Checks that the watches have shown every write that the API server has counted.
async fn requests_since(api: &Api, before: &Requests, journal: &Journal) -> Requests {
    let start = Instant::now();
    loop {
        let mut requests = api.requests().await;
        requests.iter_mut().for_each(|(name, count)| *count -= before.get(name).unwrap_or(&0));
        requests.retain(|_, count| *count > 0);
        if only_writes(&requests).values().sum::<usize>() == journal.writes() {
            return requests;
        }
        assert!(start.elapsed() < Duration::from_secs(10), "{} writes were seen of {requests:?}", journal.writes());
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

fn only_writes(requests: &Requests) -> Requests {
    requests.clone().into_iter().filter(|(name, _)| name != "refused" && !name.starts_with("GET")).collect()
}

fn report(results: &[(usize, Figures, Requests)], peer: &Samples, at_once: usize) {
    let rate = |figures: &Figures, who: &str| figures.get(&format!("{who}, jobs a second")).median();
    let sizes: Vec<_> = results.iter().map(|(jobs, ..)| format!("{jobs} jobs")).collect();
    let header: Vec<_> = [""].into_iter().chain(sizes.iter().map(String::as_str)).collect();
    let row = |name: &str, cell: &dyn Fn(&(usize, Figures, Requests)) -> String| {
        [name.to_owned()].into_iter().chain(results.iter().map(cell)).collect::<Vec<_>>()
    };
    let (_, first, requests) = &results[0];
    let mut rows: Vec<_> = first.names().map(|name| row(name, &|(_, it, _)| it.get(name).to_string())).collect();
    rows.push(row(&format!("`k8s://`, {at_once} at once, jobs a second"), &|_| peer.to_string()));
    let ratio = |name, base: &dyn Fn(&Figures) -> f64| row(name, &|(_, it, _)| figure(rate(it, "Operator") / base(it)));
    rows.extend([
        ratio("Operator's rate over that of `k8s://`", &|_| peer.median()),
        ratio("Operator's rate over the bare client's", &|figures| rate(figures, "Bare client")),
        ratio("Operator's rate over its rate in the first column", &|_| rate(first, "Operator")),
    ]);
    table(&format!("Burst of driver-only jobs on {WORKERS} simulated nodes"), &header, rows);
    let each = |name| row(name, &|(jobs, _, it)| figure(*it.get(name).unwrap_or(&0) as f64 / *jobs as f64));
    table("Requests for each job in the last burst", &header, requests.keys().map(String::as_str).map(each));
}
