//! The classes of errors for which the operator has a hint.

use serde::{Deserialize, Serialize};

/// The variant names are stored. A variant may be added, since an unknown name decodes as `Unclassified`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Diagnosis {
    // Scheduling.
    NoReadyWorker,
    NoMatchingWorker,
    NodesNotReady,
    ExceedsNodeCapacity,
    DeviceUnavailable,
    ExceedsQuota,
    PodAffinityUnsatisfied,
    PodSpreadUnsatisfied,
    VolumeTopologyConflict,
    QueueDeadlineExceeded,
    ActiveDeadlineExceeded,

    // Creating and starting a pod.
    ImagePullFailed,
    ServiceAccountMissing,
    CpuLimitRequired,
    VolumeClaimUnbound,
    ReferencedObjectMissing,
    PodSecurityViolation,
    InitContainerPermissionDenied,
    DriverInitContainerFailed,
    ExecutorInitContainerFailed,

    // Eviction by the kubelet.
    EmptyDirLimitExceeded,
    EphemeralStorageExceeded,
    NodeMemoryPressure,

    // Memory.
    DriverMemoryExceeded,
    ExecutorMemoryExceeded,
    DriverHeapExhausted,
    ExecutorHeapExhausted,
    PythonWorkerCrashed,
    ResultTooLarge,

    // The image and the job's dependencies.
    SparkNotInstalled,
    InterpreterMissing,
    DriverArchiveNotUnpacked,
    ProgramNotExecutable,
    MainFileMissing,
    MainClassMissing,
    FileSystemConnectorMissing,
    DataSourceMissing,
    PackageUnresolved,
    ClassMissing,
    PythonModuleMissing,
    JavaVersionMismatch,
    SparkVersionMismatch,
    PythonVersionMismatch,
    BinaryIncompatibility,

    // The job's code and settings.
    InputPathMissing,
    PathNotWritable,
    InvalidJvmOptions,
    ArgumentsMissing,
    PythonSyntaxError,

    // The network.
    LauncherUnavailable,
    UnknownHost,
    MasterUnresponsive,
    DriverUnreachable,

    #[serde(other)]
    Unclassified,
}
