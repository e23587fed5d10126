//! The real controller and scheduler against a model of the API server, the nodes and the drivers, under random faults.
//!
//! `SIMULATION_SEEDS=100000` sets the number of seeds. `SIMULATION_SEED=17` replays one and prints its trace.

/// Prints a line of the trace.
macro_rules! trace {
    ($world:expr, $($line:tt)*) => {
        if $world.is_traced {
            println!("{:>8.1} {}", ($world.now - $crate::world::START_TIME) as f64 / 1000.0, format_args!($($line)*));
        }
    };
}

mod api_server;
mod clients;
mod drivers;
mod faults;
#[path = "../fixtures/mod.rs"]
mod fixtures;
mod invariants;
mod leader;
mod nodes;
mod run;
mod watches;
mod world;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use world::World;

const DEFAULT_SEED_COUNT: u64 = 2_000;

fn read_variable(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("{name} must be an integer, not {value:?}")))
}

#[test]
fn invariants_hold_under_random_faults() {
    if let Some(seed) = read_variable("SIMULATION_SEED") {
        World::new(seed, true).run();
        return;
    }
    let seed_count = read_variable("SIMULATION_SEEDS").unwrap_or(DEFAULT_SEED_COUNT);
    let (next_seed, failed_seed) = (AtomicU64::new(0), AtomicU64::new(u64::MAX));
    let (driver_count, client_count) = (AtomicU64::new(0), AtomicU64::new(0));
    let run_seeds = || {
        while let seed = next_seed.fetch_add(1, Relaxed)
            && seed < seed_count.min(failed_seed.load(Relaxed))
        {
            match std::panic::catch_unwind(|| World::new(seed, false).run()) {
                Ok(counts) => {
                    driver_count.fetch_add(counts.started_drivers, Relaxed);
                    client_count.fetch_add(counts.registered_clients, Relaxed);
                }
                Err(_) => drop(failed_seed.fetch_min(seed, Relaxed)),
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(run_seeds);
        }
    });
    let [failed_seed, driver_count, client_count] =
        [failed_seed, driver_count, client_count].map(AtomicU64::into_inner);
    assert!(failed_seed == u64::MAX, "replay with SIMULATION_SEED={failed_seed}");
    println!(
        "{seed_count} seeds passed, in which {driver_count} drivers started and {client_count} clients registered"
    );
}
