//! Validates a job and resolves it to resources and pods, without I/O.

mod compressed;
pub mod crd;
mod defaults;
mod job_namespaces;
pub mod pods;
pub mod redaction;
mod resolve;
mod resolved_spec;
mod run_spec;
pub mod scheduling;
pub mod submission;
mod summary;
mod unsupported_fields;

pub use compressed::Compressed;
pub use defaults::Defaults;
pub use job_namespaces::JobNamespaces;
pub use resolve::{FieldError, InvalidSpec, is_ignored_kubernetes_property, resolve};
pub use resolved_spec::{CompressedSpec, resolve_run};
pub use run_spec::{RestartLimits, RunSpec, build_profile, get_executor_size};
pub use spark_standalone_api::stored::{Counts, ExecutorSize, Plan, RequestedSize, Restart, RolePlan};
pub use summary::{JobDescription, summarize_spec};
