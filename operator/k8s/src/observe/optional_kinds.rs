//! The kinds of objects that refine placement. The leader runs without any kind that it cannot list.

use k8s_openapi::api::core::v1::{
    LimitRange, Namespace, NodeSelector, PersistentVolume, PersistentVolumeClaim, TopologySelectorTerm,
};
use k8s_openapi::api::node::v1::{Overhead, RuntimeClass, Scheduling};
use k8s_openapi::api::resource::v1::{DeviceClass, ResourceSlice};
use k8s_openapi::api::scheduling::v1::PriorityClass;
use k8s_openapi::api::storage::v1::StorageClass;
use kube::ResourceExt;
use kube::api::{ApiResource, DynamicObject};
use serde::de::DeserializeOwned;
use serde_json::Value;
use spark_standalone_scheduler::ClusterObject;

use super::devices::{DeviceClassInfo, DeviceSliceInfo};
use crate::admission::CpuLimitRule;
use spark_standalone_job_config::scheduling::{
    convert_labels, convert_node_selector, convert_toleration, parse_resource_list, require_any_of,
};

/// The labels that give the zone of a volume that predates node affinity. `__` separates several values.
const VOLUME_TOPOLOGY_LABELS: [&str; 2] = ["topology.kubernetes.io/zone", "topology.kubernetes.io/region"];

pub enum ObjectInfo {
    /// With the name under which pods refer to it.
    Placement(String, ClusterObject),
    LimitRange(CpuLimitRule),
    DeviceClass(DeviceClassInfo),
    DeviceSlice(DeviceSliceInfo),
}

pub type ObjectReader = fn(&DynamicObject) -> ObjectInfo;

pub fn list_optional_kinds() -> [(ApiResource, ObjectReader); 9] {
    [
        (ApiResource::erase::<Namespace>(&()), read_namespace),
        (ApiResource::erase::<PersistentVolumeClaim>(&()), read_claim),
        (ApiResource::erase::<PersistentVolume>(&()), read_volume),
        (ApiResource::erase::<StorageClass>(&()), read_storage_class),
        (ApiResource::erase::<RuntimeClass>(&()), read_runtime_class),
        (ApiResource::erase::<PriorityClass>(&()), read_priority_class),
        (ApiResource::erase::<LimitRange>(&()), read_limit_range),
        (ApiResource::erase::<DeviceClass>(&()), |class| ObjectInfo::DeviceClass(DeviceClassInfo::new(class))),
        (ApiResource::erase::<ResourceSlice>(&()), |slice| ObjectInfo::DeviceSlice(DeviceSliceInfo::new(slice))),
    ]
}

fn read_namespace(namespace: &DynamicObject) -> ObjectInfo {
    ObjectInfo::Placement(namespace.name_any(), ClusterObject::Namespace(namespace.labels().iter().collect()))
}

fn read_claim(claim: &DynamicObject) -> ObjectInfo {
    let spec = &claim.data["spec"];
    let volume_name = spec["volumeName"].as_str().filter(|name| !name.is_empty()).map(str::to_owned);
    let name = format!("{}/{}", claim.namespace().unwrap_or_default(), claim.name_any());
    ObjectInfo::Placement(
        name,
        ClusterObject::Claim { volume_name, storage_class: parse_field(&spec["storageClassName"]) },
    )
}

fn read_volume(volume: &DynamicObject) -> ObjectInfo {
    let required: Option<NodeSelector> = parse_field(&volume.data["spec"]["nodeAffinity"]["required"]);
    let node_terms = required.as_ref().map(convert_node_selector).unwrap_or_else(|| {
        let term = VOLUME_TOPOLOGY_LABELS.iter().filter_map(|key| {
            Some(require_any_of(key, volume.labels().get(*key)?.split("__").map(str::to_owned).collect()))
        });
        Some(term.collect::<Vec<_>>()).filter(|term| !term.is_empty()).into_iter().collect()
    });
    ObjectInfo::Placement(volume.name_any(), ClusterObject::Volume { node_terms })
}

