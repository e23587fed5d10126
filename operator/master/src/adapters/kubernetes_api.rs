//! The API requests that any replica makes for a caller of the server.

use std::net::IpAddr;

use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch};
use kube::{Api, Resource, ResourceExt};
use serde_json::json;
use spark_standalone_api::SparkApplication;
use spark_standalone_k8s::{ReplicaClient, delete_params_for_uid};
use spark_standalone_server::{ApiError, ApiFuture, AuthApi, Consistency, JobSelector, JobStore};

use super::convert_error;

pub struct KubernetesApi(pub ReplicaClient);

impl KubernetesApi {
    async fn call<T, F: Future<Output = kube::Result<T>>>(&self, request: impl Fn() -> F) -> Result<T, ApiError> {
        self.0.call(request).await.map_err(convert_error)
    }

    fn get_client(&self) -> kube::Client {
        self.0.kube()
    }

    fn get_job_api(&self, namespace: &str) -> Api<DynamicObject> {
        Api::namespaced_with(self.get_client(), namespace, &ApiResource::erase::<SparkApplication>(&()))
    }
}

impl AuthApi for KubernetesApi {
    fn review_token<'a>(&'a self, token: &'a str) -> ApiFuture<'a, Option<UserInfo>> {
        Box::pin(async move {
            let spec = TokenReviewSpec { token: Some(token.to_owned()), audiences: None };
            let review = TokenReview { spec, ..Default::default() };
            let (api, params) = (Api::all(self.get_client()), Default::default());
            let status = self.call(|| api.create(&params, &review)).await?.status;
            Ok(status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user))
        })
    }

    fn review_access<'a>(&'a self, user: &'a UserInfo, verb: &'a str, namespace: &'a str) -> ApiFuture<'a, bool> {
        Box::pin(async move {
            let UserInfo { username: user, uid, groups, extra } = user.clone();
            let resource_attributes = Some(ResourceAttributes {
                group: Some(SparkApplication::group(&()).into()),
                resource: Some(SparkApplication::plural(&()).into()),
                namespace: Some(namespace.to_owned()),
                verb: Some(verb.to_owned()),
                ..Default::default()
            });
            let spec = SubjectAccessReviewSpec { user, uid, groups, extra, resource_attributes, ..Default::default() };
            let review = SubjectAccessReview { spec, ..Default::default() };
            let (api, params) = (Api::all(self.get_client()), Default::default());
            Ok(self.call(|| api.create(&params, &review)).await?.status.is_some_and(|status| status.allowed))
        })
    }

    fn list_pods_by_ip(&self, ip: IpAddr) -> ApiFuture<'_, Vec<Pod>> {
        Box::pin(async move {
            // `match_any` reads the API server's cache. A consistent list could read every pod from etcd.
            let params = ListParams::default().fields(&format!("status.podIP={ip}")).match_any();
            let api = Api::<Pod>::all(self.get_client());
            Ok(self.call(|| api.list(&params)).await?.items)
        })
    }
}

impl JobStore for KubernetesApi {
    fn create_job<'a>(&'a self, namespace: &'a str, job: &'a DynamicObject) -> ApiFuture<'a, DynamicObject> {
        let (api, params) = (self.get_job_api(namespace), Default::default());
        Box::pin(async move { self.call(|| api.create(&params, job)).await })
    }

    fn get_job<'a>(&'a self, namespace: &'a str, name: &'a str) -> ApiFuture<'a, DynamicObject> {
        let api = self.get_job_api(namespace);
        Box::pin(async move { self.call(|| api.get(name)).await })
    }

    fn list_jobs<'a>(
        &'a self,
        namespace: &'a str,
        selector: JobSelector<'a>,
        consistency: Consistency,
    ) -> ApiFuture<'a, Vec<DynamicObject>> {
        let params = match consistency {
            Consistency::Cached => ListParams::default().match_any(),
            Consistency::Latest => ListParams::default(),
        };
        let params = match selector {
            JobSelector::All => params,
            JobSelector::Label(key, value) => params.labels(&format!("{key}={value}")),
            JobSelector::DriverId(driver_id) => params.fields(&format!("status.driverId={driver_id}")),
        };
        let api = self.get_job_api(namespace);
        Box::pin(async move { Ok(self.call(|| api.list(&params)).await?.items) })
    }

    fn annotate_job<'a>(&'a self, job: &'a DynamicObject, key: &'a str, value: &'a str) -> ApiFuture<'a, ()> {
        let patch = Patch::Merge(json!({"metadata": {"uid": job.uid(), "annotations": {key: value}}}));
        let (api, name, params) =
            (self.get_job_api(&job.namespace().unwrap_or_default()), job.name_any(), Default::default());
        Box::pin(async move { self.call(|| api.patch(&name, &params, &patch)).await.map(drop) })
    }

    fn delete_job<'a>(&'a self, namespace: &'a str, name: &'a str, uid: Option<&'a str>) -> ApiFuture<'a, ()> {
        let (api, params) =
            (self.get_job_api(namespace), uid.map_or_else(DeleteParams::background, delete_params_for_uid));
        Box::pin(async move { self.call(|| api.delete(name, &params)).await.map(drop) })
    }

    fn create_secret<'a>(&'a self, namespace: &'a str, secret: &'a Secret) -> ApiFuture<'a, ()> {
        let (api, params) = (Api::namespaced(self.get_client(), namespace), Default::default());
        Box::pin(async move { self.call(|| api.create(&params, secret)).await.map(drop) })
    }
}
