{{- $id := list . "zone-node" }}
{{- $values := .Values.zoneNode }}
{{- $pod := dict "root" . "role" "zone-node" "values" $values "linger" 0 "grace" (add $values.drainSeconds 10) }}
{{- $args := list (printf "--listen=%s:7700" .Values.listenHost) "--name=$(POD_NAME)" "--handover" }}
{{- $args = append $args (printf "--slots=%d" (int $values.slots)) }}
{{- $args = append $args (printf "--drain-seconds=%d" (int $values.drainSeconds)) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  {{- if eq .Values.autoscaling.mode "none" }}
  replicas: {{ int $values.minReplicas }}
  {{- end }}
  # A node of a new build is not ready until that build has the world, so the old nodes stay until they have handed it over.
  strategy:
    rollingUpdate: {maxSurge: {{ toJson $values.maxSurge }}, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "gamegrid.selector" $id | nindent 6 }}
  template:
    {{- include "gamegrid.pod" (set $pod "args" $args) | nindent 4 }}
