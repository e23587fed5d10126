//! What the server needs from Kubernetes. Implementations apply their own timeouts, retries and concurrency limits.

use std::net::IpAddr;

use futures::future::BoxFuture;
use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::api::DynamicObject;

use crate::error::ApiError;

pub type ApiFuture<'a, T> = BoxFuture<'a, Result<T, ApiError>>;

/// The requests that identify and authorize a caller.
pub trait AuthApi: Send + Sync {
    /// A TokenReview. Returns `None` if the token is not valid.
    fn review_token<'a>(&'a self, token: &'a str) -> ApiFuture<'a, Option<UserInfo>>;

    /// A SubjectAccessReview of `verb` on the SparkApplications in `namespace`.
    fn review_access<'a>(&'a self, user: &'a UserInfo, verb: &'a str, namespace: &'a str) -> ApiFuture<'a, bool>;

    /// The pods of all namespaces whose `status.podIP` is `ip`. The result may be stale.
    fn list_pods_by_ip(&self, ip: IpAddr) -> ApiFuture<'_, Vec<Pod>>;
}

/// SparkApplications and their Secrets. Jobs are untyped, so that one with an undecodable field can still be read.
pub trait JobStore: Send + Sync {
    fn create_job<'a>(&'a self, namespace: &'a str, job: &'a DynamicObject) -> ApiFuture<'a, DynamicObject>;

    fn get_job<'a>(&'a self, namespace: &'a str, name: &'a str) -> ApiFuture<'a, DynamicObject>;

    fn list_jobs<'a>(
        &'a self,
        namespace: &'a str,
        selector: JobSelector<'a>,
        consistency: Consistency,
    ) -> ApiFuture<'a, Vec<DynamicObject>>;

    /// Sets one annotation, with the UID of `job` as a precondition.
    fn annotate_job<'a>(&'a self, job: &'a DynamicObject, key: &'a str, value: &'a str) -> ApiFuture<'a, ()>;

    /// `uid`, if present, is a precondition.
    fn delete_job<'a>(&'a self, namespace: &'a str, name: &'a str, uid: Option<&'a str>) -> ApiFuture<'a, ()>;

    fn create_secret<'a>(&'a self, namespace: &'a str, secret: &'a Secret) -> ApiFuture<'a, ()>;
}

/// Values are inserted into a selector without escaping.
#[derive(Clone, Copy, Debug)]
pub enum JobSelector<'a> {
    All,
    /// A key and a value.
    Label(&'a str, &'a str),
    /// The field `status.driverId`. Kubernetes rejects this selector before 1.31.
    DriverId(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consistency {
    /// Served from the API server's cache, which may be stale.
    Cached,
    /// May read every job of the namespace from etcd.
    Latest,
}

/// This replica's view of the leader election.
pub trait Leadership: Send + Sync {
    /// The address of the Lease's holder, if that is another replica.
    fn get_remote_leader(&self) -> Option<IpAddr>;

    /// Returns once `get_remote_leader` differs from `current`.
    fn wait_for_leader_change(&self, current: Option<IpAddr>) -> BoxFuture<'_, ()>;

    fn has_ever_reached_api(&self) -> bool;

    fn is_api_reachable(&self) -> bool;

    /// Whether the API server is unreachable and this replica cannot resume an earlier leadership.
    fn confirms_api_outage(&self) -> bool;
}
