//! Reads the Kubernetes objects inside a spec, which the API server stores unchecked.
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{FieldError, ValidationReport, layers};
use spark_standalone_api::quantity;
use spark_standalone_api::value::{amount_text, exact_text};

/// Checks that `value`, found at `field`, is a `T`, and returns it in Kubernetes' canonical form.
/// `name` is the field's name in a pod. Unknown fields are dropped with a warning.
pub(super) fn parse_object<T: DeserializeOwned + Serialize>(
    field: &str,
    name: &str,
    mut value: Value,
    report: &mut ValidationReport,
) -> Result<Value, FieldError> {
    normalize_value(field, "", name, &mut value)?;
    let parsed: T = serde_path_to_error::deserialize(&value).map_err(|error| {
        let path = error.path().to_string();
        let dot = if path.starts_with('[') { "" } else { "." };
        FieldError::new(format!("{field}{dot}{path}").trim_end_matches('.'), error.inner())
    })?;
    let known = json!(parsed);
    warn_of_unknown_fields(field, &value, &known, report);
    Ok(known)
}

/// Converts numbers and booleans to strings where Kubernetes expects one, and validates quantities and merge keys.
fn normalize_value(field: &str, parent: &str, name: &str, value: &mut Value) -> Result<(), FieldError> {
    const TEXT_COLLECTIONS: &[&str] =
        &["labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "values", "args", "command"];
    if value.is_null() {
        return Ok(());
    }
    if matches!(parent, "requests" | "limits") || name == "sizeLimit" {
        let text = amount_text(value);
        quantity::parse_units(&text).map_err(|cause| FieldError::new(field, cause))?;
        *value = text.into();
    } else if TEXT_COLLECTIONS.contains(&parent) || name == "value" {
        *value = exact_text(value).map_err(|cause| FieldError::new(field, cause))?.into();
    } else if let Value::Object(fields) = value {
        fields.retain(|_, value| !value.is_null());
        for (key, value) in fields {
            normalize_value(&format!("{field}.{key}"), name, key, value)?;
        }
    } else if let Value::Array(items) = value {
        for (index, item) in items.iter_mut().enumerate() {
            let field = format!("{field}[{index}]");
            if let Some(key) = layers::get_merge_key(name).filter(|key| item[key].is_null()) {
                return Err(FieldError::new(format!("{field}.{key}"), "is required"));
            }
            normalize_value(&field, name, "", item)?;
        }
    }
    Ok(())
}

fn warn_of_unknown_fields(field: &str, original: &Value, known: &Value, report: &mut ValidationReport) {
    match original {
        Value::Object(fields) => {
            for (key, value) in fields {
                match known.get(key) {
                    Some(known) => warn_of_unknown_fields(&format!("{field}.{key}"), value, known, report),
                    None => report.add_warning(format!("{field}.{key} is ignored: Kubernetes has no such field")),
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                warn_of_unknown_fields(&format!("{field}[{index}]"), item, &known[index], report);
            }
        }
        _ => {}
    }
}
