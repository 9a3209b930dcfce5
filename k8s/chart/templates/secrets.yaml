{{- if not .Values.secrets.existingSecret }}
{{- $id := list . "secrets" }}
{{- $kept := include "gamegrid.kept" $id | fromYaml }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
  annotations:
    # The login service holds a copy of the token secret.
    helm.sh/resource-policy: keep
data:
  {{- range list "cluster-secret" "token-secret" "admin-token" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
{{- with .Values.store.url }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "gamegrid.metadata" (list $ "store") | nindent 2 }}
data:
  url: {{ b64enc . | quote }}
{{- end }}
