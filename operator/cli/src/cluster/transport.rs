//! The service under the [`Client`]: it renews credentials, repeats throttled requests and prints API warnings.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use http::header::{RETRY_AFTER, USER_AGENT, WARNING};
use http::{HeaderValue, Request, Response, StatusCode};
use k8s_openapi::jiff::Timestamp;
use kube::client::Body;
use kube::{Client, Config};
use spark_standalone_job_config::redaction::redact_url;

use super::credentials::resolve_credentials;
use super::error::{RequestError, describe_error_chain};
use super::kubeconfig::load_config;
use super::options::ClusterOptions;
use crate::output;

/// Limits the wait for response headers. The API server's own request timeout is 60 s by default.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(70);
/// How often a request is repeated on `Retry-After`, as in client-go.
const MAX_RETRY_COUNT: u32 = 10;

pub fn build_client(mut config: Config, options: ClusterOptions) -> Client {
    let namespace = config.default_namespace.clone();
    // kube would repeat a POST after a 504, although the object may have been created.
    config.default_retry = false;
    config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("kubectl-spark/", env!("CARGO_PKG_VERSION")))));
    let state = Mutex::new(State { config, session: None, printed_warnings: BTreeSet::new() });
    let transport = Arc::new(Transport { options, state });
    Client::new(tower::service_fn(move |request| Arc::clone(&transport).send_request(request)), namespace)
}

struct Transport {
    options: ClusterOptions,
    state: Mutex<State>,
}

struct State {
    config: Config,
    session: Option<Arc<Session>>,
    printed_warnings: BTreeSet<String>,
}

/// A client with one set of credentials. A new client certificate needs new connections, and so a new client.
struct Session {
    client: Client,
    expires_at: Option<Timestamp>,
}

impl Transport {
    async fn send_request(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, RequestError> {
        let (parts, body) = request.into_parts();
        let request = Request::from_parts(parts, body.collect_bytes().await?);
        let (mut retry_count, mut was_unauthorized) = (0, false);
        loop {
            let session = self.get_session().map_err(|error| RequestError::Other(format!("{error:#}")))?;
            let response = self.send_once(&session, &request).await?;
            if response.status() == StatusCode::UNAUTHORIZED && !was_unauthorized {
                was_unauthorized = true;
                self.invalidate_session(&session);
            } else if let Some(delay) = get_retry_delay(&response).filter(|_| retry_count < MAX_RETRY_COUNT) {
                retry_count += 1;
                tokio::time::sleep(delay).await;
            } else {
                self.print_warnings(&response);
                return Ok(response);
            }
        }
    }

    async fn send_once(&self, session: &Session, request: &Request<Bytes>) -> Result<Response<Body>, RequestError> {
        if self.options.verbose {
            anstream::eprintln!("+ {} {}", request.method(), request.uri());
        }
        let response = session.client.send(request.clone().map(Body::from));
        let cause = match tokio::time::timeout(RESPONSE_TIMEOUT, response).await {
            Ok(Ok(response)) => return Ok(response),
            Ok(Err(kube::Error::Service(error))) => describe_error_chain(error.source().unwrap_or(&*error)),
            Ok(Err(error)) => describe_error_chain(&error),
            Err(_) => format!("no response within {} s", RESPONSE_TIMEOUT.as_secs()),
        };
        let config = &self.lock_state().config;
        let mut server = redact_url(config.cluster_url.to_string().trim_end_matches('/'));
        if let Some(proxy_host) = config.proxy_url.as_ref().and_then(http::Uri::host) {
            server = format!("{server} (through the proxy {proxy_host})");
        }
        Err(RequestError::Unreachable { server, cause })
    }

    fn lock_state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    /// Returns the current session, or a new one if its credentials have expired or were rejected.
    fn get_session(&self) -> Result<Arc<Session>> {
        let mut state = self.lock_state();
        let is_valid = |session: &&Arc<Session>| session.expires_at.is_none_or(|time| Timestamp::now() < time);
        if let Some(session) = state.session.as_ref().filter(is_valid) {
            return Ok(Arc::clone(session));
        }
        let mut config = state.config.clone();
        let credentials = resolve_credentials(&config.auth_info, self.options.is_quiet)?;
        config.auth_info = credentials.auth_info;
        let client = Client::try_from(config)
            .map_err(|error| anyhow!("cannot use the kubeconfig: {}", describe_error_chain(&error)))?;
        Ok(Arc::clone(state.session.insert(Arc::new(Session { client, expires_at: credentials.expires_at }))))
    }

    /// Discards the `rejected` session and reloads the kubeconfig's user, who may have logged in again.
    fn invalidate_session(&self, rejected: &Arc<Session>) {
        let mut state = self.lock_state();
        // A concurrent request may already have replaced it.
        if state.session.take_if(|session| Arc::ptr_eq(session, rejected)).is_none() {
            return;
        }
        if state.config.auth_info.auth_provider.is_some() {
            // Before any request, kubectl refreshes an expired OIDC token and saves it in the kubeconfig. If that
            // fails, the repeated request reports the 401.
            let _ = self.options.build_kubectl_command(&["get", "--raw=/version"]).output();
        }
        if let Ok((config, _)) = load_config(&self.options)
            && config.cluster_url == state.config.cluster_url
        {
            state.config.auth_info = config.auth_info;
        }
    }

    /// Prints each distinct `Warning: 299 - "text"` header, such as that of an admission policy.
    fn print_warnings(&self, response: &Response<Body>) {
        for header in response.headers().get_all(WARNING) {
            let header = String::from_utf8_lossy(header.as_bytes());
            let Some(quoted) = header.strip_prefix("299 ").and_then(|rest| rest.split_once(' ')) else { continue };
            let text: String = serde_json::from_str(quoted.1).unwrap_or_else(|_| quoted.1.to_owned());
            if !self.options.is_quiet && self.lock_state().printed_warnings.insert(text.clone()) {
                output::print_warning(&text);
            }
        }
    }
}

fn get_retry_delay(response: &Response<Body>) -> Option<Duration> {
    let is_retryable = response.status() == StatusCode::TOO_MANY_REQUESTS || response.status().is_server_error();
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    is_retryable.then(|| Duration::from_secs(seconds))
}
