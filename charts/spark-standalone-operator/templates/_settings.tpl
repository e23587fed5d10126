{{/* The operator's settings, as JSON. Unset values are left out. */}}
{{- define "spark.settings" -}}
{{- $namespaces := dict }}
{{- range $namespace, $given := .Values.namespaceDefaults }}
  {{- include "spark.requireJobNamespace" (list $ "namespaceDefaults" $namespace) }}
  {{- $_ := set $namespaces $namespace (include "spark.defaults" $given | fromJson) }}
{{- end }}
{{- $scheduling := dict }}
{{- range $key, $value := .Values.scheduling }}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $scheduling $key $value }}{{ end }}
{{- end }}
{{- include "spark.withoutEmpty" (dict
  "jobNamespaces" .Values.jobNamespaces
  "jobDefaults" (include "spark.defaults" .Values.jobDefaults | fromJson | include "spark.withoutEmpty" | fromJson)
  "namespaceDefaults" $namespaces
  "sparkVersions" .Values.sparkVersions
  "access" (include "spark.access" . | fromJson)
  "ui" (include "spark.withoutEmpty" .Values.ui | fromJson)
  "archives" (dict "enabled" (dig "enabled" true (.Values.archives | default dict)))
  "placeholders" (include "spark.placeholders" . | fromJson)
  "scheduling" $scheduling
  "leaderElection" (include "spark.leaderElection" . | fromJson)
  "logLevel" (.Values.logLevel | default "info")
) | fromJson | toPrettyJson }}
{{- end }}

{{/* A dictionary without its null, false and empty entries, as JSON. */}}
{{- define "spark.withoutEmpty" -}}
{{- $kept := dict }}
{{- range $key, $value := . }}
  {{- if $value }}{{ $_ := set $kept $key $value }}{{ end }}
{{- end }}
{{- toJson $kept }}
{{- end }}

{{/* jobDefaults or one entry of namespaceDefaults, as JSON. False and [] stay: a namespace overrides with them. */}}
{{- define "spark.defaults" -}}
{{- $defaults := dict }}
{{- range $key, $value := . }}
  {{- if and (not (kindIs "invalid" $value)) (toString $value) }}{{ $_ := set $defaults $key $value }}{{ end }}
{{- end }}
{{- with $defaults.imagePullSecrets }}
  {{- $_ := set $defaults "imagePullSecrets" (include "spark.secretNames" . | fromJsonArray) }}
{{- end }}
{{- with $defaults.coreRequest }}{{ $_ := set $defaults "coreRequest" (include "spark.text" .) }}{{ end }}
{{- with $defaults.sparkConf }}
  {{- $properties := dict }}
  {{- range $key, $value := . }}
    {{- $text := include "spark.text" $value }}
    {{- if and (kindIs "float64" $value) (regexMatch "^[1-9][0-9]*\\." $text) }}
      {{- fail (printf "sparkConf has %s: %s: write it in quotes, because YAML reads a version such as 3.10 as 3.1" $key $text) }}
    {{- end }}
    {{- if not (kindIs "invalid" $value) }}{{ $_ := set $properties $key $text }}{{ end }}
  {{- end }}
  {{- $_ := set $defaults "sparkConf" $properties }}
{{- end }}
{{- range $version, $_ := $defaults.images }}
  {{- if not (regexMatch "^[0-9]+(\\.[0-9]+){1,2}$" $version) }}
    {{- fail (printf "images has the key %q: write a Spark version in quotes, such as \"4.0\", which YAML otherwise reads as 4" $version) }}
  {{- end }}
{{- end }}
{{- toJson $defaults }}
{{- end }}

{{- define "spark.accessDirectory" -}}
/etc/spark-standalone/access
{{- end }}

{{- define "spark.access" -}}
{{- $ranges := (.Values.access).addressRanges }}
{{- range $ranges }}
  {{- include "spark.requireJobNamespace" (list $ "access.addressRanges" .namespace) }}
{{- end }}
{{- $secrets := list }}
{{- range $index, $secret := (.Values.access).secrets }}
  {{- include "spark.requireJobNamespace" (list $ "access.secrets" $secret.namespace) }}
  {{- $file := printf "%s/%d" (include "spark.accessDirectory" $) $index }}
  {{- $secrets = append $secrets (dict "namespace" $secret.namespace "file" $file) }}
{{- end }}
{{- include "spark.withoutEmpty" (dict "addressRanges" $ranges "secrets" $secrets) }}
{{- end }}

{{- define "spark.placeholders" -}}
{{- $settings := dict }}
{{- if (.Values.placeholders).enabled }}
  {{- $placement := include "spark.workerPlacement" . | fromJson }}
  {{- $settings = dict
    "enabled" true
    "max" .Values.placeholders.max
    "priorityClassName" (.Values.placeholders.priorityClassName | default "spark-placeholder")
    "image" (include "spark.operatorImage" .)
    "imagePullSecrets" (include "spark.secretNames" .Values.imagePullSecrets | fromJsonArray)
    "workerNodeSelector" $placement.nodeSelector
    "workerAffinity" $placement.affinity
  }}
{{- end }}
{{- include "spark.withoutEmpty" $settings }}
{{- end }}

{{/* The operator checks the same two rules when it starts. Failing here keeps a bad value out of a rollout. */}}
{{- define "spark.leaderElection" -}}
{{- $duration := int ((.Values.leaderElection).leaseDurationSeconds | default 8) }}
{{- $deadline := int ((.Values.leaderElection).renewDeadlineSeconds | default 6) }}
{{- $workerTimeout := int ((.Values.scheduling).workerTimeoutSeconds | default 60) }}
{{- if gt (add $deadline 2) $duration }}
  {{- fail (printf "leaderElection.renewDeadlineSeconds (%d) must be at least 2 less than leaseDurationSeconds (%d)" $deadline $duration) }}
{{- end }}
{{- if gt $deadline (max 6 (div $workerTimeout 2)) }}
  {{- fail (printf "leaderElection.renewDeadlineSeconds (%d) must be at most half of scheduling.workerTimeoutSeconds (%d)" $deadline $workerTimeout) }}
{{- end }}
{{- toJson (dict "leaseDurationSeconds" $duration "renewDeadlineSeconds" $deadline) }}
{{- end }}
