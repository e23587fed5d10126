//! Versioning and decoding errors. The operator crate's `stored_format` test reads objects of the first release.

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};
use spark_standalone_api::names;
use spark_standalone_api::stored::secret::{JobSecretData, RUN_KEY};
use spark_standalone_api::stored::{Checkpoint, DecodeError, Diagnosis, ExecutorMetadata, PodMetadata, Reason};

/// Has every field of format 1.
const CHECKPOINT: &str = include_str!("data/checkpoint-v1.json");

fn decode_edited(edit: impl FnOnce(&mut Value)) -> Result<Option<Checkpoint>, DecodeError> {
    let mut checkpoint: Value = CHECKPOINT.parse().unwrap();
    edit(&mut checkpoint);
    Checkpoint::decode(&checkpoint.to_string())
}

fn remove_field(object: &mut Value, name: &str) {
    object.as_object_mut().unwrap().remove(name).unwrap();
}

#[test]
fn every_checkpoint_field_keeps_its_serialized_name() {
    assert_eq!(json!(Checkpoint::decode(CHECKPOINT).unwrap()), CHECKPOINT.parse::<Value>().unwrap());
}

#[test]
fn absent_version_and_unknown_fields_are_accepted() {
    let decoded = decode_edited(|checkpoint| {
        remove_field(checkpoint, "version");
        checkpoint["queue"] = "analytics".into();
    });
    assert_eq!(decoded.unwrap(), Checkpoint::decode(CHECKPOINT).unwrap());
}

#[test]
fn missing_required_field_is_an_error() {
    let counters = ["serial", "pastAttempts", "earlierAttempts", "failures", "streak", "executorIds"];
    for name in ["writer", "ticket", "launch", "notBefore"].into_iter().chain(counters) {
        let error = decode_edited(|checkpoint| remove_field(checkpoint, name)).unwrap_err();
        assert!(error.to_string().starts_with(&format!("status.record is invalid: missing field `{name}`")), "{error}");
    }
}

#[test]
fn later_version_is_reported_even_if_another_field_fails_first() {
    let expected = Err(DecodeError::UnsupportedVersion { name: "status.record".into(), version: 2 });
    assert_eq!(decode_edited(|checkpoint| checkpoint["version"] = 2.into()), expected);
    assert_eq!(Checkpoint::decode(r#"{"serial": "two", "version": 2}"#), expected);
}

#[test]
fn stored_names_of_reasons_and_diagnoses_still_decode() {
    let names: Value = include_str!("data/names-v1.json").parse().unwrap();
    for name in names["reasons"].as_array().unwrap() {
        assert_eq!(serde_json::from_value::<Reason>(name.clone()).unwrap().as_str(), name);
    }
    let diagnoses: Vec<Diagnosis> = serde_json::from_value(names["diagnoses"].clone()).unwrap();
    assert_eq!(json!(diagnoses), names["diagnoses"]);
    assert_eq!(serde_json::from_value::<Diagnosis>("FromLaterRelease".into()).unwrap(), Diagnosis::Unclassified);
}

#[test]
fn secret_error_names_the_key_and_does_not_quote_its_value() {
    let decode_error = |entries: &[(&str, &str)]| {
        let data = entries.iter().map(|(key, value)| (key.to_string(), ByteString(value.as_bytes().into())));
        let secret = Secret { data: Some(data.collect()), ..Secret::default() };
        JobSecretData::<Value>::decode(&secret).err().unwrap().to_string()
    };
    assert_eq!(decode_error(&[]), "key run.json is missing");
    assert_eq!(
        decode_error(&[(RUN_KEY, r#"{"plan": "Hunter2"}"#)]),
        "key run.json is invalid: JSON error at column 18"
    );
    assert!(decode_error(&[(RUN_KEY, r#"{"version": 2}"#)]).starts_with("key run.json has format version 2"));
}

#[test]
fn pod_metadata_round_trips_and_checks_its_version() {
    let driver = PodMetadata { job_uid: "uid", driver_pod_sequence: 3, node: "a", cores: 2, executor: None };
    let executors = [None, Some("app-1")].map(|application_id| PodMetadata {
        executor: Some(ExecutorMetadata { id: 7, profile_id: 1, application_id }),
        ..driver
    });
    for pod in executors.into_iter().chain([driver]) {
        let mut metadata = ObjectMeta::default();
        assert_eq!(PodMetadata::decode(&metadata), Ok(None));
        pod.write_to(&mut metadata, "job");
        assert_eq!(PodMetadata::decode(&metadata), Ok(Some(pod)));
        metadata.annotations.as_mut().unwrap().remove(names::FORMAT_VERSION_ANNOTATION).unwrap();
        assert_eq!(PodMetadata::decode(&metadata), Ok(Some(pod)));
        metadata.annotations.as_mut().unwrap().insert(names::CORES_ANNOTATION.into(), "two".into());
        assert!(matches!(PodMetadata::decode(&metadata), Err(DecodeError::Invalid { .. })));
        metadata.annotations.as_mut().unwrap().insert(names::FORMAT_VERSION_ANNOTATION.into(), "2".into());
        assert!(PodMetadata::decode(&metadata).unwrap_err().is_unsupported_version());
    }
}