fn read_storage_class(class: &DynamicObject) -> ObjectInfo {
    let allowed: Vec<TopologySelectorTerm> = parse_field(&class.data["allowedTopologies"]);
    let node_terms = allowed.into_iter().map(|term| {
        term.match_label_expressions.into_iter().flatten().map(|rule| require_any_of(&rule.key, rule.values)).collect()
    });
    let is_default =
        class.annotations().get("storageclass.kubernetes.io/is-default-class").is_some_and(|it| it == "true");
    let default_since = is_default.then(|| class.creation_timestamp().map_or(0, |time| time.0.as_second()));
    ObjectInfo::Placement(
        class.name_any(),
        ClusterObject::StorageClass { node_terms: node_terms.collect(), default_since },
    )
}

fn read_runtime_class(class: &DynamicObject) -> ObjectInfo {
    let (overhead, scheduling): (Overhead, Scheduling) =
        (parse_field(&class.data["overhead"]), parse_field(&class.data["scheduling"]));
    let object = ClusterObject::RuntimeClass {
        overhead: Box::new(parse_resource_list(overhead.pod_fixed.iter().flatten(), u64::div_ceil)),
        selector: convert_labels(scheduling.node_selector.as_ref()),
        tolerations: scheduling.tolerations.iter().flatten().map(convert_toleration).collect(),
    };
    ObjectInfo::Placement(class.name_any(), object)
}

fn read_priority_class(class: &DynamicObject) -> ObjectInfo {
    let object = ClusterObject::PriorityClass {
        value: parse_field(&class.data["value"]),
        can_preempt: class.data["preemptionPolicy"] != "Never",
        is_default: class.data["globalDefault"] == true,
    };
    ObjectInfo::Placement(class.name_any(), object)
}

fn read_limit_range(range: &DynamicObject) -> ObjectInfo {
    let limits: Vec<_> = parse_field(&range.data["spec"]["limits"]);
    ObjectInfo::LimitRange(CpuLimitRule::from_limit_range(range.namespace().unwrap_or_default(), &limits))
}

/// The API server has validated the object, so only an absent field gives the default.
fn parse_field<T: DeserializeOwned + Default>(field: &Value) -> T {
    T::deserialize(field).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read_object(reader: ObjectReader, object: Value) -> ClusterObject {
        match reader(&serde_json::from_value(object).unwrap()) {
            ObjectInfo::Placement(_, object) => object,
            _ => panic!("expected ObjectFacts::Placement"),
        }
    }

    #[test]
    fn a_volume_has_its_node_affinity_or_else_its_zone_labels() {
        let zone_label = VOLUME_TOPOLOGY_LABELS[0];
        let node_terms = vec![vec![require_any_of(zone_label, vec!["a".into(), "b".into()])]];
        let term = json!({"matchExpressions": [{"key": zone_label, "operator": "In", "values": ["a", "b"]}]});
        let with_affinity =
            json!({"metadata": {}, "spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}});
        for volume in [with_affinity, json!({"metadata": {"labels": {zone_label: "a__b"}}})] {
            assert_eq!(read_object(read_volume, volume), ClusterObject::Volume { node_terms: node_terms.clone() });
        }
        assert_eq!(read_object(read_volume, json!({"metadata": {}})), ClusterObject::Volume { node_terms: Vec::new() });
    }

    #[test]
    fn a_priority_class_preempts_unless_its_policy_is_never() {
        for (policy, can_preempt) in [(Value::Null, true), (json!("Never"), false)] {
            let class = json!({"metadata": {}, "value": -5, "preemptionPolicy": policy});
            let expected = ClusterObject::PriorityClass { value: -5, can_preempt, is_default: false };
            assert_eq!(read_object(read_priority_class, class), expected);
        }
    }
}
