//! The command of a Spark container, which downloads the launcher.
//!
//! It accepts only the launchers of the replica that creates the pod. The Worker on the pod's node is tried first, to
//! keep the traffic off the Master. It may be absent, restarting, blocked by a network policy or of another version.
use spark_standalone_api::names;
use spark_standalone_launch_protocol::fencing::BOOTSTRAP_FAILURE_EXIT_CODE;

use super::context::PodContext;

const WORKER_TIMEOUT_SECONDS: f32 = 0.5;
const MASTER_TIMEOUT_SECONDS: f32 = 10.0;
/// After an upgrade no server has the launcher of a pod that was slow to start. It then exits, and is replaced.
const TOTAL_TIMEOUT_SECONDS: u32 = 60;

pub(super) fn build_bootstrap_command(context: &PodContext) -> Vec<String> {
    let lines = include_str!("bootstrap.sh").lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let mut command = vec![
        "bash".to_owned(),
        "-c".to_owned(),
        lines.collect::<Vec<_>>().join("\n"),
        "bootstrap".to_owned(),
        format!("{}/launcher", names::SCRATCH_DIR),
        context.launcher.digests.join(" "),
        TOTAL_TIMEOUT_SECONDS.to_string(),
        BOOTSTRAP_FAILURE_EXIT_CODE.to_string(),
    ];
    if let Some(worker) = &context.worker {
        command.push(format!("{WORKER_TIMEOUT_SECONDS}@{}/{}", worker.address.ip(), worker.address.port()));
    }
    let master = &context.launcher.master;
    command.push(format!("{MASTER_TIMEOUT_SECONDS}@{}/{}", master.host, master.http_port));
    command
}
