//! What a user can do about an error. Commands in a hint are enclosed in backticks.

use spark_standalone_api::stored::{Diagnosis, Reason, Termination};

use crate::patterns;

/// The stored diagnosis, or for a termination from the first release, one inferred from the errors that it quotes.
pub fn get_diagnosis(termination: &Termination) -> Option<Diagnosis> {
    termination.diagnosis.or_else(|| patterns::infer_diagnosis(termination))
}

/// `is_final` is false if another attempt follows.
pub fn select_termination_hint(termination: &Termination, is_final: bool) -> Option<&'static str> {
    let reason_hint = || get_reason_hint(termination.reason, is_final);
    get_diagnosis(termination).and_then(get_diagnosis_hint).or_else(reason_hint)
}

/// The hint for a termination without a specific diagnosis.
fn get_reason_hint(reason: Reason, is_final: bool) -> Option<&'static str> {
    Some(match reason {
        Reason::Completed
        | Reason::Killed
        | Reason::Restarted
        | Reason::Suspended
        | Reason::Requeued
        | Reason::MasterUnreachable => return None,
        Reason::Invalid | Reason::Evicted | Reason::PodDeleted | Reason::NodeLost if !is_final => return None,
        Reason::Invalid => "correct the spec and submit the job again",
        Reason::Evicted | Reason::PodDeleted | Reason::NodeLost => {
            "run it again with `kubectl spark rerun`; with supervise (--supervise) the driver is relaunched by itself"
        }
        Reason::DriverFailed => "read the driver's log with `kubectl spark logs`",
        Reason::ExecutorsFailed => "read the executor's log with `kubectl spark logs --executor failed`",
        Reason::OutOfMemory => return get_diagnosis_hint(Diagnosis::DriverMemoryExceeded),
        Reason::StartFailed => "look for the cause in `kubectl get events`",
        Reason::DriverLost => "look at the process that held the SparkContext: it ended without stop(), or was cut off",
        Reason::DeadlineExceeded => "raise that deadline; `kubectl spark workers` shows what is free",
    })
}

