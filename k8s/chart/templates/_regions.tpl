{{/*
Gateways with regions are a StatefulSet, as a Service can name only such a pod in advance. The values may be absent:
`--reuse-values` brings those of an earlier chart.
*/}}

{{/* Empty if false. */}}
{{- define "gamegrid.hasRegions" -}}
{{ if (.Values.gateway.regions).enabled }}true{{ end }}
{{- end }}

{{- define "gamegrid.gatewayKind" -}}
{{ include "gamegrid.hasRegions" . | empty | ternary "Deployment" "StatefulSet" }}
{{- end }}

{{/* The number of each gateway that can have a region, as a JSON list. */}}
{{- define "gamegrid.gatewayNumbers" -}}
{{- $values := .Values.gateway -}}
{{- $first := int ($values.regions).firstPort -}}
{{- $count := include "gamegrid.hasRegions" . | empty | ternary 0 (max $values.minReplicas $values.maxReplicas) -}}
{{ untilStep $first (int (add $first $count)) 1 | toJson }}
{{- end }}

{{/* A gateway's own address, with {name} or {number} in it. */}}
{{- define "gamegrid.publicUrl" -}}
{{- $ingress := .Values.ingress -}}
{{ .Values.gateway.regions.url | default (printf "%s://%s/{name}" (empty $ingress.tlsSecret | ternary "ws" "wss") $ingress.host) }}
{{- end }}
