{{- $id := list . "gateway" }}
{{- $values := .Values.gateway }}
{{- $pod := dict "root" . "role" "gateway" "values" $values "linger" $values.lingerSeconds "grace" 15 }}
{{- $_ := set $pod "secrets" (dict "GAMEGRID_TOKEN_SECRET" "token-secret") }}
{{- $_ := merge $pod (dict "ports" (dict "game" 7777) "files" (dict "tls" $values.tlsSecret)) }}
{{- $host := .Values.listenHost }}
{{- $args := list (printf "--listen=%s:7777" $host) (printf "--link=%s:7700" $host) "--name=$(POD_NAME)" }}
{{- /* Another image never has the world's build, and would wait for ever. */}}
{{- if $values.image }}
{{- $_ := set $pod "image" $values.image }}
{{- else }}
{{- $args = append $args "--handover" }}
{{- end }}
{{- if $values.allowGuests }}
{{- $args = append $args "--allow-guests" }}
{{- end }}
{{- range $values.tokenIssuers }}
{{- $args = append $args (print "--token-issuer=" .) }}
{{- end }}
{{- with $values.trustedProxies }}
{{- $args = append $args (print "--trusted-proxies=" (join "," .)) }}
{{- end }}
{{- $onService := dict }}
{{- $onIngress := dict }}
{{- if $values.tlsSecret }}
{{- /* Beside appProtocol, each controller has its own way to be told that a backend speaks TLS. */}}
{{- if .Values.ingress.enabled }}
{{- $onService = dict "traefik.ingress.kubernetes.io/service.serversscheme" "https" "cloud.google.com/app-protocols" `{"game":"HTTPS"}` "projectcontour.io/upstream-protocol.tls" "game" "konghq.com/protocol" "https" }}
{{- $onIngress = dict "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS" "alb.ingress.kubernetes.io/backend-protocol" "HTTPS" "haproxy.org/server-ssl" "true" "haproxy-ingress.github.io/backend-protocol" "h1-ssl" "nginx.org/ssl-services" (print .Release.Name "-gateway") }}
{{- end }}
{{- $args = concat $args (list "--tls-cert=/etc/gamegrid/tls/tls.crt" "--tls-key=/etc/gamegrid/tls/tls.key") }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  {{- if eq .Values.autoscaling.mode "none" }}
  replicas: {{ int $values.minReplicas }}
  {{- end }}
  # A new pod is ready only once its build has the world, so no page is served ahead of its game.
  # With all new pods there first, clients spread over them instead of piling onto the first.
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
  {{- with mergeOverwrite $onService $values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $values.service.type }}
  selector:
    {{- include "gamegrid.selector" $id | nindent 4 }}
  ports:
    - {name: game, port: {{ int $values.service.port }}, targetPort: game{{ if $values.tlsSecret }}, appProtocol: https{{ end }}}
{{- with .Values.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
  {{- with mergeOverwrite $onIngress .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - {hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $.Release.Name }}-gateway, port: {name: game}}
{{- end }}
{{- end }}
