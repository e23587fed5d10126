//! The messages, diagnoses and metric labels of the scheduler's pending reasons.

use spark_standalone_api::amounts::Memory;
use spark_standalone_api::stored::Diagnosis;
use spark_standalone_scheduler::{
    ClosestNode, Deficit, InterPodRule, PendingKind, PendingReason, PendingStatus, RuleViolation,
};

/// The `reason` label of the metric `jobs_waiting`. Alerts select on these values.
pub fn get_pending_label(kind: PendingKind) -> &'static str {
    match kind {
        PendingKind::InsufficientResources => "Room",
        PendingKind::NodesReserved => "Reserved",
        PendingKind::ExceedsNodeCapacity => "TooBig",
        PendingKind::InsufficientQuota => "Quota",
        PendingKind::QuotaReserved => "QuotaReserved",
        PendingKind::ExceedsQuota => "OverQuota",
        PendingKind::MaxDrivers => "MaxDrivers",
        PendingKind::InterPodRule(InterPodRule::Affinity) => "PodAffinity",
        PendingKind::InterPodRule(InterPodRule::AntiAffinity) => "PodAntiAffinity",
        PendingKind::InterPodRule(InterPodRule::TopologySpread) => "TopologySpread",
        PendingKind::VolumeTopology => "VolumeTopology",
        PendingKind::NodesNotReady => "NodesNotReady",
    }
}

/// What the pending pods request, and why they are not placed.
pub fn describe_pending(pending: &PendingStatus) -> String {
    let reason = describe_reason(&pending.reason);
    match (&pending.driver, &pending.executor) {
        _ if pending.reason.kind() == PendingKind::MaxDrivers => reason,
        (Some(driver), Some(executor)) => {
            format!("needs {driver} for the driver and {executor} for its first executor; {reason}")
        }
        (Some(driver), None) => format!("needs {driver} for the driver; {reason}"),
        (None, Some(executor)) => format!("needs {executor} for an executor; {reason}"),
        (None, None) => reason,
    }
}

/// `None` if the job is admitted without any action once other jobs finish.
pub fn diagnose_pending(reason: &PendingReason) -> Option<Diagnosis> {
    // A resource name without a vendor prefix, such as `hugepages-2Mi`, is not a device.
    let is_absent_device =
        |deficit: &Deficit| matches!(deficit, Deficit::Extended { name, available: 0 } if name.contains('/'));
    Some(match reason {
        PendingReason::NoReadyWorker => Diagnosis::NoReadyWorker,
        PendingReason::NoMatchingNode => Diagnosis::NoMatchingWorker,
        PendingReason::ExceedsNodeCapacity { closest } if closest.deficits.iter().any(is_absent_device) => {
            Diagnosis::DeviceUnavailable
        }
        PendingReason::ExceedsNodeCapacity { .. } => Diagnosis::ExceedsNodeCapacity,
        PendingReason::ExceedsQuota { .. } => Diagnosis::ExceedsQuota,
        PendingReason::InterPodRule(violation) => match violation.rule {
            InterPodRule::Affinity => Diagnosis::PodAffinityUnsatisfied,
            InterPodRule::AntiAffinity | InterPodRule::TopologySpread => Diagnosis::PodSpreadUnsatisfied,
        },
        PendingReason::VolumeTopology => Diagnosis::VolumeTopologyConflict,
        PendingReason::NodesNotReady { .. } => Diagnosis::NodesNotReady,
        PendingReason::InsufficientResources { .. }
        | PendingReason::NodesReserved
        | PendingReason::InsufficientQuota { .. }
        | PendingReason::QuotaReserved { .. }
        | PendingReason::MaxDrivers { .. } => return None,
    })
}

fn describe_reason(reason: &PendingReason) -> String {
    match reason {
        PendingReason::InsufficientResources { closest } => {
            format!("the largest Worker has {} free{}", closest.resources, describe_node_deficits(closest))
        }
        PendingReason::NodesReserved => "the Workers that have room are reserved for an older job".to_owned(),
        PendingReason::NoReadyWorker => "no Worker is ready".to_owned(),
        PendingReason::NoMatchingNode => {
            "no Worker matches the job's node selector, affinity and tolerations".to_owned()
        }
        PendingReason::ExceedsNodeCapacity { closest } => {
            let deficits = describe_node_deficits(closest);
            format!("no Worker is large enough: the largest offers {}{deficits}", closest.resources)
        }
        PendingReason::InsufficientQuota { namespace, deficits } => {
            format!("the quota of namespace {namespace} has {} left", describe_deficits(deficits))
        }
        PendingReason::QuotaReserved { namespace } => {
            format!("the quota of namespace {namespace} is reserved for an older job")
        }
        PendingReason::ExceedsQuota { namespace, deficits } => {
            format!("the whole quota of namespace {namespace} is only {}", describe_deficits(deficits))
        }
        PendingReason::MaxDrivers { limit } => format!("maxDrivers allows {limit} drivers at a time"),
        PendingReason::InterPodRule(violation) => describe_violation(violation),
        PendingReason::VolumeTopology => {
            "no Worker is in the zone or on the node that the job's volumes require".to_owned()
        }
        PendingReason::NodesNotReady { node_count } => {
            let plural = if *node_count == 1 { "" } else { "s" };
            format!("Kubernetes reports the {node_count} node{plural} that could run it as not ready")
        }
    }
}

fn describe_node_deficits(node: &ClosestNode) -> String {
    if node.deficits.is_empty() { String::new() } else { format!(", but only {}", describe_deficits(&node.deficits)) }
}

fn describe_deficits(deficits: &[Deficit]) -> String {
    let descriptions = deficits.iter().map(|deficit| match deficit {
        Deficit::Cpu { requested_millis, available_millis } => {
            format!("{available_millis}m of the {requested_millis}m CPU requested")
        }
        Deficit::Pods { available } => format!("room for {available} pods"),
        Deficit::Memory { available_mb } => format!("{} of memory", Memory(*available_mb)),
        Deficit::Extended { name, available } => format!("{available} {name}"),
    });
    descriptions.collect::<Vec<_>>().join(" and ")
}

fn describe_violation(violation: &RuleViolation) -> String {
    let role = violation.role.as_str();
    let subject = if violation.is_satisfiable { "no Worker with free capacity" } else { "no Worker" };
    let rule = match violation.rule {
        InterPodRule::Affinity => format!("the {role}'s pod affinity"),
        InterPodRule::AntiAffinity => format!("pod anti-affinity for the {role}"),
        InterPodRule::TopologySpread => format!("the {role}'s topology spread constraint"),
    };
    format!("{subject} satisfies {rule} (topologyKey {})", violation.topology_key)
}
