{{/* Which nodes the chart's pods run on, and how they relate to a service mesh. */}}

{{/* A node selector that selects Linux unless it names an operating system, as JSON. Takes the selector. */}}
{{- define "spark.selectLinux" -}}
{{- merge dict (. | default dict) (dict "kubernetes.io/os" "linux") | toJson }}
{{- end }}

{{/* An affinity that also requires one of some architectures, as JSON. Takes the architectures and the affinity. */}}
{{- define "spark.requireArchitectures" -}}
{{- $affinity := deepCopy (last . | default dict) }}
{{- with first . }}
  {{- $requirement := dict "key" "kubernetes.io/arch" "operator" "In" "values" . }}
  {{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
  {{- /* The terms are ORed, so each needs the requirement. */}}
  {{- $terms := dig "nodeAffinity" $required "nodeSelectorTerms" list $affinity | default (list dict) }}
  {{- range $terms }}
    {{- $_ := set . "matchExpressions" (append (.matchExpressions | default list) $requirement) }}
  {{- end }}
  {{- $affinity = mergeOverwrite $affinity (dict "nodeAffinity" (dict $required (dict "nodeSelectorTerms" $terms))) }}
{{- end }}
{{- toJson $affinity }}
{{- end }}

{{/* The nodeSelector, tolerations and affinity that select the Workers' nodes, as JSON. Takes the root context. */}}
{{- define "spark.workerPlacement" -}}
{{- $worker := .Values.worker }}
{{- $tolerations := $worker.tolerations | default list }}
{{- range dig "toleratedResources" (list "nvidia.com/gpu" "amd.com/gpu") $worker }}
  {{- $tolerations = append $tolerations (dict "key" . "operator" "Exists" "effect" "NoSchedule") }}
{{- end }}
{{- $architectures := dig "architectures" (list "amd64" "arm64") $worker }}
{{- /* A Worker runs both the Spark image and the operator's, which also holds the launcher of its node's job pods. */}}
{{- $affinity := include "spark.requireArchitectures" (list $architectures $worker.affinity) | fromJson }}
{{- dict
  "nodeSelector" (include "spark.selectLinux" $worker.nodeSelector | fromJson)
  "tolerations" (uniq $tolerations)
  "affinity" (include "spark.requireArchitectures" (list .Values.image.architectures $affinity) | fromJson)
  | toJson }}
{{- end }}

{{/* Labels that keep a pod out of Istio in both of its modes. */}}
{{- define "spark.outsideMeshLabels" -}}
sidecar.istio.io/inject: "false"
istio.io/dataplane-mode: none
{{- end }}
