//! Starts a driver: `SparkSubmit` in client mode, once the Master permits it, under a watchdog.
mod command;
mod downloads;
mod external_master;
mod fencing;
mod local_files;
mod properties;
mod submission;

use std::fs;

use anyhow::Result;
use spark_standalone_launch_protocol::DriverConfig;
use spark_standalone_launch_protocol::fencing::{FENCED_EXIT_CODE, FENCED_MESSAGE_PREFIX};

use self::command::SubmitCommand;
use self::submission::Submission;
use crate::archives::ArchiveClient;
use crate::master::MasterClient;
use crate::pod::Pod;
use crate::supervisor::Supervisor;

pub fn run_driver(mut pod: Pod, config: &DriverConfig, supervisor: &Supervisor) -> Result<i32> {
    let mut submission = Submission::read(&pod, config)?;
    if config.has_external_master {
        external_master::adapt_submission(&mut pod, &mut submission)?;
    }
    let (master, archives) = (MasterClient::new(&pod), ArchiveClient::new(&pod));
    let (submit, archive) = SubmitCommand::build(&pod, config, &submission, &archives);

    let Some(permission_time) = fencing::wait_for_start_permission(&master, archive.as_ref().err().copied()) else {
        return Ok(report_fencing(config, "this driver was superseded before it started"));
    };
    local_files::require_local_files(submission.application.first().into_iter().chain(&submission.dependencies))?;
    // The downloads are supervised commands too, so that the watchdog covers them.
    let mut commands = downloads::build_download_commands(&pod, &mut submission, &submit)?;
    commands.push(submit.create_command(&submission.submit_options, &submission.application));
    pod.write_scratch_file(command::PROPERTIES_FILE_NAME, submission.properties.as_bytes())?;
    if let Ok(archive) = &archive {
        archive.monitor_mapping(master.clone());
    }

    let watchdog = fencing::Watchdog::new(&pod, master.clone(), config.watchdog_timeout);
    let watchdog_guard = watchdog.start(permission_time, supervisor.create_kill_handle());
    let outcome = supervisor.run_commands(commands)?;
    drop(watchdog_guard);

    let exit_code = outcome.kill_reason.as_ref().map_or(outcome.exit_code, |reason| report_fencing(config, reason));
    if outcome.received_sigterm || outcome.kill_reason.is_some() {
        master.report_stopped(&submission.stop_token);
    }
    Ok(exit_code)
}

/// Writes `reason` to the container's log and termination message, and returns the exit code.
fn report_fencing(config: &DriverConfig, reason: &str) -> i32 {
    let message = format!("{FENCED_MESSAGE_PREFIX}: {reason}\n");
    eprint!("{message}");
    fs::write(&config.termination_log, message).ok();
    FENCED_EXIT_CODE
}
