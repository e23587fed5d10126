{{- /* `helm test` runs a real job. Helm waits for no custom resource in a hook, so a pod waits for it. */ -}}
{{- $namespace := include "spark.firstJobNamespace" . -}}
{{- $placement := include "spark.workerPlacement" . | fromJson -}}
{{- define "spark.testMetadata" -}}
metadata:
  name: spark-helm-test
  namespace: {{ quote .namespace }}
  labels: {{- include "spark.labels" .root | nindent 4 }}
    {{- if .last }}{{ include "spark.outsideMeshLabels" . | nindent 4 }}{{ end }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-weight: "{{ if .last }}1{{ else }}0{{ end }}"
    helm.sh/hook-delete-policy: before-hook-creation{{ if not .last }},hook-succeeded{{ end }}
{{- end -}}
apiVersion: sparkstandalone.io/v1alpha1
kind: SparkApplication
{{ include "spark.testMetadata" (dict "root" . "namespace" $namespace) }}
spec:
  mainApplicationFile: local:///opt/spark/examples/src/main/python/pi.py
  arguments: ["2"]
  # These end the job, and so the test, within Helm's five minutes.
  queueDeadlineSeconds: 120
  activeDeadlineSeconds: 150
  {{- range list "driver" "executor" }}
  {{ . }}:
    memory: 512m
    {{- with $.Values.worker.tolerations }}
    tolerations: {{- toYaml . | nindent 6 }}
    {{- end }}
  {{- end }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "spark.testMetadata" (dict "root" . "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "spark.testMetadata" (dict "root" . "namespace" $namespace) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spark-viewer}
subjects:
  - {kind: ServiceAccount, name: spark-helm-test, namespace: {{ quote .Release.Namespace }}}
---
# It stays after the test, for `helm test --logs`.
apiVersion: v1
kind: Pod
{{ include "spark.testMetadata" (dict "root" . "namespace" .Release.Namespace "last" true) }}
spec:
  restartPolicy: Never
  activeDeadlineSeconds: 600
  terminationGracePeriodSeconds: 1
  serviceAccountName: spark-helm-test
  enableServiceLinks: false
  {{- include "spark.podFields" (dict
    "imagePullSecrets" .Values.jobDefaults.imagePullSecrets
    "securityContext" .Values.worker.podSecurityContext
    "nodeSelector" $placement.nodeSelector
    "tolerations" $placement.tolerations
    "affinity" (pick $placement.affinity "nodeAffinity")
  ) | nindent 2 }}
  containers:
    - name: await-job
      image: {{ quote .Values.jobDefaults.image }}
      {{- with .Values.jobDefaults.imagePullPolicy }}
      imagePullPolicy: {{ . }}
      {{- end }}
      command:
        - python3
        - -c
        - {{ .Files.Get "files/await_job.py" | quote }}
        - /apis/sparkstandalone.io/v1alpha1/namespaces/{{ $namespace }}/sparkapplications/spark-helm-test
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 128Mi}
      securityContext: {{- include "spark.containerSecurityContext" . | nindent 8 }}
