{{- range $role, $values := dict "coordinator" .Values.coordinator "zone-node" .Values.zoneNode "gateway" .Values.gateway }}
{{- $id := list $ $role }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  maxUnavailable: {{ toJson $values.maxEvicted }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "gamegrid.selector" $id | nindent 6 }}
{{- end }}
