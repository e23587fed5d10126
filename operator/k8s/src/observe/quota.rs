//! The limits of a ResourceQuota that apply to a job's pods.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ResourceQuota;
use kube::ResourceExt;
use spark_standalone_api::{Resources, quantity};
use spark_standalone_job_config::scheduling::{MEBIBYTE, clamp_amount};

use crate::admission::CpuLimitRule;

/// The quota scopes that every pod of a job matches.
const COVERING_SCOPES: [&str; 2] = ["NotBestEffort", "NotTerminating"];

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaInfo {
    pub namespace: Arc<str>,
    pub hard: Resources,
    /// Present if the quota is on `limits.cpu`.
    pub cpu_limit_rule: Option<CpuLimitRule>,
}

impl QuotaInfo {
    /// A quota with scopes may not cover a job's pods, so it is left to the API server to enforce.
    pub fn new(quota: ResourceQuota) -> Self {
        let namespace: Arc<str> = quota.namespace().unwrap_or_default().into();
        let spec = quota.spec.filter(|spec| spec.scope_selector.is_none());
        let spec =
            spec.filter(|spec| spec.scopes.iter().flatten().all(|scope| COVERING_SCOPES.contains(&scope.as_str())));
        let has_cpu_limit = spec.iter().flat_map(|spec| &spec.hard).any(|hard| hard.contains_key("limits.cpu"));
        let cpu_limit_rule = has_cpu_limit.then(|| CpuLimitRule::require_limit(&namespace));
        let spec = spec.filter(|spec| spec.scopes.as_ref().is_none_or(Vec::is_empty));
        let mut hard = Resources::unlimited();
        for (name, amount) in spec.and_then(|spec| spec.hard).into_iter().flatten() {
            let (limit, amount) = match name.as_str() {
                // A limit is at least the request, so a quota on limits bounds the requests too.
                "cpu" | "requests.cpu" | "limits.cpu" => (&mut hard.cpu_millis, quantity::parse_millis(&amount.0)),
                "memory" | "requests.memory" | "limits.memory" => {
                    (&mut hard.memory_mb, quantity::parse_units(&amount.0).map(|bytes| bytes / MEBIBYTE))
                }
                "pods" => (&mut hard.pods, quantity::parse_units(&amount.0)),
                _ => continue,
            };
            *limit = amount.map_or(*limit, |amount| clamp_amount(amount).min(*limit));
        }
        Self { namespace, hard, cpu_limit_rule }
    }
}
