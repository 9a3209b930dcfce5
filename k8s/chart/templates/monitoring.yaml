{{- with .Values.monitoring.dashboards }}
{{- if .enabled }}
{{- $values := . }}
{{- range $path, $_ := $.Files.Glob "dashboards/*.json" }}
{{- $name := base $path | trimSuffix ".json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gamegrid.metadata" (list $ (print "dashboard-" $name)) | nindent 2 }}
    {{- with $values.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with $values.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  gamegrid-{{ $name }}.json: |
    {{- $.Files.Get $path | trim | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
{{- with .Values.monitoring.podMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "gamegrid.metadata" (list $ "metrics") | nindent 2 }}
    {{- include "gamegrid.selectedBy" (list $ .labels "podMonitorSelector") | nindent 4 }}
spec:
  selector:
    {{- include "gamegrid.roles" $ | nindent 4 }}
  podMetricsEndpoints:
    # The operator adds `namespace` and `pod`.
    - port: admin
      interval: {{ .interval }}
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance], targetLabel: world}
        - {sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: role}
{{- end }}
{{- end }}
{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "gamegrid.metadata" (list $ "alerts") | nindent 2 }}
    {{- include "gamegrid.selectedBy" (list $ .labels "ruleSelector") | nindent 4 }}
spec:
  {{- $.Files.Get "alerts/rules.yaml" | trim | nindent 2 }}
{{- end }}
{{- end }}
