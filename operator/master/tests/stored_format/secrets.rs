//! The job's Secret and a submission's Secret. Pods that today's code creates for an old run start from them.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use spark_standalone::stored::{DriverEndpoint, ResolvedSpec, executor_size};
use spark_standalone_job_config::Defaults;
use spark_standalone_job_config::pods::{self, Executor, PodContext};
use spark_standalone_job_config::submission::{self, DriverRequest};

use crate::{Snapshot, assert_contains_fields, decode_object, load_snapshot, load_snapshots, read_golden_file};

fn find_job_secret(snapshot: &Snapshot) -> Option<&Secret> {
    let job = decode_object(&snapshot.job);
    snapshot.secrets.iter().find(|secret| secret.metadata.name == Some(format!("{}-{:.8}", job.name, job.uid)))
}

fn find_entry<'a>(secret: &'a Secret, key: &str) -> Option<&'a [u8]> {
    Some(&secret.data.as_ref()?.get(key)?.0)
}

fn decode_entry<T: DeserializeOwned>(secret: &Secret, key: &str) -> T {
    serde_json::from_slice(find_entry(secret, key).expect(key)).unwrap_or_else(|error| panic!("{key}: {error}"))
}

#[test]
fn every_run_decodes_and_matches_its_record() {
    let mut secret_count = 0;
    for (state, snapshot) in load_snapshots() {
        let Some(secret) = find_job_secret(&snapshot) else { continue };
        let (record, run) = (snapshot.decode_record(), decode_entry::<ResolvedSpec>(secret, "run.json"));
        assert_eq!(
            (&run.hash, decode_entry::<u32>(secret, "serial")),
            (&record.spec_hash, record.driver_pod_sequence),
            "{state}"
        );
        assert_contains_fields(&json!(run), &decode_entry(secret, "run.json"), state);
        let auth_secret = find_entry(secret, &format!("auth-{}", record.driver_pod_sequence)).expect(state);
        assert_eq!(auth_secret.is_empty(), state.starts_with("client-"), "{state}");
        secret_count += 1;
    }
    assert_eq!(secret_count, 11);
}

#[test]
fn a_plan_keeps_its_values() {
    let decode_plan =
        |state| decode_entry::<ResolvedSpec>(find_job_secret(&load_snapshot(state)).unwrap(), "run.json").plan;
    let supervised = decode_plan("running");
    assert_eq!(supervised.submit_arguments, ["local:///jobs/steps.py", "wait=start", "context", "wait=end"]);
    assert_eq!((supervised.restart.on_failure_retries, supervised.counts.instances), (None, Some(1)));
    assert_eq!((supervised.driver_size().heap_mb, supervised.driver_size().memory_mb), (512, 896));
    let retried = decode_plan("backing-off");
    assert_eq!(retried.master.as_deref(), Some("local[1]"));
    assert_eq!((retried.restart.on_failure_retries, retried.restart.interval_seconds), (Some(2), Some(3600)));
}

#[test]
fn a_contact_gives_the_drivers_address_and_dialect() {
    for (state, has_route) in [("running", false), ("client-running", true)] {
        let snapshot = load_snapshot(state);
        let secret = find_job_secret(&snapshot).unwrap();
        let contact: DriverEndpoint = decode_entry(secret, "contact.json");
        assert_eq!(contact.address.to_string(), snapshot.decode_record().application.unwrap().address, "{state}");
        assert_eq!((contact.dialect.family(), contact.route.is_some()), ("Spark 4, Scala 2.13", has_route), "{state}");
        assert_contains_fields(&json!(contact), &decode_entry(secret, "contact.json"), state);
    }
}

