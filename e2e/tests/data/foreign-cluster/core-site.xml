<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://namenode.invalid:8020</value></property>
  <property><name>e2e.core-site</name><value>foreign</value></property>
  <property><name>e2e.foreign-only</name><value>foreign</value></property>
</configuration>
