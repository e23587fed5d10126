apiVersion: v2
name: spark-standalone-operator
description: Spark's standalone Master as a Kubernetes operator
type: application
version: 0.1.0
appVersion: 0.1.0
# matchLabelKeys in pod affinity needs 1.31. The suffix admits versions such as v1.31.2-eks-1.
kubeVersion: ">=1.31.0-0"
keywords: [spark, operator]
