{{- /* By default all requests of a service account are one flow, so a renewal would queue behind the operator's writes. */}}
{{- if ne (toString (.Values.leaderElection).flowSchema) "false" }}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: spark-master-leader-election
  labels: {{- include "spark.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 250
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: spark-master, namespace: {{ quote .Release.Namespace }}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: [{{ quote .Release.Namespace }}]
{{- end }}
