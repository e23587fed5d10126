//! `kubectl spark`. Each subcommand has a module, and all of them reach the API server through `cluster`.

mod cluster;
mod completion;
mod container_log;
mod control;
mod follow;
mod job;
mod job_api;
mod list;
mod logs;
mod master;
mod output;
mod plan;
mod pod;
mod progress;
mod status;
mod submit;
mod ui;
mod watch;
mod workers;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::cluster::{Cluster, ClusterOptions};

/// The job could not be watched, and may still be running. This is `EX_UNAVAILABLE` of sysexits.h.
const WATCH_FAILED_EXIT_CODE: u8 = 69;

/// Submit, follow and explain Spark jobs
#[derive(Parser)]
#[command(name = "kubectl-spark", bin_name = "kubectl spark", version, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Cluster options")]
    options: ClusterOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Run a job, with spark-submit's flags, and follow it until it ends
    Submit(submit::Submit),
    /// List jobs
    #[command(alias = "ls")]
    List(list::List),
    /// Show a job's state: why it is pending, or why it failed and what to do
    Status(status::Status),
    /// Print the log of a job's driver or of an executor
    Logs(logs::Logs),
    /// Stop jobs, and keep their status and logs
    Kill(control::Kill),
    /// Run a finished job again
    Rerun(control::Rerun),
    /// Show the Workers' capacity and allocations
    Workers(workers::Workers),
    /// Show where a job's driver and executors would be scheduled
    Plan(plan::Plan),
    /// Forward a local port to the Master web UI, or to a job's Spark UI
    Ui(ui::Ui),
    /// Print the script that adds this plugin to kubectl's shell completion
    ///
    /// Save it as an executable named kubectl_complete-spark on your PATH.
    Completion,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == completion::REQUEST_COMMAND) {
        completion::print_candidates(Cli::command()).await;
        return ExitCode::SUCCESS;
    }
    run_command(Cli::parse()).await.unwrap_or_else(|error| {
        if !error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            anstream::eprintln!("{} {error:#}", output::apply_style(output::ERROR_STYLE, "error:"));
        }
        if error.is::<watch::WatchFailed>() { WATCH_FAILED_EXIT_CODE.into() } else { ExitCode::FAILURE }
    })
}

async fn run_command(Cli { command, options }: Cli) -> Result<ExitCode> {
    match command {
        // These two need no cluster for a dry run, or for Workers that the flags describe.
        Command::Submit(submit) => return submit.run(&options).await,
        Command::Plan(plan) => return plan.run(&options).await,
        Command::Rerun(rerun) => return rerun.run(&Cluster::new(&options)?).await,
        Command::List(list) => list.run(&Cluster::new(&options)?).await?,
        Command::Status(status) => status.run(&Cluster::new(&options)?).await?,
        Command::Logs(logs) => logs.run(&Cluster::new(&options)?).await?,
        Command::Kill(kill) => kill.run(&Cluster::new(&options)?).await?,
        Command::Workers(workers) => workers.run(&Cluster::new(&options)?).await?,
        Command::Ui(ui) => ui.run(&Cluster::new(&options)?).await?,
        Command::Completion => completion::print_script(),
    }
    Ok(ExitCode::SUCCESS)
}
