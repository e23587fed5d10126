//! The custom resources and the stored formats.

pub mod amounts;
mod job;
mod kinds;
pub mod names;
pub mod quantity;
mod role;
pub mod schedule;
pub mod size;
pub mod status;
pub mod stored;
mod time;
pub mod value;

pub use amounts::{ExecutorResources, Resources};
pub use job::{Dependencies, DeployMode, DynamicAllocation, JobSpec, JobType, RestartPolicy, RestartType};
pub use kinds::{JobKind, SparkApplication, SparkApplicationSpec, SparkDriver, SparkDriverSpec};
pub use role::{ConfigMapMount, Gpu, RoleSpec, SecretKeyRef, SecretMount, SecretType};
pub use time::{Millis, convert_to_time};
pub use value::{Cores, Object, Scalar, Size};
