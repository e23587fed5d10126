//! How a pod's Spark container exited.

use std::fmt;

use spark_standalone_api::stored::{Diagnosis, PodRole};
use spark_standalone_launch_protocol::fencing::FENCED_EXIT_CODE;

use crate::log::{LoggedError, Misconfiguration};
use crate::patterns::{self, MASTER_UNRESPONSIVE, SIGKILL_EXIT_CODE};

/// `Display` writes a predicate: `exited with code 1: ERROR`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerExit {
    /// `None` if Kubernetes failed the pod without a report from its kubelet. The process may then still be running.
    pub code: Option<i32>,
    /// Whether the Spark container, as opposed to an init container, was OOM-killed.
    pub out_of_memory: bool,
    /// Whether Spark exited because no Master accepted its registration.
    pub master_unresponsive: bool,
    /// Boxed because the state of every pod has the size of this struct.
    pub error: Option<Box<ExitError>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExitError {
    /// The process received SIGKILL.
    Killed,
    Logged(LoggedError),
    ExecutorMisconfigured(Misconfiguration),
    /// The Spark container never ran, because the init container `name` exited with `exit`.
    InitContainerFailed {
        name: String,
        exit: ContainerExit,
    },
}

impl ContainerExit {
    pub fn from_code(code: i32) -> Self {
        Self { code: Some(code), ..Self::default() }
    }

    /// Reads a terminated container's status. `termination_message` may be the end of its log.
    pub fn from_status(code: i32, is_oom_killed: bool, termination_message: &str) -> Self {
        let error = match code {
            0 => None,
            SIGKILL_EXIT_CODE => Some(ExitError::Killed),
            _ => LoggedError::find(termination_message).map(ExitError::Logged),
        };
        Self { out_of_memory: code != 0 && is_oom_killed, error: error.map(Box::new), ..Self::from_code(code) }
    }

    /// The exit of a pod whose init container `name` exited with `self`.
    pub fn into_init_container_exit(self, name: &str) -> Self {
        let code = self.code;
        let error = ExitError::InitContainerFailed { name: name.to_owned(), exit: self };
        Self { code, error: Some(Box::new(error)), ..Self::default() }
    }

    /// Replaces the error from the container's status by the one in its `log`, if that has any.
    pub fn with_log(&self, log: &str, role: PodRole) -> Self {
        let find_error = || {
            let misconfiguration = (role == PodRole::Executor).then(|| Misconfiguration::find(log)).flatten();
            let misconfiguration = misconfiguration.map(ExitError::ExecutorMisconfigured);
            misconfiguration.or_else(|| LoggedError::find(log).map(ExitError::Logged))
        };
        // The last lines of a process that was stopped from outside are unrelated to its exit.
        let was_stopped = self.code == Some(SIGKILL_EXIT_CODE) || self.code == Some(FENCED_EXIT_CODE);
        let error = if was_stopped { None } else { find_error() };
        Self {
            master_unresponsive: log.contains(MASTER_UNRESPONSIVE),
            error: error.map(Box::new).or_else(|| self.error.clone()),
            ..*self
        }
    }

    /// Whether an executor failed for a cause that every other executor of its application will have too.
    pub fn is_misconfigured(&self) -> bool {
        matches!(self.error.as_deref(), Some(ExitError::ExecutorMisconfigured(_)))
    }

    pub(super) fn logged_error(&self) -> Option<&LoggedError> {
        match self.error.as_deref()? {
            ExitError::Logged(error) => Some(error),
            _ => None,
        }
    }

    pub(super) fn diagnose(&self, role: PodRole) -> Option<Diagnosis> {
        if self.out_of_memory {
            return patterns::classify_exit_code(SIGKILL_EXIT_CODE, role);
        }
        let code_diagnosis = || patterns::classify_exit_code(self.code?, role);
        match (self.error.as_deref(), role) {
            (Some(ExitError::InitContainerFailed { exit, .. }), _) => Some(exit.diagnose_init_container(role)),
            (Some(ExitError::ExecutorMisconfigured(misconfiguration)), _) => misconfiguration.diagnose(),
            (Some(ExitError::Logged(error)), PodRole::Driver) if error.task_executor_id.is_some() => {
                patterns::classify_error(&error.text, PodRole::Executor).or_else(code_diagnosis)
            }
            (Some(ExitError::Logged(error)), PodRole::Driver) => {
                code_diagnosis().or_else(|| patterns::classify_error(&error.text, role))
            }
            (Some(ExitError::Logged(error)), PodRole::Executor) => {
                code_diagnosis().or_else(|| patterns::classify_executor_exit_error(&error.text))
            }
            (Some(ExitError::Killed) | None, _) => code_diagnosis(),
        }
    }

    fn diagnose_init_container(&self, role: PodRole) -> Diagnosis {
        let diagnosis = self.logged_error().and_then(|error| patterns::classify_init_container_error(&error.text));
        diagnosis.unwrap_or(match role {
            PodRole::Driver => Diagnosis::DriverInitContainerFailed,
            PodRole::Executor => Diagnosis::ExecutorInitContainerFailed,
        })
    }

    fn write_error(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.iter().try_for_each(|error| write!(f, ": {error}"))
    }
}

impl fmt::Display for ContainerExit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code {
            Some(code) => write!(f, "exited with code {code}")?,
            None => f.write_str("exited without a code")?,
        }
        self.write_error(f)
    }
}

impl fmt::Display for ExitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Killed => f.write_str("killed by SIGKILL, which is often a sign of too little memoryOverhead"),
            Self::Logged(error) => error.fmt(f),
            Self::ExecutorMisconfigured(misconfiguration) => misconfiguration.fmt(f),
            Self::InitContainerFailed { name, exit } => {
                write!(f, "init container {name} failed")?;
                if exit.out_of_memory { f.write_str(": it exceeded its memory limit") } else { exit.write_error(f) }
            }
        }
    }
}
