{{- if .Values.networkPolicy.enabled }}
{{- $components := list "coordinator" "zone-node" "gateway" }}
{{- if include "gamegrid.hasTrialStore" . }}{{ $components = append $components "postgres" }}{{ end }}
{{- if include "gamegrid.hasTrialEtcd" . }}{{ $components = append $components "etcd" }}{{ end }}
{{- range $component := $components }}
{{- $isRole := not (has $component (list "postgres" "etcd")) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "gamegrid.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "gamegrid.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            {{- include "gamegrid.roles" $ | nindent 12 }}
      ports:
        {{- if $isRole }}
        - port: 7700
        {{- else }}
        - port: {{ eq $component "postgres" | ternary 5432 2379 }}
        {{- end }}
    {{- if and $isRole $.Values.networkPolicy.adminFrom }}
    - from:
        {{- toYaml $.Values.networkPolicy.adminFrom | nindent 8 }}
      ports: [{port: 7778}]
    {{- end }}
    {{- if eq $component "gateway" }}
    - ports: [{port: 7777}{{ if include "gamegrid.hasWebTransport" $ }}, {port: 7777, protocol: UDP}{{ end }}]
    {{- else if eq $component "coordinator" }}
    - from:
        - podSelector:
            matchLabels:
              {{- include "gamegrid.selector" (list $ $component) | nindent 14 }}
      ports: [{port: 7778}]
    {{- if eq $.Values.autoscaling.mode "coordinator" }}
    # No selector can name the API server. This port asks for its certificate instead.
    - ports: [{port: 7443}]
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
