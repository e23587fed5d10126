//! What a Worker pod serves to the pods of its node: the launcher, and the CDS archives of its init containers.
use std::net::SocketAddr;

use k8s_openapi::api::core::v1::Pod;
use spark_standalone_launch_protocol::{ArchiveLocation, ArchiveMiss};

/// The name of the container port. A Worker pod without it only offers its node.
const PORT_NAME: &str = "worker-http";

#[derive(Clone, Debug, PartialEq)]
pub struct WorkerServer {
    pub address: SocketAddr,
    /// The first is that of the default image.
    pub builds: Vec<ArchiveBuild>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ArchiveBuild {
    pub image: String,
    /// Also the name of the init container.
    pub directory: String,
    /// `None` if the build failed.
    pub index_digest: Option<String>,
}

impl WorkerServer {
    /// The caller must check that `pod` is ready and is in the operator's namespace.
    pub fn from_pod(pod: &Pod) -> Option<Self> {
        let (spec, status) = (pod.spec.as_ref()?, pod.status.as_ref()?);
        let mut ports = spec.containers.iter().flat_map(|container| container.ports.iter().flatten());
        let port = ports.find(|port| port.name.as_deref() == Some(PORT_NAME))?.container_port;
        let get_index_digest = |name: &str| {
            let container = status.init_container_statuses.iter().flatten().find(|container| container.name == name)?;
            let message = container.state.as_ref()?.terminated.as_ref()?.message.as_deref()?.trim();
            is_archive_digest(message).then(|| message.to_owned())
        };
        let builders = spec.init_containers.iter().flatten().filter(|container| is_archive_directory(&container.name));
        let builds = builders.map(|builder| ArchiveBuild {
            image: builder.image.clone().unwrap_or_default(),
            directory: builder.name.clone(),
            index_digest: get_index_digest(&builder.name),
        });
        let address = SocketAddr::new(status.pod_ip.as_ref()?.parse().ok()?, port.try_into().ok()?);
        Some(Self { address, builds: builds.collect() })
    }

    /// Returns the index of `image`, or else that of the default image, which suits images derived from it. So the
    /// owner of any other image cannot put code into the jobs of another.
    pub(super) fn find_archive_index(&self, image: &str) -> Result<ArchiveLocation, ArchiveMiss> {
        let build = self.builds.iter().find(|build| build.image == image).or(self.builds.first());
        let ArchiveBuild { directory, index_digest, .. } = build.ok_or(ArchiveMiss::NotServed)?.clone();
        let index_digest = index_digest.ok_or(ArchiveMiss::BuildFailed)?;
        Ok(ArchiveLocation { server: self.address, directory, index_digest })
    }
}

pub fn is_archive_directory(name: &str) -> bool {
    name.strip_prefix("image-").is_some_and(|number| number.parse::<u32>().is_ok())
}

pub fn is_archive_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_worker(port_name: &str) -> Option<WorkerServer> {
        let builds =
            [("mesh", "proxy", "c"), ("image-0", "stock", "a"), ("image-1", "own", "b"), ("image-2", "bad", "!")];
        let statuses = builds.map(
            |(name, _, digit)| json!({"name": name, "state": {"terminated": {"message": digit.repeat(64) + "\n"}}}),
        );
        let pod = json!({
            "spec": {
                "initContainers": builds.map(|(name, image, _)| json!({"name": name, "image": image})),
                "containers": [{"name": "server", "ports": [{"name": port_name, "containerPort": 7080}]}],
            },
            "status": {"podIP": "10.0.0.1", "initContainerStatuses": statuses},
        });
        WorkerServer::from_pod(&serde_json::from_value(pod).unwrap())
    }

    #[test]
    fn a_job_gets_the_index_of_its_own_image_or_of_the_default_image() {
        let worker = parse_worker(PORT_NAME).unwrap();
        let find_index = |image| worker.find_archive_index(image).map(|index| (index.directory, index.index_digest));
        assert_eq!(find_index("own"), Ok(("image-1".into(), "b".repeat(64))));
        assert_eq!(find_index("derived"), Ok(("image-0".into(), "a".repeat(64))));
        assert_eq!(find_index("bad"), Err(ArchiveMiss::BuildFailed));
        assert_eq!(worker.address.to_string(), "10.0.0.1:7080");
    }

    /// The archive pods of version 0.1.0 speak another protocol on the same port.
    #[test]
    fn a_pod_without_the_named_port_serves_nothing() {
        assert_eq!(parse_worker("archives"), None);
    }
}
