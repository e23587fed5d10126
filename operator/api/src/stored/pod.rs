//! The labels and annotations from which a new leader recovers a job's pods.

use std::collections::BTreeMap;
use std::str::FromStr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::format::{DecodeError, FormatVersion};
use super::object::get_label;
use crate::names;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PodRole {
    Driver,
    Executor,
}

impl PodRole {
    /// The value of the role label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Driver => names::DRIVER,
            Self::Executor => names::EXECUTOR,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PodMetadata<'a> {
    pub job_uid: &'a str,
    /// An executor has the sequence number of its driver's pod.
    pub driver_pod_sequence: u32,
    /// The node that the pod is pinned to.
    pub node: &'a str,
    /// The Spark cores that are allocated to the pod.
    pub cores: u32,
    /// `None` for a driver.
    pub executor: Option<ExecutorMetadata<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExecutorMetadata<'a> {
    pub id: u32,
    pub profile_id: u32,
    /// `None` until a prestarted executor is activated.
    pub application_id: Option<&'a str>,
}

impl<'a> PodMetadata<'a> {
    pub fn role(&self) -> PodRole {
        if self.executor.is_some() { PodRole::Executor } else { PodRole::Driver }
    }

    /// Replaces any labels and annotations of the same names in `metadata`.
    pub fn write_to(&self, metadata: &mut ObjectMeta, job_name: &str) {
        let (labels, annotations) = (&mut metadata.labels, &mut metadata.annotations);
        insert_value(labels, names::ROLE_LABEL, self.role().as_str());
        insert_value(labels, names::APPLICATION_LABEL, job_name);
        insert_value(labels, names::JOB_UID_LABEL, self.job_uid);
        insert_value(labels, names::ATTEMPT_LABEL, self.driver_pod_sequence);
        insert_value(annotations, names::FORMAT_VERSION_ANNOTATION, FormatVersion::CURRENT);
        insert_value(annotations, names::NODE_ANNOTATION, self.node);
        insert_value(annotations, names::CORES_ANNOTATION, self.cores);
        let Some(executor) = self.executor else { return };
        insert_value(labels, names::EXECUTOR_ID_LABEL, executor.id);
        insert_value(annotations, names::PROFILE_ANNOTATION, executor.profile_id);
        if let Some(application_id) = executor.application_id {
            insert_value(annotations, names::APP_ID_ANNOTATION, application_id);
        }
    }

    /// `Ok(None)` if the pod has no job UID label.
    pub fn decode(metadata: &'a ObjectMeta) -> Result<Option<Self>, DecodeError> {
        let Some(job_uid) = get_label(metadata, names::JOB_UID_LABEL) else { return Ok(None) };
        let (labels, annotations) = (&metadata.labels, &metadata.annotations);
        if get_value(annotations, names::FORMAT_VERSION_ANNOTATION).is_ok() {
            let version = parse_number(annotations, names::FORMAT_VERSION_ANNOTATION)?;
            if version != FormatVersion::CURRENT {
                let name = format!("pod {}", metadata.name.as_deref().unwrap_or_default());
                return Err(DecodeError::UnsupportedVersion { name, version });
            }
        }
        let executor = match get_value(labels, names::ROLE_LABEL)? {
            names::DRIVER => None,
            names::EXECUTOR => Some(ExecutorMetadata {
                id: parse_number(labels, names::EXECUTOR_ID_LABEL)?,
                profile_id: parse_number(annotations, names::PROFILE_ANNOTATION)?,
                application_id: get_value(annotations, names::APP_ID_ANNOTATION).ok(),
            }),
            role => {
                let detail = format!("unknown role {role}");
                return Err(DecodeError::Invalid { name: names::ROLE_LABEL.to_owned(), detail });
            }
        };
        Ok(Some(Self {
            job_uid,
            driver_pod_sequence: parse_number(labels, names::ATTEMPT_LABEL)?,
            node: get_value(annotations, names::NODE_ANNOTATION)?,
            cores: parse_number(annotations, names::CORES_ANNOTATION)?,
            executor,
        }))
    }
}

type StringMap = Option<BTreeMap<String, String>>;

fn insert_value(map: &mut StringMap, key: &str, value: impl ToString) {
    map.get_or_insert_default().insert(key.to_owned(), value.to_string());
}

fn get_value<'a>(map: &'a StringMap, key: &str) -> Result<&'a str, DecodeError> {
    let value = map.as_ref().and_then(|map| map.get(key));
    value.map(String::as_str).ok_or_else(|| DecodeError::Missing { name: key.to_owned() })
}

fn parse_number<T: FromStr>(map: &StringMap, key: &str) -> Result<T, DecodeError> {
    let value = get_value(map, key)?;
    let detail = || format!("expected a non-negative integer, found {value:.63}");
    value.parse().map_err(|_| DecodeError::Invalid { name: key.to_owned(), detail: detail() })
}
