{{- if eq .Values.autoscaling.mode "coordinator" }}
{{- $id := list . "autoscaler" }}
{{- $values := .Values.autoscaling.coordinator }}
{{- $authority := b64enc $values.caBundle }}
{{- if not $values.tlsSecret }}
{{- $tls := include "gamegrid.kept" $id | fromYaml }}
{{- if not $tls }}
{{- $host := printf "%s-autoscaler.%s.svc" .Release.Name .Release.Namespace }}
{{- $ca := genCA "gamegrid" 3650 }}
{{- $leaf := genSignedCert "gamegrid-autoscaler" nil (list $host) 3650 $ca }}
{{- $tls = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
{{- $authority = get $tls "ca.crt" }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $tls | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  selector:
    {{- include "gamegrid.selector" (list . "coordinator") | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: autoscaler}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.external.metrics.k8s.io
  labels:
    {{- include "gamegrid.labels" $id | nindent 4 }}
  {{- with $values.apiServiceAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  group: external.metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: {{ .Release.Name }}-autoscaler, namespace: {{ quote .Release.Namespace }}, port: 443}
  {{- with $authority }}
  caBundle: {{ quote . }}
  {{- end }}
---
# The only right that any role has: to read the one ConfigMap that says how to recognise the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gamegrid:{{ .Release.Namespace }}:{{ .Release.Name }}
  namespace: kube-system
  labels:
    {{- include "gamegrid.labels" $id | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-coordinator, namespace: {{ quote .Release.Namespace }}}
{{- end }}
