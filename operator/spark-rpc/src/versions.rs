//! The families of Spark builds. A JVM rejects a class whose serialVersionUID (SUID) differs from its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize, de::Error as _};

use crate::java::Value;

pub(crate) const CHECK_EXISTENCE: &str = "org.apache.spark.rpc.netty.RpcEndpointVerifier$CheckExistence";

/// Classes whose SUID is the same in every known build. A family's own entry takes precedence.
pub(crate) const STABLE: [(&str, i64); 12] = [
    ("org.apache.spark.rpc.netty.NettyRpcEndpointRef", -6548222484686823432),
    ("scala.Option", -114498752079829388),
    ("scala.Some", 1234815782226070388),
    ("scala.None$", 5066590221178148012),
    ("scala.Enumeration$Value", 7091335633555234129),
    ("scala.Enumeration$Val", -3501153230598116017),
    ("scala.runtime.ModuleSerializationProxy", 1),
    ("java.lang.Boolean", -3665804199014368530),
    ("java.lang.Integer", 1360826667806852920),
    ("java.lang.Number", -8742448824652078965),
    ("java.lang.Exception", -3387516993124229948),
    ("java.lang.Throwable", -3042686055658047285),
];

/// The families that the Master can talk to. The default holds the built-in ones.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Versions(Vec<Dialect>);

impl Default for Versions {
    fn default() -> Self {
        Self(serde_yaml::from_str(include_str!("versions.yaml")).expect("the built-in versions are valid"))
    }
}

impl Versions {
    /// Adds a YAML or JSON list of families, which take precedence over those already known.
    pub fn extend_from_yaml(&mut self, yaml: &str) -> Result<(), serde_yaml::Error> {
        let added: Vec<Dialect> = serde_yaml::from_str(yaml)?;
        for dialect in &added {
            if let Some(class) = self.classes().find(|class| !dialect.suids.contains_key(*class)) {
                return Err(serde_yaml::Error::custom(format!("family {:?} has no SUID for {class}", dialect.family)));
            }
        }
        for mut dialect in added {
            // CheckExistence proves only the version that all the entries with its SUID have in common.
            for known in self.0.iter_mut().filter(|known| known.check_existence == dialect.check_existence) {
                dialect.spark_version = common_prefix(&known.spark_version, &dialect.spark_version);
                known.spark_version.clone_from(&dialect.spark_version);
            }
            self.0.push(dialect);
        }
        Ok(())
    }

    /// The classes that every entry must list.
    pub(crate) fn classes(&self) -> impl Iterator<Item = &str> {
        self.0.first().into_iter().flat_map(|built_in| built_in.suids.keys().map(String::as_str))
    }

    /// The family whose `CheckExistence` class has this SUID.
    pub fn find(&self, check_existence: i64) -> Option<&Dialect> {
        self.0.iter().rfind(|dialect| dialect.check_existence.0 == check_existence)
    }

    /// The same dialect, which shares its SUIDs with a known family if they are equal.
    pub fn shared(&self, stored: Dialect) -> Dialect {
        let known = self.0.iter().map(|known| &known.suids).find(|known| **known == stored.suids);
        Dialect { suids: known.cloned().unwrap_or(stored.suids), ..stored }
    }

    /// The release of `family` that sent `registration`, and the entry that lists it. `None` for any other message.
    pub(crate) fn release(&self, family: &Dialect, registration: &Value) -> Option<(&str, &Dialect)> {
        let description = registration.get("appDescription", Ok).ok()?;
        let profile = description.get("defaultProfile", Value::object).ok()?;
        let options = description.get("command", Ok).ok()?.get("javaOpts", Value::strings).ok()?;
        let driver = registration.get("driver", Value::object).ok()?;
        let classes = || profile.layers.iter().chain(&driver.layers).map(|layer| &layer.class);
        let was_sent = |(name, suid): (&String, &Suid)| classes().any(|sent| sent.name == *name && sent.suid == suid.0);
        self.0.iter().rev().filter(|entry| entry.check_existence == family.check_existence).find_map(|entry| {
            let has_option = |version| entry.java_options.get(version).is_none_or(|option| options.contains(option));
            let mut releases = entry.releases.iter();
            let (version, _) = releases.rfind(|(version, suids)| suids.iter().all(was_sent) && has_option(*version))?;
            Some((version.as_str(), entry))
        })
    }
}

fn common_prefix(version: &str, other: &str) -> String {
    let shared = version.split('.').zip(other.split('.')).take_while(|(part, other)| part == other);
    shared.map(|(part, _)| part).collect::<Vec<_>>().join(".")
}

/// All that is needed to write to one peer. Store it with the application: after a restart the Master speaks first.
/// Each connection has several copies, which share their tables.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    #[serde(rename = "family")]
    pub(crate) family: String,
    /// What the version of every build in the family starts with.
    #[serde(rename = "sparkVersion", default)]
    pub(crate) spark_version: String,
    #[serde(rename = "checkExistence")]
    pub(crate) check_existence: Suid,
    #[serde(rename = "singletons")]
    pub(crate) singletons: Singletons,
    #[serde(rename = "suids")]
    pub(crate) suids: Arc<BTreeMap<String, Suid>>,
    /// By a longer version prefix, the SUIDs in a registration that prove it.
    #[serde(rename = "releases", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) releases: Arc<BTreeMap<String, BTreeMap<String, Suid>>>,
    /// For a release whose SUIDs are those of the one before, an option that its drivers give every executor.
    #[serde(rename = "javaOptions", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) java_options: Arc<BTreeMap<String, String>>,
}

/// How a Scala `object` is written: as itself (2.12) or through a proxy (2.13).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Singletons {
    Object,
    Proxy,
}

impl Dialect {
    /// The family's name, for people to read.
    pub fn family(&self) -> &str {
        &self.family
    }

    /// Zero, which a JVM rejects by the class's name, if a stored dialect lacks the class.
    pub(crate) fn suid(&self, class: &str) -> i64 {
        let stable = || STABLE.iter().find(|(name, _)| *name == class).map(|(_, suid)| *suid);
        self.suids.get(class).map(|suid| suid.0).or_else(stable).unwrap_or_default()
    }

    /// One driver's dialect. It takes over the SUIDs in the driver's reference, which also differ within a family.
    pub(crate) fn of_driver(&self, reference: &Value) -> Self {
        let mut dialect = Self { releases: Arc::default(), java_options: Arc::default(), ..self.clone() };
        dialect.learn_from(reference);
        dialect
    }

    fn learn_from(&mut self, reference: &Value) {
        let Value::Object(object) = reference else { return };
        for class in object.layers.iter().map(|layer| &layer.class) {
            let is_written = self.suids.contains_key(&class.name) || STABLE.iter().any(|(name, _)| *name == class.name);
            if is_written && self.suid(&class.name) != class.suid {
                Arc::make_mut(&mut self.suids).insert(class.name.clone(), Suid(class.suid));
            }
        }
        object.fields().for_each(|(_, value)| self.learn_from(value));
    }
}

/// Stored as text, because many JSON and YAML tools round 64-bit numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Suid(pub i64);

impl From<Suid> for String {
    fn from(suid: Suid) -> Self {
        suid.0.to_string()
    }
}

impl TryFrom<String> for Suid {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.trim().trim_end_matches('L');
        digits.parse().map(Self).map_err(|_| format!("the SUID {text:?} is not a 64-bit integer; put it in quotes"))
    }
}
