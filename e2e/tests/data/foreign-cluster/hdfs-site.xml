<configuration>
  <property><name>dfs.replication</name><value>3</value></property>
  <property><name>e2e.hdfs-site</name><value>foreign</value></property>
</configuration>
