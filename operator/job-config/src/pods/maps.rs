//! Insertion into the optional maps of Kubernetes objects.
use std::collections::BTreeMap;

pub(super) fn insert_entries<'a, V>(
    map: &mut Option<BTreeMap<String, V>>,
    entries: impl IntoIterator<Item = (&'a str, V)>,
) {
    map.get_or_insert_default().extend(entries.into_iter().map(|(key, value)| (key.to_owned(), value)));
}

/// Inserts the entries whose keys are not in `map`.
pub(super) fn insert_defaults<'a>(
    map: &mut Option<BTreeMap<String, String>>,
    entries: impl IntoIterator<Item = (&'a str, String)>,
) {
    for (key, value) in entries {
        map.get_or_insert_default().entry(key.to_owned()).or_insert(value);
    }
}
