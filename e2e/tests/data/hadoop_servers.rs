//! A Hadoop cluster of one node. Each daemon is a process of its own.

use std::fs;
use std::process::Command;

use e2e::command::{must, run};
use e2e::{Fields, Value, json};
use tempfile::TempDir;

use crate::server::Server;
use crate::tools::{get_directory, get_json, get_program, send_request};

const LOG4J_PROPERTIES: &str = "log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{HH:mm:ss} %p %c{1}: %m%n
";

/// The offset of each listener from the cluster's first port.
#[derive(Clone, Copy)]
enum Port {
    NameNodeRpc,
    NameNodeHttp,
    ResourceManagerRpc,
    ResourceManagerScheduler,
    ResourceManagerHttp,
}

pub struct HadoopCluster {
    pub name: &'static str,
    address: String,
    first_port: u16,
    daemons: Vec<Server>,
    directory: TempDir,
}

impl HadoopCluster {
    /// Starts a NameNode and a DataNode, and writes `name` to the file `/cluster-name`.
    pub fn start_hdfs(name: &'static str, address: &str, first_port: u16) -> Self {
        let directory = tempfile::tempdir().expect("a temporary directory");
        let mut cluster = Self { name, address: address.into(), first_port, daemons: Vec::new(), directory };
        cluster.write_server_configuration();

        let name_node = "hdfs.server.namenode.NameNode";
        must(run(cluster.create_java_command(name_node).args(["-format", "-nonInteractive"]), ""));
        let state_url = cluster.get_url(Port::NameNodeHttp, "/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState");
        let get_state = || get_json(&state_url)["beans"][0].clone();
        cluster.start_daemon(name_node).wait_until("the NameNode", || get_state()["FSState"] == "Operational");
        cluster
            .start_daemon("hdfs.server.datanode.DataNode")
            .wait_until("the DataNode's storage report", || get_state().number("CapacityRemaining") > 0);
        cluster.write_file("/cluster-name", name);
        cluster
    }

    /// Starts a ResourceManager and a NodeManager.
    pub fn start_yarn(&mut self) {
        let metrics_url = self.get_url(Port::ResourceManagerHttp, "/ws/v1/cluster/metrics");
        let get_node_count = || get_json(&metrics_url).at("clusterMetrics.activeNodes").as_u64();
        self.start_daemon("yarn.server.resourcemanager.ResourceManager")
            .wait_until("the ResourceManager", || get_node_count().is_some());
        self.start_daemon("yarn.server.nodemanager.NodeManager")
            .wait_until("the NodeManager to register", || get_node_count() == Some(1));
    }

    /// Returns the site files for clients, as the `data` of a ConfigMap. Each has a property that names this cluster.
    pub fn get_client_configuration(&self) -> Value {
        let core = json!({"fs.defaultFS": self.get_default_file_system(), "e2e.core-site": self.name});
        let hdfs = json!({"dfs.replication": "1", "e2e.hdfs-site": self.name});
        let yarn = json!({
            "yarn.resourcemanager.address": self.get_socket_address(Port::ResourceManagerRpc),
            "yarn.resourcemanager.scheduler.address": self.get_socket_address(Port::ResourceManagerScheduler),
            "yarn.resourcemanager.webapp.address": self.get_socket_address(Port::ResourceManagerHttp),
            "e2e.yarn-site": self.name,
        });
        json!({
            "core-site.xml": format_site_file(&core),
            "hdfs-site.xml": format_site_file(&hdfs),
            "yarn-site.xml": format_site_file(&yarn),
        })
    }

    pub fn write_file(&self, path: &str, content: impl AsRef<[u8]>) {
        let options = ["--request", "PUT", "--header", "Content-Type: application/octet-stream", "--data-binary", "@-"];
        must(send_request(&self.get_webhdfs_url(path, "CREATE"), &options, content.as_ref()));
    }

    pub fn read_file(&self, path: &str) -> String {
        String::from_utf8(must(send_request(&self.get_webhdfs_url(path, "OPEN"), &[], &[]))).expect("a UTF-8 file")
    }

    /// Returns the ResourceManager's report of each application.
    pub fn list_applications(&self) -> Vec<Value> {
        get_json(&self.get_url(Port::ResourceManagerHttp, "/ws/v1/cluster/apps")).items("apps.app").to_vec()
    }

    fn get_socket_address(&self, port: Port) -> String {
        format!("{}:{}", self.address, self.first_port + port as u16)
    }

    fn get_default_file_system(&self) -> String {
        format!("hdfs://{}", self.get_socket_address(Port::NameNodeRpc))
    }

