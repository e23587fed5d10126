//! Prints a run's changes of state on standard error.

use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

use anstream::eprintln;
use spark_standalone_diagnostics::{JobState, Message, MessagePrefix};
use tokio::time::{Instant, timeout_at};

use crate::cluster::Cluster;
use crate::job::Job;
use crate::master::fetch_queue_position;
use crate::output::{self, sanitize};

/// How long a new job may be without a status before the user is warned.
const FIRST_STATUS_TIMEOUT: Duration = Duration::from_secs(10);

pub struct ProgressReporter<'a> {
    cluster: &'a Cluster,
    /// `None` once the warning has been printed.
    first_status_deadline: Option<Instant>,
    /// The warnings and hints that have been printed. Each is printed once.
    printed_notes: BTreeSet<String>,
    last_line: String,
}

impl<'a> ProgressReporter<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let first_status_deadline = Some(Instant::now() + FIRST_STATUS_TIMEOUT);
        Self { cluster, first_status_deadline, printed_notes: BTreeSet::new(), last_line: String::new() }
    }

    /// Awaits `update` of a job that has no status yet, and warns if the deadline for that status passes meanwhile.
    pub async fn warn_if_slow<T>(&mut self, update: impl Future<Output = T>) -> T {
        let mut update = pin!(update);
        if let Some(deadline) = self.first_status_deadline {
            if let Ok(result) = timeout_at(deadline, &mut update).await {
                return result;
            }
            self.first_status_deadline = None;
            let namespace = &self.cluster.options.operator_namespace;
            output::print_warning(&format!(
                "the operator has not seen the job yet; check `kubectl get pods -n {namespace}`"
            ));
        }
        update.await
    }

    /// Prints nothing if the state, the message and the executor count are unchanged.
    pub async fn print_progress(&mut self, job: &Job) {
        let Message { prefix, text, hint } = &job.view().message;
        // The state already says that the job is queued.
        let message =
            if *prefix == Some(MessagePrefix::Queued) { text.clone() } else { job.view().message.to_string() };
        let executors = job.format_executor_count().map(|count| format!("; executors {count}")).unwrap_or_default();
        let line = format!("{}: {}{executors}", output::format_state(job.state()), sanitize(&message));
        if line == self.last_line {
            return;
        }
        for warning in &job.status.warnings {
            if self.printed_notes.insert(warning.clone()) {
                output::print_warning(warning);
            }
        }
        let position = match job.state() {
            JobState::Queued => fetch_queue_position(self.cluster, job).await,
            _ => None,
        };
        eprintln!(
            "{line}{}",
            position.map(|position| format!("; position {position} in the queue")).unwrap_or_default()
        );
        self.last_line = line;
        if let Some(hint) =
            hint.as_deref().filter(|hint| self.printed_notes.insert(hint.to_string()) || job.outcome().is_some())
        {
            eprintln!("{} {}", output::apply_style(output::EMPHASIS_STYLE, "Next:"), sanitize(hint));
        }
    }
}
