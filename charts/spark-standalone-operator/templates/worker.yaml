{{- /*
A Worker offers its node as soon as its container `worker` runs. That container is a native sidecar, so it starts before
the init containers that build the CDS archives, and a slow or blocked build cannot delay the offer. The container
`server` starts after them, and makes the pod Ready. Until then job pods download their launcher from the Master.
*/ -}}
{{- $worker := .Values.worker -}}
{{- $kind := $worker.kind | default "DaemonSet" -}}
{{- $placement := include "spark.workerPlacement" . | fromJson -}}
{{- $affinity := $placement.affinity -}}
{{- $archives := .Values.archives | default dict -}}
{{- $hasArchives := dig "enabled" true $archives -}}
{{- $serverResources := $worker.resources -}}
{{- if $hasArchives }}
  {{- $serverResources = dig "resources" (dict "requests" (dict "cpu" "1m" "memory" "8Mi") "limits" (dict "memory" "2Gi")) $archives -}}
{{- end -}}
apiVersion: apps/v1
kind: {{ $kind }}
{{ include "spark.metadata" (list . "spark-worker") }}
spec:
  {{- if eq $kind "Deployment" }}
  {{- /* A node is offered once however many Workers it has, so each needs its own, and a rollout has none to spare. */}}
  {{- $affinity = include "spark.onePerNode" (list "worker" $affinity) | fromJson }}
  replicas: {{ dig "replicas" 2 $worker | int }}
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
  {{- else }}
  {{- /* The old pod serves until the new one is Ready. Helm 3's --wait does not wait for maxUnavailable pods. */}}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}
  {{- end }}
  selector:
    matchLabels: {{- include "spark.selector" "worker" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "spark.selector" "worker" | nindent 8 }}
        sparkstandalone.io/worker: "true"
        {{- include "spark.outsideMeshLabels" . | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: worker
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
        {{- with $worker.cores }}
        sparkstandalone.io/cores: {{ include "spark.text" . | quote }}
        {{- end }}
        {{- with $worker.memory }}
        sparkstandalone.io/memory: {{ quote . }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      {{- include "spark.podFields" (dict
        "imagePullSecrets" (concat (.Values.jobDefaults.imagePullSecrets | default list) (.Values.imagePullSecrets | default list))
        "securityContext" $worker.podSecurityContext
        "nodeSelector" $placement.nodeSelector
        "tolerations" $placement.tolerations
        "affinity" $affinity
      ) | nindent 6 }}
      initContainers:
        {{- /* Keeps the default image on the node. */}}
        - name: worker
          restartPolicy: Always
          image: {{ quote .Values.jobDefaults.image }}
          {{- with .Values.jobDefaults.imagePullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          {{- /* Process 1 ignores SIGTERM unless it traps it, and bash runs a trap at once only in `wait`. */}}
          command: [bash, -c, "trap 'exit 0' TERM; sleep infinity & wait"]
          resources: {{- toYaml $worker.resources | nindent 12 }}
          securityContext: {{- include "spark.containerSecurityContext" . | nindent 12 }}
        {{- if $hasArchives }}
        - name: install-launcher
          image: {{ include "spark.operatorImage" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy | default "IfNotPresent" }}
          args: [install-launcher, /launcher/launcher]
          resources: {{- toYaml $serverResources | nindent 12 }}
          securityContext: {{- include "spark.containerSecurityContext" . | nindent 12 }}
          volumeMounts:
            - {name: launcher, mountPath: /launcher}
        {{- /* Jobs of unlisted images get the first image's archives. Each build can write only its own directory. */}}
        {{- range $index, $image := prepend ($archives.images | default list) .Values.jobDefaults.image | uniq }}
        - name: image-{{ $index }}
          image: {{ quote $image }}
          {{- with $.Values.jobDefaults.imagePullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          command: [/launcher/launcher, build-archives, /archives, /dev/termination-log]
          resources: {{- toYaml $serverResources | nindent 12 }}
          securityContext: {{- include "spark.containerSecurityContext" $ | nindent 12 }}
          volumeMounts:
            - {name: launcher, mountPath: /launcher, readOnly: true}
            - {name: archives, mountPath: /archives, subPath: image-{{ $index }}}
            - {name: scratch, mountPath: /tmp}
        {{- end }}
        {{- end }}
      containers:
        - name: server
          image: {{ include "spark.operatorImage" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy | default "IfNotPresent" }}
          args: [worker, /archives]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}
          ports:
            - {name: worker-http, containerPort: 7080}
          resources: {{- toYaml $serverResources | nindent 12 }}
          securityContext: {{- include "spark.containerSecurityContext" . | nindent 12 }}
      {{- if $hasArchives }}
          volumeMounts:
            - {name: archives, mountPath: /archives, readOnly: true}
      volumes:
        - {name: launcher, emptyDir: {}}
        - {name: archives, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
      {{- end }}