    fn get_url(&self, port: Port, path: &str) -> String {
        format!("http://{}{path}", self.get_socket_address(port))
    }

    fn get_webhdfs_url(&self, path: &str, operation: &str) -> String {
        self.get_url(Port::NameNodeHttp, &format!("/webhdfs/v1{path}?op={operation}&user.name=spark"))
    }

    fn write_server_configuration(&self) {
        let ephemeral_port = format!("{}:0", self.address);
        let core = json!({"fs.defaultFS": self.get_default_file_system(), "hadoop.tmp.dir": self.directory.path()});
        let hdfs = json!({
            "dfs.replication": "1",
            "dfs.permissions.enabled": "false",
            "dfs.namenode.http-address": self.get_socket_address(Port::NameNodeHttp),
            "dfs.namenode.datanode.registration.ip-hostname-check": "false",
            "dfs.datanode.hostname": self.address,
            "dfs.datanode.address": ephemeral_port,
            "dfs.datanode.http.address": ephemeral_port,
            "dfs.datanode.ipc.address": ephemeral_port,
        });
        let yarn = json!({
            "yarn.resourcemanager.hostname": self.address,
            "yarn.resourcemanager.address": self.get_socket_address(Port::ResourceManagerRpc),
            "yarn.resourcemanager.scheduler.address": self.get_socket_address(Port::ResourceManagerScheduler),
            "yarn.resourcemanager.webapp.address": self.get_socket_address(Port::ResourceManagerHttp),
            "yarn.scheduler.capacity.root.queues": "default",
            "yarn.scheduler.capacity.root.default.capacity": "100",
            "yarn.scheduler.capacity.maximum-am-resource-percent": "0.5",
            "yarn.nodemanager.hostname": self.address,
            "yarn.nodemanager.log-dirs": self.directory.path().join("container-logs"),
            "yarn.nodemanager.env-whitelist": "JAVA_HOME,JAVA_TOOL_OPTIONS,PATH",
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
        });
        // The HTTP servers require these on the class path, and Maven's hadoop-hdfs jar omits them.
        for web_application in ["hdfs", "datanode", "static"] {
            fs::create_dir_all(self.directory.path().join("webapps").join(web_application)).expect("a new directory");
        }
        let host_name = fs::read_to_string("/proc/sys/kernel/hostname").expect("the host name");
        for (file_name, content) in [
            ("core-site.xml", format_site_file(&core)),
            ("hdfs-site.xml", format_site_file(&hdfs)),
            ("yarn-site.xml", format_site_file(&yarn)),
            ("log4j.properties", LOG4J_PROPERTIES.into()),
            ("hosts", format!("127.0.0.1 localhost {host_name}")),
        ] {
            fs::write(self.directory.path().join(file_name), content).expect("a writable directory");
        }
    }

    /// `main_class` is relative to the package `org.apache.hadoop`.
    fn create_java_command(&self, main_class: &str) -> Command {
        let java = get_program("java").canonicalize().expect("the JDK of e2e/data-tools");
        let directory = self.directory.path().display();
        // YARN's containers inherit these. The hosts file replaces DNS, which has no record of the server's address.
        let shared_options = format!("-XX:TieredStopAtLevel=1 -XX:-UsePerfData -Djdk.net.hosts.file={directory}/hosts");
        let mut command = Command::new(&java);
        command
            .env("JAVA_HOME", java.ancestors().nth(2).expect("a path that ends with bin/java"))
            .env("JAVA_TOOL_OPTIONS", shared_options)
            .args(["-Xmx256m", "-XX:+UseSerialGC", "--add-opens=java.base/java.lang=ALL-UNNAMED"])
            .args([format!("-Djava.io.tmpdir={directory}"), format!("-Dhadoop.log.dir={directory}")])
            .args(["-cp", &format!("{directory}:{}/*", get_directory("hadoop-jars").display())])
            .arg(format!("org.apache.hadoop.{main_class}"));
        command
    }

    fn start_daemon(&mut self, main_class: &str) -> &mut Server {
        let server = Server::start(main_class, self.directory.path(), &self.create_java_command(main_class));
        self.daemons.push_mut(server)
    }
}

/// `properties` is an object whose values are strings.
fn format_site_file(properties: &Value) -> String {
    let elements = properties.as_object().expect("an object").iter().map(|(name, value)| {
        format!("<property><name>{name}</name><value>{}</value></property>\n", value.as_str().expect("a string"))
    });
    format!("<configuration>\n{}</configuration>\n", elements.collect::<String>())
}
