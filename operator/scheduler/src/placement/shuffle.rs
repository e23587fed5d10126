//! The random round-robin order in which one pass tries nodes for drivers under `spreadOutDrivers`.

use crate::pool::NodeIndex;

#[derive(Clone, Debug)]
pub(crate) struct ShuffledNodes {
    indices: Vec<NodeIndex>,
    /// How many indices this pass has yielded. The Fisher-Yates shuffle is lazy, so a short pass costs no O(nodes).
    yielded_count: usize,
    random: fastrand::Rng,
}

impl ShuffledNodes {
    pub fn new(seed: u64) -> Self {
        Self { indices: Vec::new(), yielded_count: 0, random: fastrand::Rng::with_seed(seed) }
    }

    /// Starts a new shuffle of `0..index_limit`. `index_limit` must not decrease between calls.
    pub fn start_pass(&mut self, index_limit: usize) {
        self.indices.extend(self.indices.len()..index_limit);
        self.yielded_count = 0;
    }

    /// Yields each index once, starting after the last index that this pass has yielded.
    pub fn iterate_once(&mut self) -> impl Iterator<Item = NodeIndex> {
        let count = self.indices.len();
        (0..count).map(move |_| {
            let offset = self.yielded_count;
            self.yielded_count += 1;
            if offset < count {
                self.indices.swap(offset, self.random.usize(offset..count));
            }
            self.indices[if offset < count { offset } else { offset % count }]
        })
    }
}