pub fn get_diagnosis_hint(diagnosis: Diagnosis) -> Option<&'static str> {
    use Diagnosis::*;
    Some(match diagnosis {
        NoReadyWorker => "check the pods of the DaemonSet spark-worker in the operator's namespace",
        NoMatchingWorker => "compare the job's nodeSelector and tolerations with `kubectl get nodes --show-labels`",
        NodesNotReady => "check `kubectl get nodes`; after an API server outage this clears by itself",
        ExceedsNodeCapacity => {
            "ask for fewer cores or less memory in each pod, or add larger nodes; `kubectl spark workers` shows the pool"
        }
        DeviceUnavailable => {
            "check that the nodes with this device have a Worker: worker.tolerations must tolerate their taint"
        }
        ExceedsQuota => "ask for less, or have the namespace's ResourceQuota raised",
        PodAffinityUnsatisfied => {
            "start the pod that the podAffinity term selects, free capacity beside it, or correct the term"
        }
        PodSpreadUnsatisfied => "add Workers in other nodes or zones, ask for fewer executors, or relax the rule",
        VolumeTopologyConflict => {
            "add a Worker where the PersistentVolume's nodeAffinity or the StorageClass's allowedTopologies allow"
        }
        QueueDeadlineExceeded => {
            "raise queueDeadlineSeconds, or ask for less; `kubectl spark workers` shows what is free"
        }
        ActiveDeadlineExceeded => "raise activeDeadlineSeconds, or give the job more executors",

        ImagePullFailed => "check the image's name and tag; a private registry needs imagePullSecrets",
        ServiceAccountMissing => "create that service account in the job's namespace, or correct driver.serviceAccount",
        CpuLimitRequired => "set driver.coreLimit and executor.coreLimit, and a CPU limit on each sidecar",
        VolumeClaimUnbound => {
            "if this lasts, check the claim's StorageClass and provisioner with `kubectl describe pvc`"
        }
        ReferencedObjectMissing => {
            "create the Secret, ConfigMap or volume in the job's namespace, or correct its name in the job"
        }
        PodSecurityViolation => {
            "remove that setting from the job, or use a namespace whose Pod Security level allows it"
        }
        InitContainerPermissionDenied => {
            "containers run as user 185 without capabilities: set podSecurityContext.fsGroup to make a volume \
             writable, or give that init container its own securityContext"
        }
        DriverInitContainerFailed => "read that init container's log with `kubectl spark logs`",
        ExecutorInitContainerFailed => "read that init container's log with `kubectl spark logs --executor failed`",

        EmptyDirLimitExceeded => {
            "raise that volume's sizeLimit, or spread the data over more executors; shuffle and spill files go to the \
             volumes named spark-local-dir-*"
        }
        EphemeralStorageExceeded => {
            "give Spark more scratch space with a volume named spark-local-dir-1, or raise the pod's ephemeral-storage"
        }
        NodeMemoryPressure => "raise memoryOverhead, so that the pod requests all the memory that it uses",

        DriverMemoryExceeded => {
            "raise driver.memoryOverhead (spark.driver.memoryOverhead), which holds Python's memory too, or collect \
             less data on the driver"
        }
        ExecutorMemoryExceeded => {
            "raise executor.memoryOverhead (spark.executor.memoryOverhead), which holds Python's memory too, or use \
             more partitions"
        }
        DriverHeapExhausted => {
            "raise the driver's heap, driver.memory (--driver-memory), or collect less data on the driver"
        }
        ExecutorHeapExhausted => {
            "raise the executors' heap, executor.memory (--executor-memory), or use more partitions"
        }
        PythonWorkerCrashed => {
            "raise executor.memoryOverhead (spark.executor.memoryOverhead), which holds Python's memory, or use more \
             partitions; if it still crashes, set spark.python.worker.faulthandler.enabled to get its traceback"
        }
        ResultTooLarge => "write the result to storage instead of collecting it, or raise that setting",

        SparkNotInstalled => "use an image that has bash, Java, and Spark in SPARK_HOME, such as apache/spark",
        InterpreterMissing => "use an image that has this language installed",
        DriverArchiveNotUnpacked => {
            "archives are not unpacked in the driver's working directory, so name a program in the image; for Python, \
             set spark.pyspark.driver.python, such as to python3"
        }
        ProgramNotExecutable => {
            "name a program that exists in the pod and is executable; a packed virtual environment must link to a \
             Python that the image has, or contain its own, as with conda-pack"
        }
        MainFileMissing => {
            "correct the path: local:// names a file in the image, and `kubectl spark submit` ships a file from your \
             machine"
        }
        MainClassMissing => {
            "set mainClass (--class) to the class's full name, with its package, and check that the jar has it"
        }
        FileSystemConnectorMissing => {
            "add the store's Hadoop connector to deps.packages (--packages) or to the image; for S3, write s3a:// and \
             add org.apache.hadoop:hadoop-aws at the image's Hadoop version"
        }
        DataSourceMissing => {
            "check the format's name, and add its connector or JDBC driver to deps.packages (--packages)"
        }
        PackageUnresolved => {
            "check the package's group:artifact:version, and that pods can reach its repository (deps.repositories)"
        }
        ClassMissing => "add the jar that has this class to deps.jars (--jars) or deps.packages (--packages)",
        PythonModuleMissing => "add your own modules to deps.pyFiles (--py-files), and install libraries in the image",
        JavaVersionMismatch => "compile for the image's Java version, or use an image with a newer Java",
        SparkVersionMismatch => "give the executors an image with the driver's version of Spark",
        PythonVersionMismatch => "give the driver and the executors the same minor version of Python",
        BinaryIncompatibility => "build against the image's versions of Spark and Scala; Spark 4 needs Scala 2.13",

        InputPathMissing => {
            "check the path: pods do not see your machine's files, so use shared storage, or add a small file to \
             deps.files (--files) and open SparkFiles.get(NAME)"
        }
        PathNotWritable => {
            "write to shared storage or a mounted volume: pods do not run as root, and their own files end with them"
        }
        InvalidJvmOptions => {
            "correct the JVM options in javaOptions (spark.driver.extraJavaOptions, spark.executor.extraJavaOptions)"
        }
        ArgumentsMissing => "pass the program's arguments in arguments, or after the file's name",
        PythonSyntaxError => "correct that line, for the version of Python in the image",

        UnknownHost => "check the host's name; a Service in another namespace is NAME.NAMESPACE",
        LauncherUnavailable => {
            "let the job's pods reach the Service spark-master on port 6066, and use an image that has coreutils"
        }
        MasterUnresponsive => {
            "remove any master that the code sets, and let the driver reach the Service spark-master on port 7077"
        }
        DriverUnreachable => {
            "let executor pods reach the driver's address on all its ports: check network policies, and in client \
             mode spark.driver.host"
        }

        Unclassified => return None,
    })
}
