//! A status message and its hint.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use spark_standalone_api::status::MessageParts;
use spark_standalone_api::stored::Termination;

use crate::hint::select_termination_hint;

/// Kubernetes rejects an Event with a longer note.
const MAX_MESSAGE_BYTES: usize = 1024;

/// `Display` writes the prefix and the text, without the hint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub prefix: Option<MessagePrefix>,
    pub text: String,
    /// What the user can do. Commands are enclosed in backticks.
    pub hint: Option<Cow<'static, str>>,
}

/// What is pending. The text of the message then says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MessagePrefix {
    Queued,
    WaitingForExecutors,
}

impl MessagePrefix {
    const ALL: [Self; 2] = [Self::Queued, Self::WaitingForExecutors];

    /// The value of `status.messageParts.prefix`.
    fn stored_name(self) -> &'static str {
        match self {
            Self::Queued => "Queued",
            Self::WaitingForExecutors => "WaitingForExecutors",
        }
    }
}

impl Message {
    /// `is_final` is false if another attempt follows.
    pub fn from_termination(termination: &Termination, is_final: bool) -> Self {
        let hint = select_termination_hint(termination, is_final).map(Cow::Borrowed);
        Self { prefix: None, text: termination.message.clone(), hint }
    }

    /// The value of `status.message` or of an Event's note. A long text is truncated, and the hint never is.
    pub fn format_with_hint(&self) -> String {
        let suffix = self.hint.as_ref().map(|hint| format!(". Next: {hint}")).unwrap_or_default();
        let mut text = self.to_string();
        text.truncate(text.floor_char_boundary(MAX_MESSAGE_BYTES.saturating_sub(suffix.len())));
        if self.hint.is_some() {
            text.truncate(text.trim_end_matches('.').len());
        }
        text + &suffix
    }

    /// `None` if `status.message` consists of the text alone.
    pub(crate) fn to_parts(&self) -> Option<MessageParts> {
        (self.prefix.is_some() || self.hint.is_some()).then(|| MessageParts {
            prefix: self.prefix.map(|prefix| prefix.stored_name().to_owned()),
            text: self.text[..self.text.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned(),
            hint: self.hint.as_deref().map(str::to_owned),
        })
    }

    /// Ignores a prefix from a later release.
    pub(crate) fn from_parts(MessageParts { prefix, text, hint }: MessageParts) -> Self {
        let prefix = MessagePrefix::ALL.into_iter().find(|known| prefix.as_deref() == Some(known.stored_name()));
        Self { prefix, text, hint: hint.map(Cow::Owned) }
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { prefix: None, text, hint: None }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.prefix {
            Some(MessagePrefix::Queued) => "queued: ",
            Some(MessagePrefix::WaitingForExecutors) => "waiting for executors: ",
            None => "",
        };
        write!(f, "{prefix}{}", self.text)
    }
}
