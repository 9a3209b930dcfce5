{{/* The values may be absent, as those of regions may. */}}

{{/* Empty if false. */}}
{{- define "gamegrid.hasWebTransport" -}}
{{ if (.Values.gateway.webTransport).enabled }}true{{ end }}
{{- end }}

{{/* Where players reach the UDP port, with {name} or {number} in it if there are regions. Empty for a gateway's default. */}}
{{- define "gamegrid.webTransportUrl" -}}
{{- if .Values.gateway.webTransport.url -}}
{{ .Values.gateway.webTransport.url }}
{{- else if include "gamegrid.hasRegions" . -}}
{{- $origin := include "gamegrid.publicUrl" . | regexFind "^wss?://[^/]*" -}}
{{- $isOnPort80 := and (hasPrefix "ws:" $origin) (not (regexMatch ":([0-9]|\\{number\\})+$" $origin)) -}}
{{ regexReplaceAll "^wss?" $origin "https" }}{{ if $isOnPort80 }}:80{{ end }}
{{- end -}}
{{- end }}
