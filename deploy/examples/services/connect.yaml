# A Spark Connect server at sc://connect:15002, which releases its executors when it is idle. Needs Spark 4.
apiVersion: sparkstandalone.io/v1alpha1
kind: SparkApplication
metadata:
  name: connect
spec:
  mainClass: org.apache.spark.sql.connect.service.SparkConnectServer
  mainApplicationFile: spark-internal
  supervise: true
  # Without the two timeouts, Spark keeps an idle executor for as long as it holds shuffle files or cached data.
  dynamicAllocation: {enabled: true, minExecutors: 0, maxExecutors: 4, shuffleTrackingTimeout: 60000}
  sparkConf:
    spark.dynamicAllocation.cachedExecutorIdleTimeout: 30min
  driver:
    template:
      spec:
        containers:
          - name: spark-kubernetes-driver
            readinessProbe: {tcpSocket: {port: 15002}, periodSeconds: 2}
---
apiVersion: v1
kind: Service
metadata:
  name: connect
spec:
  selector:
    sparkstandalone.io/application: connect
    spark-role: driver
  ports:
    - {name: grpc, port: 15002}
---
# Whoever reaches the server can run code in it. Admit only this namespace, and the operator's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: connect
spec:
  podSelector:
    matchLabels:
      sparkstandalone.io/application: connect
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: spark-system
