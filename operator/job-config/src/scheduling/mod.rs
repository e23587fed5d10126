//! Reads a pod's requests and placement rules into the scheduler's types.

mod constraints;
mod labels;
mod node_selection;
mod requests;
mod topology;

pub(crate) use constraints::read_constraints;
pub use constraints::{convert_labels, convert_node_selector, convert_requirement, convert_toleration, require_any_of};
pub(crate) use labels::add_spark_labels;
pub(crate) use node_selection::add_default_node_selection;
pub(crate) use requests::compute_planned_requests;
pub use requests::{MEBIBYTE, clamp_amount, compute_pod_requests, parse_resource_list};
pub use topology::read_bound_topology;
pub(crate) use topology::read_topology;
