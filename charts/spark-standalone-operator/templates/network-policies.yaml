{{- /* Ingress only: drivers, executors and the operator dial whatever they like. */ -}}
{{- $policy := .Values.networkPolicy | default dict -}}
{{- $access := .Values.access | default dict -}}
{{- define "spark.jobPods" -}}
matchExpressions:
  - {key: sparkstandalone.io/application, operator: Exists}
{{- end -}}
{{- define "spark.clientPods" -}}
matchLabels: {sparkstandalone.io/client: "true"}
{{- end -}}
{{- if dig "enabled" true $policy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "spark.metadata" (list . "spark-master") }}
spec:
  podSelector:
    matchLabels: {{- include "spark.selector" "master" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "spark.selector" "master" | nindent 14 }}
    - ports:
        - {port: 7077, protocol: TCP}
        - {port: 6066, protocol: TCP}
        {{- /* In Istio's ambient mode, all traffic from the mesh arrives on this port. */}}
        - {port: 15008, protocol: TCP}
      {{- with $policy.masterFrom }}
      from:
        {{- range list "spark.jobPods" "spark.clientPods" }}
        - podSelector: {{- include . $ | nindent 12 }}
          {{- if has "*" $.Values.jobNamespaces }}
          namespaceSelector: {}
          {{- else }}
          namespaceSelector:
            matchExpressions:
              - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson $.Values.jobNamespaces }}}
          {{- end }}
        {{- end }}
        {{- range $access.addressRanges }}
        - ipBlock: {cidr: {{ quote .cidr }}}
        {{- end }}
        {{- toYaml . | nindent 8 }}
    {{- /* Ambient mode gives the kubelet's probes these source addresses. */}}
    - ports:
        - {port: 6066, protocol: TCP}
      from:
        - ipBlock: {cidr: 169.254.7.127/32}
        - ipBlock: {cidr: "fd16:9254:7127:1337:ffff:ffff:ffff:ffff/128"}
      {{- end }}
    {{- if (.Values.ui).expose }}
    - ports:
        - {port: 8080, protocol: TCP}
        - {port: 15008, protocol: TCP}
      {{- with $policy.uiFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
{{- range $namespace := $policy.jobNamespaces }}
{{- include "spark.requireJobNamespace" (list $ "networkPolicy.jobNamespaces" $namespace) }}
{{- range $access.secrets }}
  {{- if and (eq .namespace $namespace) (not $policy.jobsFrom) }}
    {{- fail (printf "drivers that hold the secret %q must reach their executors in %q: say where they run in networkPolicy.jobsFrom" .name $namespace) }}
  {{- end }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: spark-jobs
  namespace: {{ quote $namespace }}
  labels: {{- include "spark.labels" $ | nindent 4 }}
spec:
  podSelector: {{- include "spark.jobPods" $ | nindent 4 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {{- include "spark.jobPods" $ | nindent 12 }}
        # A new leader dials every driver.
        - podSelector:
            matchLabels: {{- include "spark.selector" "master" | nindent 14 }}
          namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
        # A driver in client mode fetches large results from its executors.
        - podSelector: {{- include "spark.clientPods" $ | nindent 12 }}
        {{- range $access.addressRanges }}
        {{- if eq .namespace $namespace }}
        - ipBlock: {cidr: {{ quote .cidr }}}
        {{- end }}
        {{- end }}
        {{- with $policy.jobsFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- $ranges := list (dict "port" 1 "endPort" 15007) (dict "port" 15009 "endPort" 32767) }}
    {{- with dig "jobsOpenPorts" (concat $ranges (list (dict "port" 4040) (dict "port" 10000) (dict "port" 15002))) $policy }}
    - ports:
        {{- range . }}
        - {{ merge dict . (dict "protocol" "TCP") | toJson }}
        {{- end }}
    {{- end }}
{{- end }}
