//! Errors that prevent every executor of an application from registering with its driver.

use std::fmt;

use spark_standalone_api::stored::Diagnosis;
use spark_standalone_job_config::redaction::redact_text;

/// What a JVM throws when it receives the classes of another Spark or Scala version.
const VERSION_MISMATCH_PATTERNS: [&str; 3] =
    ["java.io.InvalidClassException", "ClassNotFoundException: scala.", "ClassNotFoundException: org.apache.spark."];
/// A Spark 4 driver adds this module to its executors' options. The Java 11 of Spark 3's images lacks it.
const MISSING_MODULE_PATTERN: &str = "java.lang.module.FindException: Module jdk.incubator.vector not found";
const CONNECTION_FAILURE_PATTERNS: [&str; 2] =
    ["java.io.IOException: Failed to connect to ", "java.io.IOException: Connecting to "];

/// Each `String` is the exception from the executor's log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Misconfiguration {
    ShuffleServiceMissing,
    SparkVersionMismatch(String),
    JavaTooOld(String),
    DriverUnreachable(String),
}

impl Misconfiguration {
    pub fn find(executor_log: &str) -> Option<Self> {
        if executor_log.contains("Unable to register with external shuffle server") {
            return Some(Self::ShuffleServiceMissing);
        }
        let has_registered = executor_log.contains("Successfully registered with driver");
        if has_registered {
            return None;
        }
        if !executor_log.contains("CoarseGrainedExecutorBackend") {
            return quote_last_match(executor_log, &[MISSING_MODULE_PATTERN]).map(Self::JavaTooOld);
        }
        let version_error = quote_last_match(executor_log, &VERSION_MISMATCH_PATTERNS);
        version_error
            .map(Self::SparkVersionMismatch)
            .or_else(|| quote_last_match(executor_log, &CONNECTION_FAILURE_PATTERNS).map(Self::DriverUnreachable))
    }

    pub(crate) fn diagnose(&self) -> Option<Diagnosis> {
        match self {
            Self::ShuffleServiceMissing => None,
            Self::SparkVersionMismatch(_) | Self::JavaTooOld(_) => Some(Diagnosis::SparkVersionMismatch),
            Self::DriverUnreachable(_) => Some(Diagnosis::DriverUnreachable),
        }
    }
}

impl fmt::Display for Misconfiguration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ShuffleServiceMissing => {
                f.write_str("there is no shuffle service: remove spark.shuffle.service.enabled")
            }
            Self::SparkVersionMismatch(error) => {
                write!(f, "its image has another Spark version than the driver ({error})")
            }
            Self::JavaTooOld(error) => {
                write!(f, "its image has an older Java than the driver's Spark version requires ({error})")
            }
            Self::DriverUnreachable(error) => write!(f, "it cannot reach the driver ({error})"),
        }
    }
}

/// The last line that contains one of `patterns`, from that pattern to its end.
fn quote_last_match(log: &str, patterns: &[&str]) -> Option<String> {
    let matched = log.lines().rev().find_map(|line| patterns.iter().find_map(|it| Some(&line[line.find(it)?..])))?;
    Some(format!("{:.320}", redact_text(matched.trim())))
}
