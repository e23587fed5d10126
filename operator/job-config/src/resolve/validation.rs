//! The errors and warnings of one spec. Validation continues after an error, so that all are reported at once.
use std::collections::BTreeSet;
use std::fmt::{self, Display};

use crate::redaction::redact_text;

/// A status message holds 1000 bytes, and other text precedes this one.
const MAX_MESSAGE_BYTES: usize = 780;
const MAX_WARNING_COUNT: usize = 50;

/// One setting that prevents a job from running.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {cause}")]
pub struct FieldError {
    pub field: String,
    pub cause: String,
}

impl FieldError {
    pub(super) fn new(field: impl Display, cause: impl Display) -> Self {
        Self { field: field.to_string(), cause: redact_text(&cause.to_string()) }
    }
}

/// Every invalid setting of a spec. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct InvalidSpec(pub Vec<FieldError>);

/// One line for a status. If it would exceed `MAX_MESSAGE_BYTES`, the last errors are reduced to their fields.
impl Display for InvalidSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let errors = &self.0;
        if let [error] = &errors[..] {
            return error.fmt(formatter);
        }
        let mut entries: Vec<String> = errors.iter().map(|error| error.field.clone()).collect();
        let mut length: usize = entries.iter().map(|field| field.len() + " (10) ;".len()).sum();
        for (entry, error) in entries.iter_mut().zip(errors) {
            length += error.cause.len() + ": ".len();
            if length + "10 invalid settings:".len() > MAX_MESSAGE_BYTES {
                break;
            }
            *entry = error.to_string();
        }
        let numbered: Vec<String> =
            entries.iter().zip(1..).map(|(entry, number)| format!("({number}) {entry}")).collect();
        let message = format!("{} invalid settings: {}", errors.len(), numbered.join("; "));
        formatter.write_str(&message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)])
    }
}

#[derive(Default)]
pub(super) struct ValidationReport {
    errors: Vec<FieldError>,
    warnings: BTreeSet<String>,
}

impl ValidationReport {
    pub fn add_warning(&mut self, warning: String) {
        self.warnings.insert(warning);
    }

    pub fn add_error(&mut self, error: FieldError) {
        self.errors.push(error);
    }

    /// Returns the value, or records the error and returns the default, with which validation continues.
    pub fn unwrap_or_record<T: Default>(&mut self, result: Result<T, FieldError>) -> T {
        result.map_err(|error| self.add_error(error)).unwrap_or_default()
    }

    /// A check that spans several fields is skipped if reading them raised this count.
    pub fn count_errors(&self) -> usize {
        self.errors.len()
    }

    /// Returns the sorted warnings if there is no error.
    pub fn into_warnings(self) -> Result<Vec<String>, InvalidSpec> {
        let Self { mut errors, warnings } = self;
        // Fields that both roles share are read twice.
        let mut reported = BTreeSet::new();
        errors.retain(|error| reported.insert(error.to_string()));
        if !errors.is_empty() {
            return Err(InvalidSpec(errors));
        }
        let omitted_count = warnings.len().saturating_sub(MAX_WARNING_COUNT);
        let summary = (omitted_count > 0).then(|| format!("{omitted_count} more warnings are omitted"));
        Ok(warnings.into_iter().take(MAX_WARNING_COUNT).chain(summary).collect())
    }
}
