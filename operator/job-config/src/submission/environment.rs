//! Filters out the properties and environment variables that describe the submitter's machine.
//!
//! Over RPC, Spark 3.5 sends the submitter's whole environment. In these lists a `*` at either end is a wildcard.
use std::collections::BTreeMap;

const SUBMITTER_PROPERTIES: &str = "
    spark.master.* spark.standalone.submit.* spark.authenticate* spark.app.submitTime spark.app.startTime
    spark.driver.host spark.driver.bindAddress spark.driver.resourcesFile spark.home spark.local.dir spark.jars.ivy";

/// A line or two each for: the login, the shell, libraries and installations, the JVM, Python and R, Spark and
/// Hadoop, and the identity and devices of a pod.
const SUBMITTER_VARIABLES: &str = "
    HOME USER USERNAME LOGNAME HOST HOSTNAME MAIL DISPLAY TERM TMP TMPDIR TEMP LANG LANGUAGE LC_* SSH_* XDG_* SUDO_*
    _ PATH PWD OLDPWD SHELL SHELLOPTS SHLVL BASH* ENV IFS CDPATH GLOBIGNORE POSIXLY_CORRECT PS1 PS2 PS4 LS_COLORS
    LD_* DYLD_* NSS_WRAPPER_* *_HOME *_CONF_DIR *CLASSPATH SSL_CERT_* *_CA_BUNDLE
    JAVA_* _JAVA_* JDK_*
    PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONHASHSEED PYSPARK_* VIRTUAL_ENV CONDA_* R_LIBS*
    _SPARK_* SPARK_LOCAL_* SPARK_PUBLIC_DNS SPARK_ENV_LOADED SPARK_SCALA_VERSION SPARK_BEELINE_OPTS SPARK_SUBMIT_OPTS
    SPARK_LAUNCHER_OPTS SPARK_MASTER_* SPARK_WORKER_* SPARK_DAEMON_* SPARK_REMOTE SPARK_CONNECT_MODE* SPARK_LOG_DIR
    SPARK_EXECUTOR_DIRS SPARK_TGZ_* GPG_KEY MASTER DEPLOY_MODE HADOOP_OPTS HADOOP_TOKEN_FILE_LOCATION
    STANDALONE_* KUBERNETES_* KUBECONFIG KRB5* NVIDIA_* CUDA_VISIBLE_DEVICES GOOGLE_APPLICATION_CREDENTIALS
    AWS_ROLE_ARN AWS_WEB_IDENTITY_TOKEN_FILE AWS_CONTAINER_* AZURE_FEDERATED_TOKEN_FILE";

pub(super) fn is_submitters_property(key: &str) -> bool {
    matches_any_pattern(SUBMITTER_PROPERTIES, key)
}

/// The `NAME=value` items that the driver gets.
pub(super) fn build_driver_environment(environment: &BTreeMap<String, String>) -> Result<Vec<String>, String> {
    const MAX_BYTES: usize = 128 * 1024 - 1;
    let assignment = |(name, value): (&String, &String)| {
        let item = format!("{name}={value}");
        if name.is_empty() || name.contains('=') || item.contains('\0') || item.len() > MAX_BYTES {
            return Err(format!(
                "the environment variable {name:?} needs a name without =, no NUL character, and less than 128 KiB"
            ));
        }
        Ok(item)
    };
    environment.iter().filter(|(name, _)| !matches_any_pattern(SUBMITTER_VARIABLES, name)).map(assignment).collect()
}

fn matches_any_pattern(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|entry| match (entry.strip_prefix('*'), entry.strip_suffix('*')) {
        (Some(suffix), _) => name.ends_with(suffix),
        (_, Some(prefix)) => name.starts_with(prefix),
        _ => name == entry,
    })
}
