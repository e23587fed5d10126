//! Kubeflow fields that are not supported. Those that can be ignored safely give a warning; the others are rejected.
use serde_json::Value;

pub(crate) struct UnsupportedField {
    /// The path under `spec`.
    pub field: String,
    /// The one value that matches the operator's behaviour, if there is one.
    pub except: Option<bool>,
    pub message: &'static str,
}

pub(crate) const SCHEDULER_UNSUPPORTED: &str =
    "the operator queues and places pods itself; steer it with nodeSelector, affinity and tolerations";
pub(crate) const HOST_NETWORK_UNSUPPORTED: &str =
    "not supported: each pod needs its own address; expose ports with a Service";
pub(crate) const POD_NAME_UNSUPPORTED: &str = "pods are named after metadata.name, such as NAME-driver";
pub(crate) const EXECUTORS_DELETED: &str =
    "finished executors are always deleted; collect their logs, or set spark.eventLog.enabled";
const NO_SERVICE: &str = "the operator makes no Service for a job";
const NO_INGRESS: &str =
    "create a Service and Ingress that select the labels sparkstandalone.io/application and spark-role";

type Row = (&'static str, Option<bool>, &'static str);

/// The CRDs and `resolve` both reject these.
pub(crate) fn list_rejected_fields() -> Vec<UnsupportedField> {
    let job_rows = [
        ("driverPodDisruptionBudget", Some(false), "not supported: create a PodDisruptionBudget for spark-role=driver"),
        ("driver.instances", None, "a job has one driver; set executor.instances"),
    ];
    expand_rows(&job_rows, &[("hostNetwork", Some(false), HOST_NETWORK_UNSUPPORTED)])
}

pub(crate) fn list_ignored_fields() -> Vec<UnsupportedField> {
    let job_rows = [
        ("batchScheduler", None, SCHEDULER_UNSUPPORTED),
        ("batchSchedulerOptions", None, SCHEDULER_UNSUPPORTED),
        ("monitoring", None, "set spark.ui.prometheus.enabled in sparkConf, or an agent in javaOptions"),
        ("driverIngressOptions", None, NO_INGRESS),
        ("sparkUIOptions", None, NO_INGRESS),
    ];
    let role_rows = [
        ("podName", None, POD_NAME_UNSUPPORTED),
        ("schedulerName", None, SCHEDULER_UNSUPPORTED),
        ("deleteOnTermination", Some(true), EXECUTORS_DELETED),
        ("serviceLabels", None, NO_SERVICE),
        ("serviceAnnotations", None, NO_SERVICE),
    ];
    expand_rows(&job_rows, &role_rows)
}

fn expand_rows(job_rows: &[Row], role_rows: &[Row]) -> Vec<UnsupportedField> {
    let groups = [("", job_rows), ("driver.", role_rows), ("executor.", role_rows)];
    let fields = groups.into_iter().flat_map(|(prefix, rows)| {
        rows.iter().map(move |&(field, except, message)| UnsupportedField {
            field: format!("{prefix}{field}"),
            except,
            message,
        })
    });
    fields.collect()
}

impl UnsupportedField {
    pub fn applies_to(&self, spec: &Value) -> bool {
        let value = self.field.split('.').fold(spec, |value, step| &value[step]);
        !value.is_null() && self.except.is_none_or(|allowed| *value != allowed)
    }
}
