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
{{- /* With no CPU limit, a gateway would count every core of its machine. */}}
{{- $given := empty (($values.resources).limits).cpu | ternary "requests.cpu" "limits.cpu" }}
{{- $env := list (dict "name" "GAMEGRID_THREADS" "valueFrom" (dict "resourceFieldRef" (dict "resource" $given "divisor" "1"))) }}
{{- $hasRegions := include "gamegrid.hasRegions" . }}
{{- if $hasRegions }}
{{- $url := include "gamegrid.publicUrl" . | replace "{name}" "$(POD_NAME)" | replace "{number}" "$(POD_NUMBER)" }}
{{- $args = append $args (print "--public-url=" $url) }}
{{- $number := dict "fieldRef" (dict "fieldPath" "metadata.labels['apps.kubernetes.io/pod-index']") }}
{{- $env = append $env (dict "name" "POD_NUMBER" "valueFrom" $number) }}
{{- end }}
{{- $_ := set $pod "env" $env }}
{{- $hasWebTransport := include "gamegrid.hasWebTransport" . }}
{{- if $hasWebTransport }}
{{- $url := include "gamegrid.webTransportUrl" . | replace "{name}" "$(POD_NAME)" | replace "{number}" "$(POD_NUMBER)" }}
{{- $args = append $args (empty $url | ternary "--webtransport" (print "--webtransport-url=" $url)) }}
{{- /* Services name it by number, as a merge by the client can drop this entry from a pod. */}}
{{- $_ := set $pod "udpPorts" (dict "webtransport" 7777) }}
{{- end }}
{{- $shared := print .Release.Name "-gateway" }}
{{- /* The name of each gateway's pod and Service, to its number. */}}
{{- $own := dict }}
{{- range include "gamegrid.gatewayNumbers" . | fromJsonArray }}
{{- $_ := set $own (printf "%s-%d" $shared (int .)) (int .) }}
{{- end }}
{{- $onService := dict }}
{{- $onIngress := dict }}
{{- if $values.tlsSecret }}
{{- /* Beside appProtocol, each controller has its own way to be told that a backend speaks TLS. */}}
{{- if .Values.ingress.enabled }}
{{- $onService = dict "traefik.ingress.kubernetes.io/service.serversscheme" "https" "cloud.google.com/app-protocols" `{"game":"HTTPS"}` "projectcontour.io/upstream-protocol.tls" "game" "konghq.com/protocol" "https" }}
{{- $onIngress = dict "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS" "alb.ingress.kubernetes.io/backend-protocol" "HTTPS" "haproxy.org/server-ssl" "true" "haproxy-ingress.github.io/backend-protocol" "h1-ssl" "nginx.org/ssl-services" (prepend (keys $own | sortAlpha) $shared | join ",") }}
{{- end }}
{{- $args = concat $args (list "--tls-cert=/etc/gamegrid/tls/tls.crt" "--tls-key=/etc/gamegrid/tls/tls.key") }}
{{- end }}
apiVersion: apps/v1
kind: {{ include "gamegrid.gatewayKind" . }}
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  {{- if eq .Values.autoscaling.mode "none" }}
  replicas: {{ int $values.minReplicas }}
  {{- end }}
  {{- if $hasRegions }}
  serviceName: {{ $shared }}
  # Otherwise a pod that waits for a refused build would hold up scaling, and its own rollback.
  podManagementPolicy: Parallel
  {{- with $values.regions.firstPort }}
  # A pod cannot add, so its number is its port.
  ordinals: {start: {{ int . }}}
  {{- end }}
  {{- else }}
  # A new pod is ready only once its build has the world, so no page is served ahead of its game.
  # With all new pods there first, clients spread over them instead of piling onto the first.
  strategy:
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  {{- end }}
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
  {{- with mergeOverwrite (deepCopy $onService) $values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $values.service.type }}
  selector:
    {{- include "gamegrid.selector" $id | nindent 4 }}
  ports:
    - {name: game, port: {{ int $values.service.port }}, targetPort: game{{ if $values.tlsSecret }}, appProtocol: https{{ end }}}
    {{- if and $hasWebTransport (not $hasRegions) }}
    - {name: webtransport, port: {{ int $values.service.port }}, targetPort: 7777, protocol: UDP}
    {{- end }}
{{- range $name, $number := $own }}
{{- $service := $values.regions.service | default dict }}
{{- $port := empty $values.regions.firstPort | ternary (int $values.service.port) $number }}
{{- $hasNodePort := and $values.regions.firstPort (eq (toString $service.type) "NodePort") }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels:
    {{- include "gamegrid.labels" $id | nindent 4 }}
  {{- with mergeOverwrite (deepCopy $onService) ($service.annotations | default dict) }}
  annotations:
    {{- toYaml . | replace "{name}" $name | replace "{number}" (toString $number) | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type | default "ClusterIP" }}
  # A gateway has its region before a probe finds it ready, and keeps it while it lingers.
  publishNotReadyAddresses: true
  selector:
    {{- include "gamegrid.selector" $id | nindent 4 }}
    statefulset.kubernetes.io/pod-name: {{ $name }}
  ports:
    - name: game
      port: {{ $port }}
      targetPort: game
      {{- if $hasNodePort }}
      nodePort: {{ $port }}
      {{- end }}
      {{- if $values.tlsSecret }}
      appProtocol: https
      {{- end }}
    {{- if $hasWebTransport }}
    - {name: webtransport, port: {{ $port }}, targetPort: 7777, protocol: UDP{{ if $hasNodePort }}, nodePort: {{ $port }}{{ end }}}
    {{- end }}
{{- end }}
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
          {{- range $name, $_ := $own }}
          - path: /{{ $name }}
            pathType: Exact
            backend:
              service: {name: {{ $name }}, port: {name: game}}
          {{- end }}
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ $shared }}, port: {name: game}}
{{- end }}
{{- end }}
