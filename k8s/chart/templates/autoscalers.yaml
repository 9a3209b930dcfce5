{{- $all := .Values.autoscaling }}
{{- $series := printf "{namespace=%q,world=%q}" .Release.Namespace .Release.Name }}
{{- /* A coordinator that does not lead, or cannot tell, exports 0. That must read as no answer, not as no load. */}}
{{- $nodes := dict "role" "zone-node" "kind" "Deployment" "values" .Values.zoneNode "behavior" $all.zoneNodeBehavior "target" 1
  "metric" "gamegrid_nodes_requested" "query" (printf "max(gamegrid_nodes_requested%s) > 0" $series) }}
{{- $gateways := dict "role" "gateway" "kind" (include "gamegrid.gatewayKind" .) "values" .Values.gateway "behavior" $all.gatewayBehavior
  "target" .Values.gateway.targetConnections
  "metric" "gamegrid_gateway_connections" "query" (printf "sum(gamegrid_gateway_connections%s)" $series) }}
{{- range list $nodes $gateways }}
{{- if eq $all.mode "keda" }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "gamegrid.metadata" (list $ .role) | nindent 2 }}
spec:
  scaleTargetRef: { {{- if ne .kind "Deployment" }}kind: {{ .kind }}, {{ end }}name: {{ $.Release.Name }}-{{ .role }}}
  minReplicaCount: {{ int .values.minReplicas }}
  maxReplicaCount: {{ int .values.maxReplicas }}
  {{- with .behavior }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: {{ quote $all.keda.prometheusUrl }}
        query: {{ quote .query }}
        threshold: {{ int .target | quote }}
        ignoreNullValues: "false"
        {{- with $all.keda.authModes }}
        authModes: {{ quote . }}
        {{- end }}
      {{- with $all.keda.authentication }}
      authenticationRef: {name: {{ quote . }}}
      {{- end }}
{{- else if ne $all.mode "none" }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "gamegrid.metadata" (list $ .role) | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: {{ .kind }}, name: {{ $.Release.Name }}-{{ .role }}}
  minReplicas: {{ int .values.minReplicas }}
  maxReplicas: {{ int .values.maxReplicas }}
  {{- with .behavior }}
  behavior:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  metrics:
    - type: External
      external:
        metric:
          name: {{ .metric }}
          {{- if eq $all.mode "prometheus-adapter" }}
          selector:
            matchLabels: {world: {{ quote $.Release.Name }}}
          {{- end }}
        target: {type: AverageValue, averageValue: {{ int .target | quote }}}
{{- end }}
{{- end }}
