apiVersion: v1
kind: ServiceAccount
{{ include "spark.metadata" (list . "spark-master") }}
---
# Free capacity depends on every pod of a node. A job outside the job namespaces is told so in its status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "spark.clusterMetadata" (list . "spark-master-observe") }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, resourcequotas]
    verbs: [list, watch]
  # These refine placement. The operator also runs without any of them.
  - apiGroups: [""]
    resources: [namespaces, limitranges, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices]
    verbs: [list, watch]
  - apiGroups: [sparkstandalone.io]
    resources: [sparkapplications, sparkdrivers, scheduledsparkapplications]
    verbs: [get, list, watch]
  - apiGroups: [sparkstandalone.io]
    resources: [sparkapplications/status, sparkdrivers/status, scheduledsparkapplications/status]
    verbs: [update]
---
{{ include "spark.binding" (dict "root" . "roleKind" "ClusterRole" "name" "spark-master-observe") }}
---
# The API server says who a caller is, and what that caller may do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "spark.clusterMetadata" (list . "spark-master-callers") }}
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
{{ include "spark.binding" (dict "root" . "roleKind" "ClusterRole" "name" "spark-master-callers") }}
---
# The kubelets' heartbeats show which nodes are reachable.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spark-master-heartbeats
  namespace: kube-node-lease
  labels: {{- include "spark.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
---
{{ include "spark.binding" (dict "root" . "roleKind" "Role" "name" "spark-master-heartbeats" "namespace" "kube-node-lease") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "spark.metadata" (list . "spark-master-election") }}
rules:
  # RBAC cannot limit a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [spark-master]
    verbs: [get, update]
---
{{ include "spark.binding" (dict "root" . "roleKind" "Role" "name" "spark-master-election" "namespace" .Release.Namespace) }}
---
# Granted only in the job namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "spark.clusterMetadata" (list . "spark-master-jobs") }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, update]
  # Only a pod's Events say that a volume cannot be mounted.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [sparkstandalone.io]
    resources: [sparkapplications, sparkdrivers]
    verbs: [create, update, patch, delete]
{{- range ternary (list "") .Values.jobNamespaces (has "*" .Values.jobNamespaces) }}
---
{{ include "spark.binding" (dict "root" $ "roleKind" "ClusterRole" "name" "spark-master-jobs" "namespace" .) }}
{{- end }}