/// The keys of the Secret `secret_name` without which the kubelet does not start the pod that `value` is part of.
fn list_required_keys<'a>(value: &'a Value, secret_name: &str) -> Vec<&'a str> {
    match value {
        Value::Object(_) if value["name"] == secret_name || value["secretName"] == secret_name => {
            let references = value["items"].as_array().into_iter().flatten().chain([value]);
            references.filter(|_| value["optional"] != true).filter_map(|item| item["key"].as_str()).collect()
        }
        Value::Object(fields) => fields.values().flat_map(|field| list_required_keys(field, secret_name)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| list_required_keys(item, secret_name)).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn a_new_executor_of_an_old_run_needs_only_stored_keys() {
    for state in ["running", "client-running"] {
        let snapshot = load_snapshot(state);
        let (record, secret) = (snapshot.decode_record(), find_job_secret(&snapshot).unwrap());
        let secret_name = secret.metadata.name.clone().unwrap();
        let context = PodContext {
            secret_name: secret_name.clone(),
            driver_pod_sequence: record.driver_pod_sequence,
            ..Default::default()
        };
        let size = executor_size(record.profile(0).unwrap());
        let executor = Executor { id: 9, app_id: Some("app".into()), profile: 0, cores: 1, size };
        let pod = json!(pods::build_executor_pod(
            &decode_entry::<ResolvedSpec>(secret, "run.json").plan,
            &context,
            &executor
        ));
        let required_keys = list_required_keys(&pod, &secret_name);
        assert!(!required_keys.is_empty(), "{state}");
        for key in required_keys {
            assert!(find_entry(secret, key).is_some(), "{state}: the Secret has no key {key}");
        }
    }
}

/// A pod gets either version's files, so their encoding must be the same.
#[test]
fn executor_entries_are_encoded_as_before() {
    let snapshot = load_snapshot("running");
    let (serial, secret) = (snapshot.decode_record().driver_pod_sequence, find_job_secret(&snapshot).unwrap());
    let decode_list = |name: &str| -> Vec<String> {
        let bytes = find_entry(secret, &format!("executor-{name}-{serial}")).expect(name);
        str::from_utf8(bytes).unwrap().split_terminator('\0').map(str::to_owned).collect()
    };
    let (mut arguments, environment) = (decode_list("arguments"), decode_list("environment"));
    let variables = environment.iter().map(|item| item.split_once('=').unwrap());
    let command = spark_rpc::Command {
        main_class: arguments.remove(0),
        arguments,
        environment: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        class_path_entries: decode_list("class-path"),
        library_path_entries: decode_list("library-path"),
        java_opts: decode_list("options"),
    };
    assert_eq!(command.main_class, "org.apache.spark.executor.CoarseGrainedExecutorBackend");
    let entries = pods::build_executor_secret_data(serial, &command);
    for (key, bytes) in entries.unwrap() {
        assert_eq!(find_entry(secret, &key), Some(&bytes[..]), "{key}");
    }
}

/// The Secret is immutable, and the launcher's tests run it on the current encoding.
#[test]
fn a_submissions_secret_is_encoded_and_mounted_as_before() {
    let body: Value = read_golden_file("submission-request.json").parse().unwrap();
    let decode_map = |field| serde_json::from_value::<BTreeMap<String, String>>(Value::clone(&body[field])).unwrap();
    let request = DriverRequest {
        spark_version: "4.3.0".into(),
        main_file: body["appResource"].as_str().unwrap().into(),
        main_class: body["mainClass"].as_str().unwrap().into(),
        arguments: serde_json::from_value(body["appArgs"].clone()).unwrap(),
        properties: decode_map("sparkProperties"),
        environment: decode_map("environmentVariables"),
    };
    let snapshot = load_snapshot("submitted");
    let job = decode_object(&snapshot.job);
    let defaults = Defaults { image: Some("spark:4.3.0".into()), ..Defaults::default() };
    let submission =
        submission::build_cluster_submission(&request, job.name.rsplit('-').next().unwrap(), &defaults).unwrap();

    let (actual, stored) = (submission.secret.unwrap(), &snapshot.secrets[0]);
    assert_eq!((&actual.metadata.name, &actual.data), (&stored.metadata.name, &stored.data));
    assert_eq!(find_entry(stored, "environment"), Some(&b"DB_PASSWORD=example-variable\0"[..]));
    assert_eq!(submission.application.spec.job.driver.secrets, job.decode_spec().unwrap().0.driver.secrets);
}
