//! The message and the metric label of each pending reason that concerns the choice of nodes.

use spark_standalone_api::Resources;
use spark_standalone_api::stored::PodRole;
use spark_standalone_diagnostics::{describe_pending, get_pending_label};
use spark_standalone_scheduler::{ClosestNode, Deficit, InterPodRule, PendingReason, PendingStatus, RuleViolation};

#[test]
fn each_reason_has_its_message_and_label() {
    let size = Resources { cores: 2, memory_mb: 1024, ..Resources::default() };
    let deficits = vec![Deficit::Extended { name: "gpu".into(), available: 0 }];
    let violate_rule = |rule, role, is_satisfiable| {
        PendingReason::InterPodRule(RuleViolation { rule, role, topology_key: "zone".into(), is_satisfiable })
    };
    let cases = [
        (
            PendingReason::InsufficientResources { closest: ClosestNode { resources: size.clone(), deficits } },
            "Room",
            "the largest Worker has 2 cores and 1Gi free, but only 0 gpu",
        ),
        (PendingReason::NodesReserved, "Reserved", "the Workers that have room are reserved for an older job"),
        (PendingReason::NoReadyWorker, "TooBig", "no Worker is ready"),
        (
            PendingReason::NoMatchingNode,
            "TooBig",
            "no Worker matches the job's node selector, affinity and tolerations",
        ),
        (
            PendingReason::VolumeTopology,
            "VolumeTopology",
            "no Worker is in the zone or on the node that the job's volumes require",
        ),
        (
            PendingReason::NodesNotReady { node_count: 1 },
            "NodesNotReady",
            "Kubernetes reports the 1 node that could run it as not ready",
        ),
        (
            violate_rule(InterPodRule::Affinity, PodRole::Driver, false),
            "PodAffinity",
            "no Worker satisfies the driver's pod affinity (topologyKey zone)",
        ),
        (
            violate_rule(InterPodRule::AntiAffinity, PodRole::Executor, true),
            "PodAntiAffinity",
            "no Worker with free capacity satisfies pod anti-affinity for the executor (topologyKey zone)",
        ),
        (
            violate_rule(InterPodRule::TopologySpread, PodRole::Executor, false),
            "TopologySpread",
            "no Worker satisfies the executor's topology spread constraint (topologyKey zone)",
        ),
    ];
    for (reason, label, message) in cases {
        assert_eq!(get_pending_label(reason.kind()), label);
        let status = PendingStatus { driver: Some(size.clone()), executor: None, reason };
        assert_eq!(describe_pending(&status), format!("needs 2 cores and 1Gi for the driver; {message}"));
    }
}
