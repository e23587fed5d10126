//! Extended resources that dynamic resource allocation (DRA) backs, and that a node's allocatable therefore omits.

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::Value;
use spark_standalone_scheduler::NodeName;

#[derive(Clone, Debug, PartialEq)]
pub struct DeviceClassInfo {
    /// The implicit name, and `extendedResourceName` if it is set.
    pub resource_names: Vec<String>,
    /// The CEL selectors that test `device.driver`.
    driver_selectors: Vec<String>,
}

impl DeviceClassInfo {
    pub fn new(class: &DynamicObject) -> Self {
        let spec = &class.data["spec"];
        let implicit_name = format!("deviceclass.resource.kubernetes.io/{}", class.name_any());
        let selectors = spec["selectors"].as_array().into_iter().flatten();
        let expressions = selectors.filter_map(|selector| selector["cel"]["expression"].as_str());
        Self {
            resource_names: spec["extendedResourceName"]
                .as_str()
                .map(str::to_owned)
                .into_iter()
                .chain([implicit_name])
                .collect(),
            driver_selectors: expressions.filter(|text| text.contains("device.driver")).map(str::to_owned).collect(),
        }
    }

    /// CEL is not evaluated: every device of a driver that the selectors name counts, and kube-scheduler decides.
    pub fn may_select(&self, slice: &DeviceSliceInfo) -> bool {
        self.driver_selectors.iter().all(|expression| expression.split(['"', '\'']).any(|text| text == slice.driver))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeviceSliceInfo {
    /// Absent for devices that are not local to one node.
    pub node: Option<NodeName>,
    pub device_count: i64,
    driver: String,
}

impl DeviceSliceInfo {
    pub fn new(slice: &DynamicObject) -> Self {
        let spec: &Value = &slice.data["spec"];
        Self {
            node: spec["nodeName"].as_str().map(Into::into),
            device_count: spec["devices"].as_array().map_or(0, |devices| devices.len() as i64),
            driver: spec["driver"].as_str().unwrap_or_default().to_owned(),
        }
    }
}
