//! Deserializes an object without its `metadata.managedFields`.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use kube::Resource;
use kube::api::{Log, ObjectMeta};
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, IgnoredAny, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// `managedFields` takes several times the memory and parsing time of the rest of an object.
#[derive(Clone, Debug, Serialize)]
pub struct WithoutManagedFields<K>(pub K);

impl<'de, K: Resource + Deserialize<'de>> Deserialize<'de> for WithoutManagedFields<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (mut object, metadata): (K, Option<Metadata>) = split_field(deserializer, "metadata")?;
        *object.meta_mut() = metadata.unwrap_or_default().0;
        Ok(Self(object))
    }
}

#[derive(Default)]
struct Metadata(ObjectMeta);

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        split_field::<_, _, IgnoredAny>(deserializer, "managedFields").map(|(rest, _)| Self(rest))
    }
}

/// Reads the field `name` as `F` and all filtered as `T`, in one pass. `#[serde(flatten)]` would buffer them first.
fn split_field<'de, D, T, F>(deserializer: D, name: &'static str) -> Result<(T, Option<F>), D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
    F: Deserialize<'de>,
{
    deserializer.deserialize_map(SplitVisitor(name, PhantomData))
}

struct SplitVisitor<T, F>(&'static str, PhantomData<(T, F)>);

impl<'de, T: Deserialize<'de>, F: Deserialize<'de>> Visitor<'de> for SplitVisitor<T, F> {
    type Value = (T, Option<F>);

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Self::Value, M::Error> {
        let mut filtered = FilteredMap { map, name: self.0, field: None };
        Ok((T::deserialize(MapAccessDeserializer::new(&mut filtered))?, filtered.field))
    }
}

/// Yields every entry of `map` except `name`, whose value it stores in `field`.
struct FilteredMap<M, F> {
    map: M,
    name: &'static str,
    field: Option<F>,
}

impl<'de, M: MapAccess<'de>, F: Deserialize<'de>> MapAccess<'de> for FilteredMap<M, F> {
    type Error = M::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, M::Error> {
        while let Some(key) = self.map.next_key::<String>()? {
            if key != self.name {
                return seed.deserialize(key.into_deserializer()).map(Some);
            }
            self.field = Some(self.map.next_value()?);
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, M::Error> {
        self.map.next_value_seed(seed)
    }
}

impl<K: Resource> Resource for WithoutManagedFields<K> {
    type DynamicType = K::DynamicType;
    type Scope = K::Scope;

    fn kind(type_: &K::DynamicType) -> Cow<'_, str> {
        K::kind(type_)
    }

    fn group(type_: &K::DynamicType) -> Cow<'_, str> {
        K::group(type_)
    }

    fn version(type_: &K::DynamicType) -> Cow<'_, str> {
        K::version(type_)
    }

    fn plural(type_: &K::DynamicType) -> Cow<'_, str> {
        K::plural(type_)
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn meta(&self) -> &ObjectMeta {
        self.0.meta()
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.0.meta_mut()
    }
}

impl<K: Log> Log for WithoutManagedFields<K> {}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::coordination::v1::Lease;
    use k8s_openapi::api::core::v1::Pod;
    use kube::core::{DynamicObject, PartialObjectMeta};
    use serde::de::DeserializeOwned;
    use serde_json::{Value, json};

    use super::*;

    fn assert_drops_only_managed_fields<K: Resource + Serialize + DeserializeOwned>(object: &Value) {
        let mut original = object.clone();
        original["metadata"]["managedFields"] = json!([{"manager": "kubelet", "fieldsV1": {"f:status": {}}}]);
        assert_eq!(json!(serde_json::from_str::<WithoutManagedFields<K>>(&original.to_string()).unwrap().0), *object);
    }

    #[test]
    fn only_managed_fields_are_dropped() {
        let metadata = json!({"name": "a", "labels": {"b": "\"c\""}, "deletionTimestamp": "2027-01-01T00:00:40Z"});
        let main =
            json!({"name": "main", "resources": {"limits": {"cpu": "1"}}, "livenessProbe": {"tcpSocket": {"port": 1}}});
        let (spec, status) = (json!({"containers": [main]}), json!({"phase": "Running"}));
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec, "status": status});
        assert_drops_only_managed_fields::<Pod>(&pod);
        assert_drops_only_managed_fields::<DynamicObject>(&pod);
        let lease = json!({"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": metadata});
        assert_drops_only_managed_fields::<PartialObjectMeta<Lease>>(&lease);
    }
}
