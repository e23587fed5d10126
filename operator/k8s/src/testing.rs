//! An in-memory API server for unit tests, with resource versions and injected faults. A watch gets no response.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::{Method, Request, Response, Uri};
use kube::client::Body;
use serde_json::{Value, json};

use crate::client::LeaderClient;
use crate::election::LeaseGuard;

/// What happens to one request.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// It is applied, and gets its response.
    None,
    /// It is not applied, and gets this HTTP status.
    Reject(u16),
    /// It is not applied, and gets no response.
    Hang,
    /// It is applied, and gets no response.
    DropResponse,
}

#[derive(Clone, Default)]
pub struct MockApiServer(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// By URL path.
    objects: BTreeMap<String, Value>,
    resource_version: u64,
    faults: VecDeque<Fault>,
    forbidden_resources: &'static [&'static str],
    requests: Vec<String>,
}

impl MockApiServer {
    pub fn create_client(&self) -> kube::Client {
        let server = self.clone();
        kube::Client::new(tower::service_fn(move |request| server.clone().handle_request(request)), "default")
    }

    pub fn create_leader_client(&self) -> LeaderClient {
        LeaderClient::new(self.create_client(), Arc::default(), LeaseGuard::create_valid_for(Duration::from_hours(24)))
    }

    /// Stores `object` with a new resource version, as another client's write would.
    pub fn put_object(&self, path: &str, object: Value) -> Value {
        self.0.lock().unwrap().store_object(path, object)
    }

    /// Returns the objects whose path starts with `prefix`.
    pub fn list_objects(&self, prefix: &str) -> Vec<Value> {
        let state = self.0.lock().unwrap();
        state.objects.iter().filter(|(path, _)| path.starts_with(prefix)).map(|(_, object)| object.clone()).collect()
    }

    #[track_caller]
    pub fn get_object(&self, path: &str) -> Value {
        self.0.lock().unwrap().objects[path].clone()
    }

    pub fn delete_object(&self, path: &str) {
        self.0.lock().unwrap().objects.remove(path);
    }

    /// Applies `faults` to the next requests, in order.
    pub fn inject_faults(&self, faults: impl IntoIterator<Item = Fault>) {
        self.0.lock().unwrap().faults.extend(faults);
    }

    /// Rejects the lists of the resources with these plural names.
    pub fn set_forbidden_resources(&self, plurals: &'static [&'static str]) {
        self.0.lock().unwrap().forbidden_resources = plurals;
    }

    /// Returns the HTTP method of each request since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap().requests)
    }

    async fn handle_request(self, request: Request<Body>) -> Result<Response<Body>, Infallible> {
        let (head, body) = request.into_parts();
        let body = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
        let result = self.0.lock().unwrap().compute_response(&head.method, &head.uri, body);
        let (code, body) = match result {
            Some(Ok(object)) => (200, object),
            Some(Err(code)) => (code, json!({"status": "Failure", "code": code, "reason": get_reason(code)})),
            None => std::future::pending().await,
        };
        Ok(Response::builder().status(code).body(body.to_string().into_bytes().into()).unwrap())
    }
}

impl State {
    fn compute_response(&mut self, method: &Method, uri: &Uri, body: Value) -> Option<Result<Value, u16>> {
        let (path, query) = (uri.path(), uri.query().unwrap_or_default());
        self.requests.push(method.to_string());
        if query.contains("watch=true") {
            return None;
        }
        if query.contains("limit=") {
            return Some(self.list_resource(path.rsplit('/').next().unwrap()));
        }
        match self.faults.pop_front().unwrap_or(Fault::None) {
            Fault::None => Some(self.apply_request(method, path, body)),
            Fault::Reject(code) => Some(Err(code)),
            Fault::Hang => None,
            Fault::DropResponse => {
                let _ = self.apply_request(method, path, body);
                None
            }
        }
    }

    fn list_resource(&self, plural: &str) -> Result<Value, u16> {
        let objects = self.objects.iter().filter(|(path, _)| path.rsplit('/').nth(1) == Some(plural));
        let items: Vec<_> = objects.map(|(_, object)| object).collect();
        let list = json!({"metadata": {"resourceVersion": self.resource_version.to_string()}, "items": items});
        if self.forbidden_resources.contains(&plural) { Err(403) } else { Ok(list) }
    }

    fn apply_request(&mut self, method: &Method, path: &str, mut body: Value) -> Result<Value, u16> {
        if method == Method::POST {
            let path = format!("{path}/{}", body["metadata"]["name"].as_str().unwrap());
            body["metadata"]["uid"] = json!(format!("uid-{}", self.resource_version));
            return if self.objects.contains_key(&path) { Err(409) } else { Ok(self.store_object(&path, body)) };
        }
        let object_path = path.trim_end_matches("/status");
        let mut object = self.objects.get(object_path).ok_or(404_u16)?.clone();
        let preconditions = ["uid", "resourceVersion"].map(|key| (&body["metadata"][key], &object["metadata"][key]));
        if preconditions.iter().any(|(expected, actual)| !expected.is_null() && expected != actual) {
            return Err(409);
        }
        match *method {
            Method::GET => return Ok(object),
            Method::PUT if object_path != path => object["status"] = body["status"].take(),
            Method::PUT => object = body,
            Method::PATCH => json_patch::merge(&mut object, &body),
            _ => unimplemented!("the mock API server does not support {method}"),
        }
        Ok(self.store_object(object_path, object))
    }

    fn store_object(&mut self, path: &str, mut object: Value) -> Value {
        self.resource_version += 1;
        object["metadata"]["resourceVersion"] = json!(self.resource_version.to_string());
        self.objects.insert(path.to_owned(), object.clone());
        object
    }
}

/// kube recognizes a missing object by the reason.
fn get_reason(code: u16) -> &'static str {
    if code == 404 { "NotFound" } else { "InjectedFault" }
}
