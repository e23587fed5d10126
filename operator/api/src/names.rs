//! Names of labels, annotations, containers and pods.

/// Labels and annotations with this prefix belong to the operator; a job cannot put them on its pods.
pub const PREFIX: &str = "sparkstandalone.io/";

/// Label: [`DRIVER`] or [`EXECUTOR`].
pub const ROLE_LABEL: &str = "spark-role";
pub const EXECUTOR_ID_LABEL: &str = "spark-exec-id";
/// Label: the job's name.
pub const APPLICATION_LABEL: &str = "sparkstandalone.io/application";
pub const JOB_UID_LABEL: &str = "sparkstandalone.io/job-uid";
/// Label: the sequence number of the driver pod that a pod belongs to.
pub const ATTEMPT_LABEL: &str = "sparkstandalone.io/attempt";
/// Label: `"true"` on a pod that makes its node available to jobs.
pub const WORKER_LABEL: &str = "sparkstandalone.io/worker";
/// Label: a hash of the spec of a placeholder pod.
pub const PLACEHOLDER_LABEL: &str = "sparkstandalone.io/placeholder";
/// Label: `"true"` on a pod that may call the Master.
pub const CLIENT_LABEL: &str = "sparkstandalone.io/client";

/// Label: `bounded` on a job that is deleted once more than `retainedJobs` such jobs have finished after it.
pub const RETENTION_LABEL: &str = "sparkstandalone.io/retention";

/// Label: `client`, `rpc` or `rest` on a job that came from one of Spark's own clients, and so has Spark's defaults.
pub const ORIGIN_LABEL: &str = "sparkstandalone.io/origin";
pub const CLIENT_ORIGIN: &str = "client";
/// Label: the driver id that a submitter was given.
pub const SUBMISSION_LABEL: &str = "sparkstandalone.io/submission-id";
/// Label: hashes of where a client-mode driver listens and of what it requests.
pub const CONTEXT_LABEL: &str = "sparkstandalone.io/context";

/// Annotation: the image for a client pod's executors, or `default` for its namespace's. Absent means its own.
pub const EXECUTOR_IMAGE_ANNOTATION: &str = "sparkstandalone.io/executor-image";
/// Annotation: each new value kills the job's current run.
pub const KILL_ANNOTATION: &str = "sparkstandalone.io/kill";
/// Annotation: the version of the format of a job's pod's labels and annotations. Absent means 1.
pub const FORMAT_VERSION_ANNOTATION: &str = "sparkstandalone.io/format-version";
/// Annotation: the node that a pod is pinned to.
pub const NODE_ANNOTATION: &str = "sparkstandalone.io/node";
/// Annotation: the Spark cores that are allocated to a job's pod, or that a Worker provides.
pub const CORES_ANNOTATION: &str = "sparkstandalone.io/cores";
/// Annotation: the memory that a Worker provides.
pub const MEMORY_ANNOTATION: &str = "sparkstandalone.io/memory";
/// Annotation: the application of an executor. It is absent from a prestarted executor that is not yet activated.
pub const APP_ID_ANNOTATION: &str = "sparkstandalone.io/app-id";
/// Annotation: the id of an executor's resource profile.
pub const PROFILE_ANNOTATION: &str = "sparkstandalone.io/profile";

pub const DRIVER: &str = "driver";
pub const EXECUTOR: &str = "executor";
pub const DRIVER_CONTAINER: &str = "spark-kubernetes-driver";
pub const EXECUTOR_CONTAINER: &str = "spark-kubernetes-executor";

/// The volume that holds a pod's share of the job's Secret, and where it is mounted.
pub const LAUNCH_VOLUME: &str = "spark-standalone-launch";
pub const LAUNCH_DIR: &str = "/var/run/spark-standalone";
/// The volume that every Spark container can write to, and where it is mounted.
pub const SCRATCH_VOLUME: &str = "spark-standalone-scratch";
pub const SCRATCH_DIR: &str = "/var/data/spark-standalone";

/// The longest job name, which is the longest label value.
pub const MAX_NAME: usize = 63;
const MAX_OBJECT_NAME: usize = 253;

/// The name of a job's `number`th driver pod. Airflow looks for exactly `<job>-driver`.
pub fn format_driver_pod_name(job: &str, number: u32) -> String {
    let suffix = if number <= 1 { "-driver".to_owned() } else { format!("-driver-{number}") };
    append_suffix(job, &suffix, MAX_OBJECT_NAME)
}

/// An executor pod's name. The UID prevents a collision with the pods of a deleted job of the same name.
pub fn format_executor_pod_name(job: &str, job_uid: &str, id: u32) -> String {
    append_suffix(job, &format!("-{job_uid:.5}-exec-{id}"), MAX_OBJECT_NAME)
}

/// `name` and `suffix` in at most `limit` characters. A truncated name ends in a hash of the full name.
pub fn append_suffix(name: &str, suffix: &str, limit: usize) -> String {
    if name.len() + suffix.len() <= limit {
        return format!("{name}{suffix}");
    }
    let hashed_suffix = format!("-{:08x}{suffix}", compute_hash(name) as u32);
    let start: String = name.chars().take(limit.saturating_sub(hashed_suffix.len())).collect();
    format!("{}{hashed_suffix}", start.trim_end_matches(['-', '.']))
}

/// FNV-1a. Hashes are stored in the cluster, and the standard library's may change between releases.
pub fn compute_hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
