//! Decides which placeholders to create and delete, without I/O.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use spark_standalone_scheduler::NodeName;

/// A placeholder is created or deleted only after a change in demand has lasted for this many samples.
const SAMPLE_COUNT: usize = 3;

#[derive(Clone, Debug)]
pub struct Placeholder {
    pub name: String,
    pub uid: String,
    pub spec_hash: String,
    pub node: Option<NodeName>,
    pub is_terminated: bool,
    pub is_deleting: bool,
}

#[derive(Debug, Default)]
pub struct Changes<'a> {
    /// The name and spec hash of each new pod.
    pub create: Vec<(String, String)>,
    pub delete: Vec<&'a Placeholder>,
}

/// The number of pending pods by spec hash in each recent sample, newest first.
#[derive(Default)]
pub struct DemandHistory(VecDeque<BTreeMap<String, usize>>);

impl DemandHistory {
    pub fn add_sample<'a>(&mut self, spec_hashes: impl Iterator<Item = &'a String>) {
        let mut counts = BTreeMap::new();
        spec_hashes.for_each(|spec_hash| *counts.entry(spec_hash.clone()).or_default() += 1);
        self.0.push_front(counts);
        self.0.truncate(SAMPLE_COUNT);
    }

    pub fn compute_changes<'a>(
        &self,
        existing: &'a [Placeholder],
        nodes_in_use: &BTreeSet<NodeName>,
        max_count: usize,
    ) -> Changes<'a> {
        let mut changes = Changes::default();
        let mut live: Vec<_> = existing.iter().filter(|placeholder| !placeholder.is_deleting).collect();
        // A bound placeholder keeps its new node from being scaled down, so pending ones are deleted first.
        live.sort_by_key(|placeholder| placeholder.node.is_none());
        let mut retained_counts = BTreeMap::<&str, usize>::new();
        for placeholder in live {
            // Its node has joined the pool, so it causes no scale-up, and not every job pod can preempt it.
            let is_on_used_node = placeholder.node.as_ref().is_some_and(|node| nodes_in_use.contains(node));
            let count = retained_counts.entry(&placeholder.spec_hash).or_default();
            let is_surplus =
                self.list_counts(&placeholder.spec_hash).max().is_some_and(|desired_count| *count >= desired_count);
            if placeholder.is_terminated || is_on_used_node || is_surplus {
                changes.delete.push(placeholder);
            } else {
                *count += 1;
            }
        }
        for spec_hash in self.0.front().into_iter().flat_map(BTreeMap::keys) {
            let desired_count = self.list_counts(spec_hash).min().unwrap_or(0);
            let missing_count =
                desired_count.saturating_sub(retained_counts.get(spec_hash.as_str()).copied().unwrap_or(0));
            let names = (0..).map(|number: u32| format!("spark-placeholder-{spec_hash}-{number}"));
            let unused_names = names.filter(|name| existing.iter().all(|placeholder| placeholder.name != *name));
            changes.create.extend(unused_names.take(missing_count).map(|name| (name, spec_hash.clone())));
        }
        // Replacements wait for the next sample, when the job pods on the node are bound and can be labelled.
        let remaining_count = max_count.saturating_sub(retained_counts.values().sum());
        changes.create.truncate(if changes.delete.is_empty() { remaining_count } else { 0 });
        changes
    }

    /// Empty until there are `SAMPLE_COUNT` samples, because drivers need time to reconnect to a new leader.
    fn list_counts(&self, spec_hash: &str) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .filter(|_| self.0.len() == SAMPLE_COUNT)
            .map(move |counts| counts.get(spec_hash).copied().unwrap_or(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter of a sample is the spec hash of one pending pod.
    fn build_history(samples: &[&str]) -> DemandHistory {
        let mut history = DemandHistory::default();
        for sample in samples {
            history.add_sample(sample.chars().map(String::from).collect::<Vec<_>>().iter());
        }
        history
    }

    fn build_placeholder(name: &str, node: Option<&str>) -> Placeholder {
        let (spec_hash, name) = (name[..1].to_owned(), format!("spark-placeholder-{name}"));
        Placeholder {
            name,
            uid: String::new(),
            spec_hash,
            node: node.map(Into::into),
            is_terminated: false,
            is_deleting: false,
        }
    }

    fn format_changes(samples: &[&str], existing: &[Placeholder]) -> String {
        let changes = build_history(samples).compute_changes(existing, &["busy".into()].into(), 3);
        let created = changes.create.iter().map(|(name, _)| format!("+{name}"));
        let deleted = changes.delete.iter().map(|placeholder| format!("-{}", placeholder.name));
        created.chain(deleted).collect::<Vec<_>>().join(" ").replace("spark-placeholder-", "")
    }

    #[test]
    fn only_sustained_demand_causes_writes() {
        let one_pending = [build_placeholder("a-0", None)];
        assert_eq!(format_changes(&["", "a", "a"], &[]), "");
        assert_eq!(format_changes(&["a", "aab", "aab"], &[]), "+a-0");
        assert_eq!(format_changes(&["aa", "aa", "aa"], &one_pending), "+a-1");
        assert_eq!(format_changes(&["a", "", ""], &one_pending), "");
        assert_eq!(format_changes(&["a", "", "", ""], &one_pending), "-a-0");
    }

    #[test]
    fn a_new_leader_deletes_nothing_until_it_has_enough_samples() {
        assert_eq!(format_changes(&["b", "b"], &[build_placeholder("a-0", None)]), "");
    }

    #[test]
    fn placeholders_that_await_deletion_count_towards_the_maximum() {
        let existing = [build_placeholder("a-0", None), build_placeholder("a-1", None)];
        assert_eq!(format_changes(&["aabb", "bb", "bb"], &existing), "+b-0");
    }

    #[test]
    fn a_placeholder_is_retained_on_a_new_node_and_deleted_from_a_node_in_use() {
        assert_eq!(
            format_changes(&["a"; 3], &[build_placeholder("a-0", None), build_placeholder("a-1", Some("new"))]),
            "-a-0"
        );
        assert_eq!(format_changes(&["a"; 3], &[build_placeholder("a-0", Some("busy"))]), "-a-0");
        assert_eq!(
            format_changes(&["a"; 3], &[Placeholder { is_deleting: true, ..build_placeholder("a-0", Some("busy")) }]),
            "+a-1"
        );
        assert_eq!(
            format_changes(&["a"; 3], &[Placeholder { is_terminated: true, ..build_placeholder("a-0", None) }]),
            "-a-0"
        );
    }
}
