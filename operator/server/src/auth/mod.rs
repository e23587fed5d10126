//! Maps a caller to one job namespace, and authorizes its requests there. Unidentified callers are rejected.

mod client_pod;
mod limiter;

use std::net::IpAddr;
use std::sync::Arc;

use k8s_openapi::api::authentication::v1::UserInfo;
use tracing::warn;

use self::client_pod::{ClientPod, find_client_pod};
use self::limiter::PerAddressLimiter;
use crate::error::RequestError;
use crate::kubernetes::AuthApi;
use crate::settings::Settings;

/// The same for every failed authentication, so that it does not reveal which check failed.
pub const UNAUTHENTICATED_MESSAGE: &str = "this Spark Master cannot authenticate the caller. Call it from a pod that \
    has the label sparkstandalone.io/client=true and a service account with the role spark-submitter, in a job \
    namespace; send a Kubernetes bearer token over REST; or have an administrator add your address or \
    spark.authenticate secret to the chart value access";

pub struct Authenticator {
    settings: Arc<Settings>,
    api: Arc<dyn AuthApi>,
    limiter: PerAddressLimiter,
}

/// An authenticated caller other than a driver that the Master started.
#[derive(Clone, Debug)]
pub struct Principal {
    pub namespace: String,
    pub pod: Option<ClientPod>,
    /// The subject of access reviews. Absent for a caller that matches `AccessSettings`, which needs none.
    user: Option<UserInfo>,
}

impl Principal {
    pub fn with_full_access(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), pod: None, user: None }
    }
}

impl Authenticator {
    pub fn new(settings: Arc<Settings>, api: Arc<dyn AuthApi>) -> Self {
        Self { settings, api, limiter: PerAddressLimiter::default() }
    }

    /// Matches a client pod first, and then the longest prefix in `access.addressRanges`.
    pub async fn authenticate_address(&self, source: IpAddr) -> Result<Principal, RequestError> {
        let _permit = self.limiter.acquire(source).await;
        let ranges = self.settings.access.address_ranges.iter().filter(|range| range.cidr.contains(&source));
        let range = ranges.max_by_key(|range| range.cidr.prefix_len());
        match (find_client_pod(&*self.api, source, range.is_none()).await?, range) {
            (Some(pod), _) => {
                Ok(Principal { namespace: pod.namespace.clone(), user: Some(pod.build_user_info()), pod: Some(pod) })
            }
            (None, Some(range)) => Ok(Principal::with_full_access(&range.namespace)),
            (None, None) => Err(RequestError::Unauthenticated(UNAUTHENTICATED_MESSAGE.to_owned())),
        }
    }

    /// `namespace` defaults to that of the token's service account, and then to the only job namespace.
    pub async fn authenticate_token(
        &self,
        source: IpAddr,
        token: &str,
        namespace: Option<&str>,
    ) -> Result<Principal, RequestError> {
        let _permit = self.limiter.acquire(source).await;
        let Some(user) = self.api.review_token(token).await? else {
            return Err(RequestError::Unauthenticated("Kubernetes does not accept this token".to_owned()));
        };
        let job_namespaces = &self.settings.job_namespaces;
        let account = user.username.as_deref().and_then(|name| name.strip_prefix("system:serviceaccount:"));
        let account_namespace =
            account.and_then(|account| account.split(':').next()).filter(|name| job_namespaces.contains(name));
        let Some(namespace) = namespace.or(account_namespace).or(job_namespaces.get_single_name()) else {
            return Err(RequestError::Forbidden("name the job namespace in the header X-Spark-Namespace".to_owned()));
        };
        Ok(Principal { namespace: namespace.to_owned(), pod: None, user: Some(user) })
    }

    /// Yields the namespace and value of each entry in `access.secrets`. The files are read on each call, so that a
    /// rotation needs no restart.
    pub fn read_shared_secrets(&self) -> impl Iterator<Item = (&str, String)> {
        self.settings.access.secrets.iter().filter_map(|entry| {
            let content = std::fs::read_to_string(&entry.file)
                .inspect_err(|error| warn!(namespace = entry.namespace, %error, "cannot read a shared secret"))
                .ok()?;
            // Spark trims its properties, and a Secret created from a file ends in a newline.
            let secret = content.trim();
            (!secret.is_empty()).then(|| (entry.namespace.as_str(), secret.to_owned()))
        })
    }

    /// Checks that Kubernetes RBAC lets `principal` perform `verb` on the SparkApplications of its namespace.
    pub async fn authorize(&self, principal: &Principal, verb: &str) -> Result<(), RequestError> {
        let Principal { namespace, user, .. } = principal;
        if !self.settings.job_namespaces.contains(namespace) {
            return Err(RequestError::Forbidden(format!(
                "namespace {namespace:.63} is not among the operator's jobNamespaces"
            )));
        }
        match user {
            Some(user) if !self.api.review_access(user, verb, namespace).await? => {
                Err(RequestError::Forbidden(format!(
                    "{} may not {verb} sparkapplications.sparkstandalone.io in namespace {namespace:.63}: \
                     bind the role spark-submitter to it there",
                    user.username.as_deref().unwrap_or_default()
                )))
            }
            _ => Ok(()),
        }
    }
}
