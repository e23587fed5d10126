use serde_json::{Value, json};

use crate::command::{get, kubectl, kubectl_command, list, must, run, try_kubectl};
use crate::{Fields, wait};

/// A pod as it was when read. Equal pods are the same pod, not just namesakes.
#[derive(Clone)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub node: String,
    pub object: Value,
}

impl PartialEq for Pod {
    fn eq(&self, other: &Self) -> bool {
        self.object.at("metadata.uid") == other.object.at("metadata.uid")
    }
}

impl std::fmt::Debug for Pod {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} ({}) on {}", self.name, self.object.text("metadata.uid"), self.node)
    }
}

impl Pod {
    fn new(object: Value) -> Self {
        let text = |path| object.text(path).to_owned();
        Self { namespace: text("metadata.namespace"), name: text("metadata.name"), node: text("spec.nodeName"), object }
    }

    pub fn find(namespace: &str, name: &str) -> Option<Self> {
        Some(get(&["-n", namespace, "pod", name])).filter(|object| !object.is_null()).map(Self::new)
    }

    pub fn list(namespace: &str, selector: &str) -> Vec<Self> {
        list(&["-n", namespace, "pods", "-l", selector]).into_iter().map(Self::new).collect()
    }

    /// The same pod as it is now, unless it has gone.
    pub fn refresh(&self) -> Option<Self> {
        Self::find(&self.namespace, &self.name).filter(|now| now == self)
    }

    pub fn phase(&self) -> &str {
        self.object.text("status.phase")
    }

    pub fn is_terminating(&self) -> bool {
        !self.object.at("metadata.deletionTimestamp").is_null()
    }

    pub fn is_running(&self) -> bool {
        self.phase() == "Running" && !self.is_terminating()
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase(), "Succeeded" | "Failed")
    }

    pub fn is_ready(&self) -> bool {
        self.is_running() && self.object.has_condition("status.conditions", "Ready")
    }

    pub fn restarts(&self) -> i64 {
        self.object.items("status.containerStatuses").iter().map(|status| status.number("restartCount")).sum()
    }

    pub fn executor_id(&self) -> u32 {
        self.object.text("metadata.labels.spark-exec-id").parse().expect("a numeric spark-exec-id label")
    }

    /// Empty until the container has started.
    pub fn log(&self) -> String {
        try_kubectl(&["-n", &self.namespace, "logs", &self.name]).unwrap_or_default()
    }

    /// The rest of each line of the log that starts with this word.
    pub fn printed(&self, word: &str) -> Vec<String> {
        let log = self.log();
        let lines = log.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        lines.filter(|(first, _)| *first == word).map(|(_, rest)| rest.to_owned()).collect()
    }

    /// Lets `steps.py` go on from a gate.
    pub fn open(&self, gate: &str) {
        self.exit_at(gate, 0);
    }

    /// Makes `steps.py` exit from a gate with this code.
    pub fn exit_at(&self, gate: &str, code: u8) {
        let written = self.write_gate(gate, code);
        // The container may end before `exec` has reported back, which then fails although the gate did open.
        if let Err(error) = written {
            let ended = || self.refresh().is_none_or(|now| now.has_ended()).then_some(());
            wait::within(std::time::Duration::from_secs(10), &format!("the end of {self:?} after {error}"), ended);
        }
    }

    pub(crate) fn write_gate(&self, gate: &str, code: u8) -> Result<String, String> {
        let script = r#"echo "$2" >/gates/.new && mv /gates/.new "/gates/$1""#;
        self.exec(&["sh", "-c", script, "sh", gate, &code.to_string()])
    }

    /// Whether this executor has started a task of `held_shuffle`.
    pub(crate) fn is_busy(&self) -> bool {
        self.exec(&["test", "-e", "/gates/busy"]).is_ok()
    }

    /// Whether it is an executor's pod that has started ahead of its application.
    pub fn stands_by(&self) -> bool {
        self.object.at("metadata.annotations")["sparkstandalone.io/app-id"].is_null()
    }

    /// Whether a JVM in it has mapped the archive that its launcher downloaded.
    pub fn uses_archive(&self) -> bool {
        let maps = must(self.exec(&["bash", "-c", "cat /proc/[0-9]*/maps 2>/dev/null; true"]));
        maps.contains("/archive (deleted)")
    }

    pub fn exec(&self, command: &[&str]) -> Result<String, String> {
        try_kubectl(&[&["-n", &self.namespace, "exec", &self.name, "--"], command].concat())
    }

    /// Asks for the pod's deletion, without waiting for it.
    pub fn delete(&self) {
        kubectl(&["-n", &self.namespace, "delete", "pod", &self.name, "--wait=false", "--ignore-not-found"]);
    }

    /// What `kubectl drain` does to each pod.
    pub fn evict(&self) {
        let path = format!("/api/v1/namespaces/{}/pods/{}/eviction", self.namespace, self.name);
        let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": self.name}});
        must(run(&mut kubectl_command(&["create", "--raw", &path, "-f", "-"]), &eviction.to_string()));
    }

    #[track_caller]
    pub fn wait_stopped(&self) {
        wait::until(&format!("{self:?} to end or go"), || self.refresh().is_none_or(|now| now.has_ended()));
    }

    #[track_caller]
    pub fn assert_undisturbed(&self) {
        let now = self.refresh().unwrap_or_else(|| panic!("{self:?} has gone"));
        assert!(now.is_running() && now.restarts() == self.restarts(), "{self:?} was disturbed: {}", now.object);
    }
}
