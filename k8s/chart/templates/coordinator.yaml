{{- $id := list . "coordinator" }}
{{- $values := .Values.coordinator }}
{{- $pod := dict "root" . "role" "coordinator" "values" $values "linger" 3 "grace" 30 }}
{{- $_ := set $pod "secrets" (dict "GAMEGRID_ADMIN_TOKEN" "admin-token") }}
{{- $args := list (printf "--listen=%s:7700" .Values.listenHost) "--handover" "--forward-admin" }}
{{- with $values.splitAt }}
{{- $args = append $args (printf "--split-at=%d" (int64 .)) }}
{{- end }}
{{- with $values.maxPlayers }}
{{- $args = append $args (printf "--max-players=%d" (int64 .)) }}
{{- end }}
{{- if eq .Values.autoscaling.mode "coordinator" }}
{{- $args = append $args (printf "--autoscaler=%s:7443" .Values.listenHost) }}
{{- $args = append $args "--autoscaler-cert=/etc/gamegrid/autoscaler/tls.crt" }}
{{- $args = append $args "--autoscaler-key=/etc/gamegrid/autoscaler/tls.key" }}
{{- $secret := .Values.autoscaling.coordinator.tlsSecret | default (print .Release.Name "-autoscaler") }}
{{- $_ := merge $pod (dict "hasToken" true "ports" (dict "autoscaler" 7443) "files" (dict "autoscaler" $secret)) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
  annotations:
    {{- /* For checks.yaml, also after `kubectl set image`. */}}
    gamegrid/chart-image: {{ include "gamegrid.image" . | quote }}
spec:
  replicas: {{ int $values.replicas }}
  # The world goes to a new build when the old coordinators end, and they end only once new ones are ready.
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "gamegrid.selector" $id | nindent 6 }}
  template:
    {{- include "gamegrid.pod" (set $pod "args" $args) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  selector:
    {{- include "gamegrid.selector" $id | nindent 4 }}
  ports:
    - {name: admin, port: 7778, targetPort: admin}
