//! A digest of an object's status. The full status would be a large part of a job's memory.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// Equal only for equal statuses.
#[derive(Clone, Debug, PartialEq)]
pub struct StatusDigest {
    hash: [u8; 32],
    /// The type, status and transition time of each condition, as JSON.
    conditions: Box<str>,
}

impl StatusDigest {
    pub fn new(status: &Value) -> Self {
        let conditions = status["conditions"].as_array().into_iter().flatten();
        let conditions: Value =
            conditions.map(|it| json!([it["type"], it["status"], it["lastTransitionTime"]])).collect();
        Self { hash: Sha256::digest(status.to_string()).into(), conditions: conditions.to_string().as_str().into() }
    }

    /// Returns the conditions with empty reasons and messages.
    pub fn decode_conditions(&self) -> Vec<Condition> {
        let build_condition = |(type_, status, last_transition_time)| {
            let (reason, message, observed_generation) = Default::default();
            Condition { type_, status, last_transition_time, reason, message, observed_generation }
        };
        serde_json::from_str::<Vec<_>>(&self.conditions).unwrap_or_default().into_iter().map(build_condition).collect()
    }
}

#[test]
fn the_digest_depends_on_every_value_but_not_on_the_field_order() {
    let compute_digest = |text: &str| StatusDigest::new(&text.parse().unwrap());
    assert_eq!(
        compute_digest(r#"{"a": 1, "b": {"c": 2, "d": 3}}"#),
        compute_digest(r#"{"b": {"d": 3, "c": 2}, "a": 1}"#)
    );
    let digest_with_message = |message: &str| {
        let transition_time = r#""lastTransitionTime": "2027-01-01T00:00:40Z""#;
        compute_digest(&format!(
            r#"{{"conditions": [{{"type": "Ready", "status": "True", {transition_time}, "message": "{message}"}}]}}"#
        ))
    };
    assert_ne!(digest_with_message("one"), digest_with_message("two"));
    assert_eq!(digest_with_message("one").decode_conditions()[0].last_transition_time.0.as_second() % 60, 40);
}
