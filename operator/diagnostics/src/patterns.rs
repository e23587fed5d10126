//! Classifies text from Kubernetes, Spark, the JVM and Python. No pattern is part of a message of this crate.

use spark_standalone_api::stored::Diagnosis::{self, *};
use spark_standalone_api::stored::{PodRole, Reason, Termination};
use spark_standalone_launch_protocol::MISSING_FILE_MESSAGE;

/// How Spark reports a Python worker that exited without an exception, as after SIGKILL.
pub const PYTHON_WORKER_CRASH: &str = "Python worker exited unexpectedly";
pub const MASTER_UNRESPONSIVE: &str = "All masters are unresponsive";

pub const SIGKILL_EXIT_CODE: i32 = 137;
const COMMAND_NOT_FOUND_EXIT_CODE: i32 = 127;
/// Spark's `SparkExitCode.OOM`.
const HEAP_EXHAUSTED_EXIT_CODE: i32 = 52;

/// Substrings, any one of which selects the diagnosis. In a table, the first matching rule applies.
type Rule = (&'static [&'static str], Diagnosis);

/// From the API server, kube-scheduler and the kubelet.
const POD_START_RULES: &[Rule] = &[
    (&["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"], ImagePullFailed),
    (&["error looking up service account"], ServiceAccountMissing),
    (&["must specify limits.cpu", "less than or equal to cpu limit"], CpuLimitRequired),
    (&["ephemeral volume controller", "unbound immediate PersistentVolumeClaims"], VolumeClaimUnbound),
    (&["FailedMount", "CreateContainerConfigError", "persistentvolumeclaim"], ReferencedObjectMissing),
    (&["violates PodSecurity"], PodSecurityViolation),
];

/// From the kubelet.
const EVICTION_RULES: &[Rule] = &[
    (&["Usage of EmptyDir volume"], EmptyDirLimitExceeded),
    (&["ephemeral-storage", "ephemeral local storage", "ephemeral storage"], EphemeralStorageExceeded),
    (&["low on resource: memory"], NodeMemoryPressure),
];

const INIT_CONTAINER_RULES: &[Rule] =
    &[(&["Operation not permitted", "Permission denied"], InitContainerPermissionDenied)];

/// Errors with which an executor's process exits. In a task, they concern another host.
const EXECUTOR_EXIT_RULES: &[Rule] =
    &[(&["Failed to connect", "Connection refused", "timed out", "UnknownHostException"], DriverUnreachable)];

/// Overrides `ERROR_RULES` for an error in an executor.
const EXECUTOR_ERROR_RULES: &[Rule] = &[
    (&[PYTHON_WORKER_CRASH], PythonWorkerCrashed),
    (&["OutOfMemoryError"], ExecutorHeapExhausted),
    (&["Cannot run program \"./"], ProgramNotExecutable),
];

const ERROR_RULES: &[Rule] = &[
    (&["cannot download this pod's launcher"], LauncherUnavailable),
    (&["executable file not found"], SparkNotInstalled),
    (&["Cannot run program \"python", "Cannot run program \"Rscript"], InterpreterMissing),
    (&["Cannot run program \"./"], DriverArchiveNotUnpacked),
    (&["Cannot run program"], ProgramNotExecutable),
    (&[PYTHON_WORKER_CRASH], DriverMemoryExceeded),
    (
        &["can't open file", MISSING_FILE_MESSAGE, "Local jar ", "Failed to get main class in JAR with error"],
        MainFileMissing,
    ),
    (
        &["Failed to load class", "Failed to load main class", "No main class set", "Cannot load main class"],
        MainClassMissing,
    ),
    (
        &["S3AFileSystem not found", "No FileSystem for scheme", "AzureBlobFileSystem not found"],
        FileSystemConnectorMissing,
    ),
    (
        &["DATA_SOURCE_NOT_FOUND", ".DefaultSource", "Failed to find data source", "No suitable driver"],
        DataSourceMissing,
    ),
    (&["unresolved dependency", "download failed", "Maven Coordinates must be"], PackageUnresolved),
    (&["UnsupportedClassVersionError"], JavaVersionMismatch),
    (
        &["NoSuchMethodError", "NoClassDefFoundError: scala", "ClassNotFoundException: scala", "InvalidClassException"],
        BinaryIncompatibility,
    ),
    (&["ClassNotFoundException", "NoClassDefFoundError"], ClassMissing),
    (&["ModuleNotFoundError", "ImportError"], PythonModuleMissing),
    (&["PYTHON_VERSION_MISMATCH"], PythonVersionMismatch),
    (&["PATH_NOT_FOUND", "FileNotFoundError", "FileNotFoundException", "Input path does not exist"], InputPathMissing),
    (&["Permission denied", "Read-only file system", "Mkdirs failed"], PathNotWritable),
    (
        &[
            "Unrecognized option",
            "agent library",
            "JAR manifest missing",
            "garbage collectors",
            "Could not find or load main class",
        ],
        InvalidJvmOptions,
    ),
    (&["spark.driver.maxResultSize"], ResultTooLarge),
    (&["OutOfMemoryError"], DriverHeapExhausted),
    (&["UnknownHostException", "Name or service not known", "failure in name resolution"], UnknownHost),
    (&[MASTER_UNRESPONSIVE, "Could not parse Master URL"], MasterUnresponsive),
    (&["the following arguments are required"], ArgumentsMissing),
    (&["SyntaxError", "IndentationError", "TabError"], PythonSyntaxError),
];

