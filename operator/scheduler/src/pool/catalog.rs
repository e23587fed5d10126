//! The cluster objects that pods refer to by name, and what they add to a pod's requirements.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crate::cluster::ClusterObject;
use crate::constraints::{Constraints, Requirement, Toleration, Volume};
use crate::topology::{AffinityTerm, Labels, PodTopology};
use spark_standalone_api::Resources;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Namespace,
    Claim,
    Volume,
    StorageClass,
    RuntimeClass,
    PriorityClass,
}

/// A pod's requirements as they are after Kubernetes' admission.
#[derive(Debug, PartialEq)]
pub(super) struct AdmittedPod {
    pub size: Resources,
    pub constraints: Constraints,
    pub volume_terms: Vec<Vec<Vec<Requirement>>>,
    pub preemption_priority: Option<i32>,
}

#[derive(Debug, Default)]
pub(super) struct Catalog {
    /// The UID and the content of each object, by name.
    objects: HashMap<Kind, BTreeMap<String, (String, ClusterObject)>>,
    names_by_uid: HashMap<String, (Kind, String)>,
}

impl Catalog {
    /// Returns whether the content under `name` changed.
    pub fn insert(&mut self, uid: String, name: String, object: ClusterObject) -> bool {
        let kind = match object {
            ClusterObject::Namespace(_) => Kind::Namespace,
            ClusterObject::Claim { .. } => Kind::Claim,
            ClusterObject::Volume { .. } => Kind::Volume,
            ClusterObject::StorageClass { .. } => Kind::StorageClass,
            ClusterObject::RuntimeClass { .. } => Kind::RuntimeClass,
            ClusterObject::PriorityClass { .. } => Kind::PriorityClass,
        };
        let is_changed = self.get_object(kind, &name) != Some(&object);
        // A relist reports a recreated object before the deletion of its predecessor.
        if let Some((old_uid, _)) = self.objects.entry(kind).or_default().insert(name.clone(), (uid.clone(), object)) {
            self.names_by_uid.remove(&old_uid);
        }
        self.names_by_uid.insert(uid, (kind, name));
        is_changed
    }

    /// Returns whether `uid` was known.
    pub fn remove(&mut self, uid: &str) -> bool {
        self.names_by_uid.remove(uid).and_then(|(kind, name)| self.objects.get_mut(&kind)?.remove(&name)).is_some()
    }

    /// An unknown reference adds nothing, so that Kubernetes reports it on the pod.
    pub fn admit_pod(&self, size: &Resources, constraints: &Constraints) -> AdmittedPod {
        let mut volume_terms: Vec<Vec<Vec<Requirement>>> = Vec::new();
        for terms in constraints.volumes.iter().filter_map(|volume| self.find_node_terms(volume)) {
            if !terms.is_empty() && !volume_terms.contains(terms) {
                volume_terms.push(terms.clone());
            }
        }
        let preemption_priority = self.find_preemption_priority(constraints.priority_class.as_deref());
        let runtime_class =
            constraints.runtime_class.as_ref().and_then(|name| self.get_object(Kind::RuntimeClass, name));
        let (mut size, mut constraints) = (size.clone(), constraints.clone());
        if let Some(ClusterObject::RuntimeClass { overhead, selector, tolerations }) = runtime_class {
            size.add(overhead);
            constraints.selector.extend_from_slice(selector);
            constraints.tolerations.extend_from_slice(tolerations);
        }
        for name in size.extended.keys().filter(|name| name.contains('/') && !name.contains("kubernetes.io/")) {
            let toleration = Toleration { key: Some(name.clone()), value: None, effect: Some("NoSchedule".into()) };
            if !constraints.tolerations.contains(&toleration) {
                constraints.tolerations.push(toleration);
            }
        }
        AdmittedPod { size, constraints, volume_terms, preemption_priority }
    }

    pub fn matches_term(&self, term: &AffinityTerm, pod: &PodTopology) -> bool {
        let selects_namespace = |selector: &Vec<Requirement>| match self.get_object(Kind::Namespace, &pod.namespace) {
            Some(ClusterObject::Namespace(labels)) => labels.satisfies(selector),
            _ => Labels::from_iter([("kubernetes.io/metadata.name", &pod.namespace)]).satisfies(selector),
        };
        pod.labels.satisfies(&term.selector)
            && (term.namespaces.contains(&pod.namespace)
                || term.namespace_selector.as_ref().is_some_and(selects_namespace))
    }

    fn get_object(&self, kind: Kind, name: &str) -> Option<&ClusterObject> {
        self.objects.get(&kind)?.get(name).map(|(_, object)| object)
    }

    /// In ascending order of name.
    fn list_objects(&self, kind: Kind) -> impl Iterator<Item = &ClusterObject> {
        self.objects.get(&kind).into_iter().flat_map(BTreeMap::values).map(|(_, object)| object)
    }

    fn find_node_terms(&self, volume: &Volume) -> Option<&Vec<Vec<Requirement>>> {
        let source = match volume {
            Volume::Claim(name) => match self.get_object(Kind::Claim, name)? {
                ClusterObject::Claim { volume_name: Some(volume), .. } => self.get_object(Kind::Volume, volume),
                ClusterObject::Claim { storage_class, .. } => self.find_storage_class(storage_class.as_deref()),
                _ => None,
            },
            Volume::Ephemeral { storage_class } => self.find_storage_class(storage_class.as_deref()),
        };
        match source? {
            ClusterObject::Volume { node_terms } | ClusterObject::StorageClass { node_terms, .. } => Some(node_terms),
            _ => None,
        }
    }

    fn find_storage_class(&self, name: Option<&str>) -> Option<&ClusterObject> {
        if let Some(name) = name {
            return self.get_object(Kind::StorageClass, name);
        }
        let defaults = self.list_objects(Kind::StorageClass).filter_map(|class| match class {
            ClusterObject::StorageClass { default_since, .. } => Some((Reverse((*default_since)?), class)),
            _ => None,
        });
        defaults.min_by_key(|(created_at, _)| *created_at).map(|(_, class)| class)
    }

    /// `None` if the class has `preemptionPolicy: Never` or is unknown.
    fn find_preemption_priority(&self, class_name: Option<&str>) -> Option<i32> {
        let read_class = |class: &ClusterObject| match *class {
            ClusterObject::PriorityClass { value, can_preempt, is_default } => Some((value, can_preempt, is_default)),
            _ => None,
        };
        let (value, can_preempt, _) = match class_name {
            Some(name) => read_class(self.get_object(Kind::PriorityClass, name)?)?,
            None => {
                let defaults = self
                    .list_objects(Kind::PriorityClass)
                    .filter_map(read_class)
                    .filter(|(.., is_default)| *is_default);
                defaults.min().unwrap_or((0, true, true))
            }
        };
        can_preempt.then_some(value)
    }
}
