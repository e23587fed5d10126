<configuration>
  <property><name>hive.metastore.uris</name><value>thrift://metastore.invalid:9083</value></property>
  <property><name>e2e.hive-site</name><value>foreign</value></property>
</configuration>