fn match_rules(rules: &[Rule], text: &str) -> Option<Diagnosis> {
    let rule = rules.iter().find(|(patterns, _)| patterns.iter().any(|pattern| text.contains(pattern)));
    rule.map(|(_, diagnosis)| *diagnosis)
}

pub fn classify_pod_start_error(text: &str) -> Option<Diagnosis> {
    match_rules(POD_START_RULES, text)
}

pub fn classify_eviction(text: &str) -> Option<Diagnosis> {
    match_rules(EVICTION_RULES, text)
}

pub fn classify_init_container_error(text: &str) -> Option<Diagnosis> {
    match_rules(INIT_CONTAINER_RULES, text)
}

/// `role` is that of the process in which the error was thrown.
pub fn classify_error(text: &str, role: PodRole) -> Option<Diagnosis> {
    let executor_diagnosis = match_rules(EXECUTOR_ERROR_RULES, text).filter(|_| role == PodRole::Executor);
    executor_diagnosis.or_else(|| match_rules(ERROR_RULES, text))
}

pub fn classify_executor_exit_error(text: &str) -> Option<Diagnosis> {
    match_rules(EXECUTOR_EXIT_RULES, text).or_else(|| classify_error(text, PodRole::Executor))
}

pub fn classify_exit_code(code: i32, role: PodRole) -> Option<Diagnosis> {
    match (code, role) {
        // Kubernetes does not report every kill for lack of memory as OOMKilled.
        (SIGKILL_EXIT_CODE, PodRole::Driver) => Some(DriverMemoryExceeded),
        (SIGKILL_EXIT_CODE, PodRole::Executor) => Some(ExecutorMemoryExceeded),
        (HEAP_EXHAUSTED_EXIT_CODE, PodRole::Driver) => Some(DriverHeapExhausted),
        (HEAP_EXHAUSTED_EXIT_CODE, PodRole::Executor) => Some(ExecutorHeapExhausted),
        (COMMAND_NOT_FOUND_EXIT_CODE, _) => Some(SparkNotInstalled),
        _ => None,
    }
}

/// Classifies the third-party text that is quoted in a termination without a stored diagnosis.
pub fn infer_diagnosis(termination: &Termination) -> Option<Diagnosis> {
    let text = &termination.message;
    match termination.reason {
        Reason::Requeued | Reason::StartFailed | Reason::Invalid => classify_pod_start_error(text),
        Reason::Evicted => classify_eviction(text),
        Reason::ExecutorsFailed => classify_pod_start_error(text)
            .or_else(|| classify_eviction(text))
            .or_else(|| classify_executor_exit_error(text)),
        Reason::DriverFailed => {
            // The error may have been thrown in a task, so the diagnosis must not depend on the role.
            let diagnosis = classify_error(text, PodRole::Driver);
            let error_diagnosis = diagnosis.filter(|_| diagnosis == classify_error(text, PodRole::Executor));
            let exit_diagnosis = termination.exit_code.and_then(|code| classify_exit_code(code, PodRole::Driver));
            exit_diagnosis.or_else(|| classify_eviction(text)).or(error_diagnosis)
        }
        _ => None,
    }
}
