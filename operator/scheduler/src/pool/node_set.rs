//! A set of nodes, stored as one bit per node.

use fixedbitset::FixedBitSet;

/// A node's index in the pool. The index of a removed node is reused.
pub(crate) type NodeIndex = usize;

/// Caches the number of members, which a pass reads for every group of requests and `FixedBitSet` counts in O(nodes).
#[derive(Debug, Default)]
pub(crate) struct NodeSet {
    bits: FixedBitSet,
    len: usize,
}

impl NodeSet {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn contains(&self, index: NodeIndex) -> bool {
        self.bits.contains(index)
    }

    pub fn set(&mut self, index: NodeIndex, is_member: bool) {
        if self.contains(index) != is_member {
            self.bits.grow(index + 1);
            self.bits.toggle(index);
            self.len = if is_member { self.len + 1 } else { self.len - 1 };
        }
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = NodeIndex> {
        self.bits.ones().take(self.len)
    }
}
