<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>resourcemanager.invalid</value></property>
  <property><name>e2e.yarn-site</name><value>foreign</value></property>
</configuration>
