//! In-memory implementations of the server's Kubernetes interfaces.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard};

use futures::future::{BoxFuture, pending, ready};
use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::api::core::v1::{Pod, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{ApiResource, DynamicObject};
use spark_standalone_api::SparkApplication;
use spark_standalone_server::{
    ApiError, ApiErrorKind, ApiFuture, AuthApi, Consistency, JobSelector, JobStore, Leadership,
};

pub const NAMESPACE: &str = "team";
/// The token of a user who may only get jobs.
pub const VIEWER_TOKEN: &str = "viewer";

#[derive(Default)]
pub struct FakeCluster(Mutex<Objects>);

/// Keyed by `NAMESPACE/NAME`.
#[derive(Default)]
pub struct Objects {
    pub jobs: BTreeMap<String, DynamicObject>,
    pub secrets: BTreeMap<String, Secret>,
    pub created_job_count: usize,
    pub rejects_secrets: bool,
}

impl FakeCluster {
    pub fn lock(&self) -> MutexGuard<'_, Objects> {
        self.0.lock().unwrap()
    }

    /// Yields first, so that concurrent requests interleave.
    fn respond<'a, T>(
        &'a self,
        operation: impl FnOnce(&mut Objects) -> Result<T, ApiErrorKind> + Send + 'a,
    ) -> ApiFuture<'a, T> {
        Box::pin(async move {
            tokio::task::yield_now().await;
            operation(&mut self.lock()).map_err(|kind| ApiError { kind, message: "the request failed".to_owned() })
        })
    }
}

impl AuthApi for FakeCluster {
    fn review_token<'a>(&'a self, token: &'a str) -> ApiFuture<'a, Option<UserInfo>> {
        let user = UserInfo { username: Some("alice".to_owned()), ..UserInfo::default() };
        Box::pin(ready(Ok((token == VIEWER_TOKEN).then_some(user))))
    }

    fn review_access<'a>(&'a self, _: &'a UserInfo, verb: &'a str, namespace: &'a str) -> ApiFuture<'a, bool> {
        Box::pin(ready(Ok((verb, namespace) == ("get", NAMESPACE))))
    }

    fn list_pods_by_ip(&self, _: IpAddr) -> ApiFuture<'_, Vec<Pod>> {
        Box::pin(ready(Ok(Vec::new())))
    }
}

impl JobStore for FakeCluster {
    fn create_job<'a>(&'a self, namespace: &'a str, job: &'a DynamicObject) -> ApiFuture<'a, DynamicObject> {
        self.respond(move |objects| {
            let key = format!("{namespace}/{}", job.name_any());
            if objects.jobs.contains_key(&key) {
                return Err(ApiErrorKind::Conflict);
            }
            objects.created_job_count += 1;
            let mut stored =
                DynamicObject::new("", &ApiResource::erase::<SparkApplication>(&())).data(job.data.clone());
            stored.metadata = job.metadata.clone();
            stored.metadata.namespace = Some(namespace.to_owned());
            stored.metadata.uid = Some(format!("uid-{}", objects.created_job_count));
            stored.metadata.creation_timestamp = Some(Time(Timestamp::now()));
            objects.jobs.insert(key, stored.clone());
            Ok(stored)
        })
    }

    fn get_job<'a>(&'a self, namespace: &'a str, name: &'a str) -> ApiFuture<'a, DynamicObject> {
        self.respond(move |objects| {
            objects.jobs.get(&format!("{namespace}/{name}")).cloned().ok_or(ApiErrorKind::NotFound)
        })
    }

    fn list_jobs<'a>(
        &'a self,
        namespace: &'a str,
        selector: JobSelector<'a>,
        _: Consistency,
    ) -> ApiFuture<'a, Vec<DynamicObject>> {
        let is_selected = move |job: &&DynamicObject| match selector {
            _ if job.metadata.namespace.as_deref() != Some(namespace) => false,
            JobSelector::All => true,
            JobSelector::Label(key, expected) => job.labels().get(key).is_some_and(|value| value == expected),
            JobSelector::DriverId(driver_id) => job.data["status"]["driverId"] == driver_id,
        };
        self.respond(move |objects| Ok(objects.jobs.values().filter(is_selected).cloned().collect()))
    }

    fn annotate_job<'a>(&'a self, job: &'a DynamicObject, key: &'a str, value: &'a str) -> ApiFuture<'a, ()> {
        self.respond(move |objects| {
            let stored = objects.jobs.values_mut().find(|stored| stored.uid() == job.uid());
            stored.ok_or(ApiErrorKind::NotFound)?.annotations_mut().insert(key.to_owned(), value.to_owned());
            Ok(())
        })
    }

    fn delete_job<'a>(&'a self, namespace: &'a str, name: &'a str, _: Option<&'a str>) -> ApiFuture<'a, ()> {
        self.respond(move |objects| {
            objects.jobs.remove(&format!("{namespace}/{name}")).map(drop).ok_or(ApiErrorKind::NotFound)
        })
    }

    fn create_secret<'a>(&'a self, namespace: &'a str, secret: &'a Secret) -> ApiFuture<'a, ()> {
        self.respond(move |objects| {
            if objects.rejects_secrets {
                return Err(ApiErrorKind::Rejected);
            }
            objects.secrets.insert(format!("{namespace}/{}", secret.name_any()), secret.clone());
            Ok(())
        })
    }
}

/// An election whose state never changes.
#[derive(Default)]
pub struct FixedLeadership {
    pub remote_leader: Option<IpAddr>,
    pub is_api_down: bool,
}

impl Leadership for FixedLeadership {
    fn get_remote_leader(&self) -> Option<IpAddr> {
        self.remote_leader
    }

    fn wait_for_leader_change(&self, _: Option<IpAddr>) -> BoxFuture<'_, ()> {
        Box::pin(pending())
    }

    fn has_ever_reached_api(&self) -> bool {
        true
    }

    fn is_api_reachable(&self) -> bool {
        !self.is_api_down
    }

    fn confirms_api_outage(&self) -> bool {
        self.is_api_down
    }
}
