{{/* Templates that take a list get the root context and a component, such as "zone-node". */}}

{{- define "gamegrid.selector" -}}
app.kubernetes.io/name: gamegrid
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "gamegrid.labels" -}}
{{ include "gamegrid.selector" . }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* It ends in the labels, so that a caller can add some. */}}
{{- define "gamegrid.metadata" -}}
name: {{ (first .).Release.Name }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "gamegrid.labels" . | nindent 2 }}
{{- end }}

{{/* Selects the pods of all three roles. */}}
{{- define "gamegrid.roles" -}}
matchLabels:
  app.kubernetes.io/name: gamegrid
  app.kubernetes.io/instance: {{ .Release.Name | quote }}
matchExpressions:
  - {key: app.kubernetes.io/component, operator: In, values: [coordinator, zone-node, gateway]}
{{- end }}

{{- define "gamegrid.image" -}}
{{- $image := .Values.image -}}
{{- $tag := ternary $image.tag (toString (int64 $image.tag)) (kindIs "string" $image.tag) -}}
{{ $image.repository }}{{ with $tag }}:{{ . }}{{ end }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "gamegrid.secretName" -}}
{{ .Values.secrets.existingSecret | default (print .Release.Name "-secrets") }}
{{- end }}

{{/* These two are empty if false. */}}
{{- define "gamegrid.hasTrialStore" -}}
{{ if and .Values.trial.enabled (not .Values.store.url) (not .Values.store.existingSecret) }}true{{ end }}
{{- end }}

{{- define "gamegrid.hasTrialEtcd" -}}
{{ if and .Values.trial.enabled (not .Values.etcd.urls) }}true{{ end }}
{{- end }}

{{/* The data of one of this release's Secrets as it is in the cluster, as YAML. */}}
{{- define "gamegrid.kept" -}}
{{- $release := (first .).Release -}}
{{ (lookup "v1" "Secret" $release.Namespace (print $release.Name "-" (last .))).data | default dict | toYaml }}
{{- end }}

{{/*
The labels by which Prometheus finds an object. It takes the root context, the labels that were given, and the name of the
selector. kube-prometheus-stack sees only what has its own release's name as a label.
*/}}
{{- define "gamegrid.selectedBy" -}}
{{- $labels := index . 1 | default dict | deepCopy -}}
{{- $selector := last . -}}
{{- if not $labels -}}
{{- range (lookup "monitoring.coreos.com/v1" "Prometheus" "" "").items -}}
{{- $labels = merge $labels (dig "spec" $selector "matchLabels" dict .) -}}
{{- end -}}
{{- end -}}
{{ $labels | default (dict "release" "kube-prometheus-stack") | toYaml }}
{{- end }}
