//! Gives a benchmark a local cluster of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;
use e2e::command::{must, run};
use e2e::{Undo, project_file};

use crate::Benchmark;

/// Set for the copy of this program that runs inside the cluster's network.
const INSIDE: &str = "BENCH_INSIDE_CLUSTER";

/// Replaces any running cluster by one of this many nodes, and does `work` inside its network.
///
/// A process cannot move there, so this program is started again with the same options and only these `benchmarks`.
/// They must lead to this same call.
pub fn inside(nodes: u8, benchmarks: &[&str], work: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return work();
    }
    control(&["down"]);
    let _removal = Undo::new(|| control(&["down"]));
    control(&["up", &nodes.to_string()]);
    let options = std::env::args().skip(1).filter(|word| Benchmark::from_str(word, false).is_err());
    let mut again = script();
    again.arg("exec").arg(std::env::current_exe().expect("the path of this program")).args(options).args(benchmarks);
    let status = again.env(INSIDE, "true").env("E2E_CLUSTER", script().get_program()).status();
    assert!(status.expect("e2e/cluster").success(), "{benchmarks:?} failed");
}

/// Runs `e2e/cluster`.
pub fn control(arguments: &[&str]) {
    must(run(script().args(arguments), ""));
}

/// One of the project's programs, from the same build as this one.
pub fn program(name: &str) -> PathBuf {
    std::env::current_exe().ok().as_deref().and_then(Path::parent).expect("the folder of this program").join(name)
}

fn script() -> Command {
    Command::new(project_file("e2e/cluster"))
}
