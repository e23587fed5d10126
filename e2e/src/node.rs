use serde_json::{Value, json};

use crate::command::{get, kubectl};
use crate::{Fields, Undo, operator};

/// A node that has a Worker.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub name: String,
}

impl Node {
    /// In order of name.
    pub fn all() -> Vec<Node> {
        let mut nodes: Vec<_> = operator::workers().into_iter().map(|worker| Node { name: worker.node }).collect();
        nodes.sort_by(|left, right| left.name.cmp(&right.name));
        assert!(nodes.len() >= 2, "the tests need Workers on two nodes; found {nodes:?}");
        nodes
    }

    pub fn two() -> (Node, Node) {
        let nodes = Node::all();
        (nodes[0].clone(), nodes[1].clone())
    }

    /// A `nodeSelector` for this node alone.
    pub fn selector(&self) -> Value {
        let label = "kubernetes.io/hostname";
        json!({label: self.object().at("metadata.labels")[label]})
    }

    /// Ready, and rid of the taints that Kubernetes puts on a node that was not.
    pub(crate) fn is_healthy(&self) -> bool {
        let node = self.object();
        node.has_condition("status.conditions", "Ready")
            && !node.items("spec.taints").iter().any(|taint| taint.text("key").starts_with("node.kubernetes.io/"))
    }

    pub fn cordon(&self) -> Undo {
        kubectl(&["cordon", &self.name]);
        let name = self.name.clone();
        Undo::new(move || drop(kubectl(&["uncordon", &name])))
    }

    /// `taint` has the form `KEY=VALUE:EFFECT`.
    pub fn add_taint(&self, taint: &str) -> Undo {
        kubectl(&["taint", "node", &self.name, taint]);
        let (name, removal) = (self.name.clone(), format!("{taint}-"));
        Undo::new(move || drop(kubectl(&["taint", "node", &name, &removal])))
    }

    /// Steers new pods to this node without tying them to it.
    pub fn cordon_others(&self) -> Vec<Undo> {
        Node::all().iter().filter(|node| *node != self).map(Node::cordon).collect()
    }

    fn object(&self) -> Value {
        get(&["node", &self.name])
    }
}
