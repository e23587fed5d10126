apiVersion: apps/v1
kind: Deployment
{{ include "spark.metadata" (list . "spark-master") }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "spark.selector" "master" | nindent 6 }}
  template:
    metadata:
      labels: {{- include "spark.selector" "master" | nindent 8 }}
        {{- /* A sidecar hides the source addresses that identify clients and replicas. Ambient mode preserves them. */}}
        sidecar.istio.io/inject: "false"
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: spark-master
      enableServiceLinks: false
      {{- include "spark.podFields" (dict
        "imagePullSecrets" .Values.imagePullSecrets
        "securityContext" .Values.podSecurityContext
        "priorityClassName" .Values.priorityClassName
        "nodeSelector" (include "spark.selectLinux" .Values.nodeSelector | fromJson)
        "tolerations" .Values.tolerations
      ) | nindent 6 }}
      {{- /* Both rules count one revision only, or a rollout's old pods could push the new ones together. */}}
      affinity:
        {{- with include "spark.requireArchitectures" (list .Values.image.architectures dict) | fromJson }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
            - weight: 100
              podAffinityTerm:
                topologyKey: {{ . }}
                matchLabelKeys: [pod-template-hash]
                labelSelector:
                  matchLabels: {{- include "spark.selector" "master" | nindent 20 }}
            {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {{- include "spark.selector" "master" | nindent 14 }}
      containers:
        - name: master
          image: {{ include "spark.operatorImage" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy | default "IfNotPresent" }}
          args: [master]
          {{- /* A fieldRef is compared whole, so without its default apiVersion a server-side apply would conflict. */}}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}
            - name: POD_IP
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}
            - name: NODE_NAME
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}
            {{- /* Inline, so that a change rolls the pods. The kubelet expands $(X) and turns $$ back into $. */}}
            - name: SETTINGS
              value: | {{- include "spark.settings" . | replace "$" "$$" | nindent 16 }}
          ports:
            - {name: rpc, containerPort: 7077}
            - {name: relay, containerPort: 7078}
            - {name: http, containerPort: 6066}
            - {name: ui, containerPort: 8080}
          {{- /* A stalled leader loses the Lease anyway, so a restart can wait for a minute. */}}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {{- include "spark.containerSecurityContext" . | nindent 12 }}
      {{- with (.Values.access).secrets }}
          volumeMounts:
            - {name: access, mountPath: {{ include "spark.accessDirectory" . }}, readOnly: true}
      {{- /* Optional, so that a missing Secret shuts out its callers only. The kubelet keeps the files up to date. */}}
      volumes:
        - name: access
          projected:
            sources:
              {{- range $index, $secret := . }}
              - secret:
                  name: {{ quote $secret.name }}
                  optional: true
                  items:
                    - {key: {{ quote $secret.key }}, path: {{ quote $index }}}
              {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
{{ include "spark.metadata" (list . "spark-master") }}
    {{- /* A waypoint would hide source addresses too. */}}
    istio.io/use-waypoint: none
spec:
  selector: {{- include "spark.selector" "master" | nindent 4 }}
  ports:
    {{- /* With appProtocol tcp, a caller's sidecar passes bytes through, and so accepts HTTP/1.0. */}}
    - {name: rpc, port: 7077, targetPort: rpc, appProtocol: tcp}
    - {name: http, port: 6066, targetPort: http, appProtocol: tcp}
    {{- if (.Values.ui).expose }}
    - {name: ui, port: 8080, targetPort: ui}
    {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "spark.metadata" (list . "spark-master") }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "spark.selector" "master" | nindent 6 }}
