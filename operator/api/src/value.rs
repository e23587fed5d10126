//! Field types that accept a value in any of its usual YAML forms.
//!
//! Each deserializes from any JSON, so that a bad value fails its own job, by field name, and never a whole list.
use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

macro_rules! define_lenient_type {
    ($(#[$doc:meta])* $name:ident, $schema:tt) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Value);

        impl<T: Into<Value>> From<T> for $name {
            fn from(value: T) -> Self {
                Self(value.into())
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

define_lenient_type!(
    /// Text, or something that YAML read as a number or a boolean.
    Scalar,
    { "x-kubernetes-preserve-unknown-fields": true }
);

define_lenient_type!(
    /// A Kubernetes object. Its schema is left out to keep the CRDs small.
    Object,
    { "type": "object", "x-kubernetes-preserve-unknown-fields": true }
);

define_lenient_type!(
    /// An amount of memory; see [`crate::size`].
    Size,
    {
        "x-kubernetes-int-or-string": true,
        "x-kubernetes-validations": [{
            "rule": "type(self) == int ? self >= 0 : self.matches('^[0-9]+([.][0-9]+)? ?([kKmMgGtT][iI]?)?[bB]?$')",
            "message": "must be a size such as 512m, 2g, 1.5g or 2Gi",
        }],
    }
);

define_lenient_type!(
    /// A whole number of Spark cores.
    Cores,
    {
        "x-kubernetes-int-or-string": true,
        "x-kubernetes-validations": [{
            "rule": "type(self) == int ? self >= 1 : self.matches('^[1-9][0-9]*$')",
            "message": "must be a whole number, at least 1; for a fraction of a CPU set coreRequest",
        }],
    }
);

/// The text that was written. A fraction is rejected, because YAML has already turned `3.10` into 3.1.
pub fn exact_text(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        Value::Number(_) => Err("put this number in quotes: YAML may have changed its digits".into()),
        _ => Err("must be text, a whole number or a boolean".into()),
    }
}

/// The text of an amount, where only the value matters and so a fraction is fine.
pub fn amount_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
