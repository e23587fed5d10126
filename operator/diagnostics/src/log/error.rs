//! The exception or the line that explains why a process exited.

use std::fmt;

use spark_standalone_job_config::redaction::redact_text;
use spark_standalone_launch_protocol::fencing::FENCED_MESSAGE_PREFIX;

use crate::patterns::PYTHON_WORKER_CRASH;

/// What Spark logs when it begins to shut down. Later errors are consequences of the shutdown.
const SHUTDOWN_MARKER: &str = "Invoking stop() from shutdown hook";
/// Lines that a JVM or Spark prints regardless of the error.
const BOILERPLATE_PREFIXES: [&str; 8] = [
    "Error occurred during initialization of",
    "Error: Could not create the Java Virtual Machine",
    "Error: A fatal exception has occurred",
    "WARNING: ",
    "Picked up ",
    "Using Spark's default log4j",
    "Setting default log level",
    "To adjust logging level",
];
/// Parts of the paths of Python frames that are not the job's own code.
const PYTHON_LIBRARY_PATHS: [&str; 4] = ["/pyspark/", "/py4j/", "/lib/python", "<"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedError {
    /// Redacted, and at most 500 characters long.
    pub text: String,
    /// Set if a driver logged the error of a task, which ran on this executor.
    pub task_executor_id: Option<String>,
}

impl LoggedError {
    /// The last exception before Spark began to shut down, or else the last line that is not routine.
    pub fn find(log: &str) -> Option<Self> {
        let before_shutdown = log.split_once(SHUTDOWN_MARKER).and_then(|(before, _)| find_last_exception(before));
        let find_last_line = || {
            let line = log.lines().rfind(|line| !is_routine_line(line))?;
            Some(Self { text: redact_text(line.trim()), task_executor_id: None })
        };
        let mut error = before_shutdown.or_else(|| find_last_exception(log)).or_else(find_last_line)?;
        // Spark logs only a warning for a missing jar, and then fails to load a class of that jar.
        if let Some(jar) = find_missing_jar(log).filter(|_| error.text.to_ascii_lowercase().contains("class")) {
            error.text =
                format!("{} (Local jar {} does not exist)", error.text.trim_end_matches('.'), redact_text(jar));
        }
        Some(Self { text: format!("{:.500}", error.text), ..error })
    }

    /// Whether Spark aborted a job because the executors of its tasks were lost.
    pub(crate) fn is_executor_loss(&self) -> bool {
        self.text.contains("ExecutorLostFailure")
    }
}

impl fmt::Display for LoggedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(id) = &self.task_executor_id {
            write!(f, "a task failed on executor {id}: ")?;
        }
        f.write_str(&self.text)?;
        if self.text == PYTHON_WORKER_CRASH {
            f.write_str(", most often killed for lack of memory")?;
        }
        Ok(())
    }
}

fn find_last_exception(log: &str) -> Option<LoggedError> {
    let mut exception: Option<String> = None;
    // The executor of the task that threw the current chain of exceptions.
    let mut executor_id = None;
    let (mut in_traceback, mut location) = (false, None);
    for line in log.lines().map(str::trim_end).filter(|line| !is_routine_line(line)) {
        let text = strip_exception_prefix(line);
        if let Some((file, line_number)) = parse_python_frame(line) {
            in_traceback = true;
            if !PYTHON_LIBRARY_PATHS.iter().any(|library| file.contains(library)) {
                location = Some(format!(" ({}, line {line_number})", file.rsplit('/').next().unwrap_or(file)));
            }
        } else if in_traceback && !line.starts_with(' ') {
            // A Python exception may have any name.
            (in_traceback, executor_id) = (false, None);
            exception = Some(format!("{:.420}{}", redact_text(text), location.take().unwrap_or_default()));
        } else if is_error_line(text) {
            let wrapper = exception.filter(|_| line.starts_with("Caused by: "));
            let task_failure = parse_task_failure(text);
            if wrapper.is_none() || task_failure.is_some() {
                executor_id = task_failure.map(|(id, _)| id);
            }
            exception = Some(merge_cause(wrapper, redact_text(task_failure.map_or(text, |(_, thrown)| thrown))));
        }
    }
    let exception = exception?;
    Some(LoggedError {
        // The remainder of Spark's text only names the settings for debugging a segmentation fault.
        text: if is_python_worker_crash(&exception) { PYTHON_WORKER_CRASH.to_owned() } else { exception },
        // With a local master, tasks run in the executor `driver`.
        task_executor_id: executor_id.filter(|id| *id != "driver").map(|id| format!("{:.20}", redact_text(id))),
    })
}

/// The executor ID and the exception, from `Job aborted due to stage failure: ... (HOST executor ID): EXCEPTION`.
fn parse_task_failure(error: &str) -> Option<(&str, &str)> {
    let (_, task) = error.split_once("most recent failure: Lost task ")?;
    task.split_once(" executor ")?.1.split_once("): ")
}

/// Selects an exception or its cause, or joins them.
fn merge_cause(wrapper: Option<String>, cause: String) -> String {
    let Some(wrapper) = wrapper else { return cause };
    // Such as `IOException: Cannot run program "a": error=2`, caused by `IOException: error=2`.
    let extends_cause =
        cause.split_once(": ").is_some_and(|(class, message)| wrapper.starts_with(class) && wrapper.ends_with(message));
    if extends_cause || is_python_worker_crash(&wrapper) {
        wrapper
    } else if lacks_context(&cause) {
        format!("{wrapper:.300}; caused by {cause}")
    } else {
        cause
    }
}

/// With the fault handler enabled, Spark appends the fatal error of a worker that was not killed.
fn is_python_worker_crash(error: &str) -> bool {
    error.contains(PYTHON_WORKER_CRASH) && !error.contains("Fatal Python error")
}

/// The file and the line number.
fn parse_python_frame(line: &str) -> Option<(&str, &str)> {
    let (file, rest) = line.strip_prefix("  File \"")?.split_once("\", line ")?;
    Some((file, rest.split(',').next()?))
}

/// Whether only the wrapper of this root cause names the operation that failed.
fn lacks_context(cause: &str) -> bool {
    !cause.contains(": ") || cause.ends_with("Connection refused") || cause.ends_with("timed out")
}

fn find_missing_jar(log: &str) -> Option<&str> {
    log.lines().find_map(|line| Some(line.split_once("Local jar ")?.1.split_once(" does not exist")?.0))
}

fn is_routine_line(line: &str) -> bool {
    line.trim().is_empty()
        || line.starts_with('\t')
        || BOILERPLATE_PREFIXES.iter().any(|prefix| line.starts_with(prefix))
        || line.split(' ').take(4).any(|word| word == "INFO" || word == "WARN")
}

fn is_error_line(text: &str) -> bool {
    let name = text.split([':', ' ']).next().unwrap_or_default();
    name.ends_with("Exception") || name.ends_with("Error") || name == FENCED_MESSAGE_PREFIX
}

/// Py4J prefixes a Java exception with a colon.
fn strip_exception_prefix(line: &str) -> &str {
    let in_thread = line.strip_prefix("Exception in thread \"").and_then(|rest| Some(rest.split_once("\" ")?.1));
    in_thread.or(line.strip_prefix("Caused by: ")).or(line.strip_prefix(": ")).unwrap_or(line)
}
