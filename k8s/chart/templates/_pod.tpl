{{/*
The pod of a role. It takes a dict:
  root, role     the root context, and the command
  values         the role's values
  args, secrets  its own flags, and the keys of the release's Secret by their variables
  env            its own variables
  ports          its ports by name, beside `link` and `admin`
  udpPorts       the same for UDP
  files          Secrets to mount, by the name of their folder in /etc/gamegrid
  linger, grace  the seconds before SIGTERM, and from then until SIGKILL
  image          in place of the release's
  hasToken       whether it talks to Kubernetes
*/}}
{{- define "gamegrid.pod" -}}
{{- $root := .root -}}
{{- $all := .root.Values -}}
{{- $id := list .root .role -}}
{{- $files := dict -}}
{{- $shared := dict "etcd-ca" $all.etcd.caSecret "etcd-client" $all.etcd.clientSecret "link" $all.linkTls.existingSecret -}}
{{- range $folder, $secret := merge $shared (.files | default dict) -}}
{{- if $secret }}{{ $_ := set $files $folder $secret }}{{ end -}}
{{- end -}}
metadata:
  labels:
    {{- merge (include "gamegrid.labels" $id | fromYaml) .values.podLabels | toYaml | nindent 4 }}
  annotations:
    {{- /* SIGTERM drains every role, so a cluster autoscaler may always evict one. */}}
    {{- $annotations := dict "cluster-autoscaler.kubernetes.io/safe-to-evict" "true" }}
    {{- with $all.store.url }}{{ $_ := set $annotations "checksum/store" (sha256sum .) }}{{ end }}
    {{- mergeOverwrite $annotations .values.podAnnotations | toYaml | nindent 4 }}
spec:
  serviceAccountName: {{ $root.Release.Name }}-{{ .role }}
  automountServiceAccountToken: {{ .hasToken | default false }}
  # A Service's variables could be taken for settings.
  enableServiceLinks: false
  terminationGracePeriodSeconds: {{ add .linger .grace }}
  securityContext:
    {{- include "gamegrid.podSecurity" 65532 | nindent 4 }}
  {{- with $all.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $key, $value := pick .values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- if $value }}
  {{- dict $key $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  topologySpreadConstraints:
    {{- with .values.topologySpreadConstraints }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      matchLabelKeys: [pod-template-hash]
      labelSelector:
        matchLabels:
          {{- include "gamegrid.selector" $id | nindent 10 }}
    {{- end }}
    {{- end }}
  containers:
    - name: {{ .role }}
      image: {{ .image | default (include "gamegrid.image" $root) | quote }}
      imagePullPolicy: {{ $all.image.pullPolicy }}
      args:
        - {{ .role }}
        - --advertise=$(POD_IP)
        - --admin={{ $all.listenHost }}:7778
        - {{ print "--log=" $all.log.filter | quote }}
        - --log-format={{ $all.log.format }}
        {{- if $all.etcd.caSecret }}
        - --etcd-ca=/etc/gamegrid/etcd-ca/ca.crt
        {{- end }}
        {{- if $all.etcd.clientSecret }}
        - --etcd-cert=/etc/gamegrid/etcd-client/tls.crt
        - --etcd-key=/etc/gamegrid/etcd-client/tls.key
        {{- end }}
        {{- if $all.linkTls.existingSecret }}
        - --link-ca=/etc/gamegrid/link/ca.crt
        - --link-cert=/etc/gamegrid/link/tls.crt
        - --link-key=/etc/gamegrid/link/tls.key
        - --link-server-name={{ $all.linkTls.serverName }}
        {{- end }}
        {{- concat .args .values.args | toYaml | nindent 8 }}
      env:
        {{- include "gamegrid.env" $root | nindent 8 }}
        {{- range $variable, $key := .secrets }}
        - name: {{ $variable }}
          valueFrom:
            secretKeyRef:
              name: {{ include "gamegrid.secretName" $root | quote }}
              key: {{ $key }}
              {{- /* Public keys or guests can take its place. A gateway with none of these says so. */}}
              optional: {{ eq $key "token-secret" }}
        {{- end }}
        {{- with concat (.env | default list) $all.env .values.env }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      ports:
        - {name: link, containerPort: 7700}
        - {name: admin, containerPort: 7778}
        {{- range $name, $port := .ports }}
        - {name: {{ $name }}, containerPort: {{ $port }}}
        {{- end }}
        {{- range $name, $port := .udpPorts }}
        - {name: {{ $name }}, containerPort: {{ $port }}, protocol: UDP}
        {{- end }}
      readinessProbe:
        httpGet: {path: /readyz, port: admin}
        periodSeconds: 2
        timeoutSeconds: 5
      # Failover takes a second and needs no probe. This only clears away a process that hangs for a minute.
      livenessProbe:
        httpGet: {path: /healthz, port: admin}
        periodSeconds: 10
        timeoutSeconds: 5
        failureThreshold: 6
      {{- with .linger }}
      lifecycle:
        preStop: {sleep: {seconds: {{ int . }}}}
      {{- end }}
      terminationMessagePolicy: FallbackToLogsOnError
      resources:
        {{- toYaml .values.resources | nindent 8 }}
      securityContext:
        {{- include "gamegrid.containerSecurity" . | nindent 8 }}
  {{- if or $files $all.volumes $all.volumeMounts }}
      volumeMounts:
        {{- range $folder, $_ := $files }}
        - {name: {{ $folder }}, mountPath: /etc/gamegrid/{{ $folder }}, readOnly: true}
        {{- end }}
        {{- with $all.volumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    {{- range $folder, $secret := $files }}
    - {name: {{ $folder }}, secret: {secretName: {{ quote $secret }}, defaultMode: 0440}}
    {{- end }}
    {{- with $all.volumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- end }}
{{- end }}

{{/* The store is a variable, so that `verify` finds it when it is run inside a pod. */}}
{{- define "gamegrid.env" -}}
{{- $name := .Release.Name -}}
- name: POD_IP
  valueFrom: {fieldRef: {fieldPath: status.podIP}}
- name: POD_NAME
  valueFrom: {fieldRef: {fieldPath: metadata.name}}
- name: GAMEGRID_CLUSTER_SECRET
  valueFrom: {secretKeyRef: {name: {{ include "gamegrid.secretName" . | quote }}, key: cluster-secret}}
- name: GAMEGRID_STORE
  valueFrom:
    {{- with .Values.store.existingSecret }}
    secretKeyRef: {name: {{ quote . }}, key: {{ quote $.Values.store.secretKey }}}
    {{- else }}
    secretKeyRef: {name: {{ $name }}-{{ include "gamegrid.hasTrialStore" . | empty | ternary "store" "postgres" }}, key: url}
    {{- end }}
- name: GAMEGRID_ETCD
  value: {{ join "," .Values.etcd.urls | default (printf "http://%s-etcd:2379" $name) | quote }}
- name: GAMEGRID_ETCD_PREFIX
  value: {{ .Values.etcd.prefix | default (printf "/gamegrid/%s/%s" .Release.Namespace $name) | quote }}
{{- with .Values.etcd.loginSecret }}
- name: GAMEGRID_ETCD_USER
  valueFrom: {secretKeyRef: {name: {{ quote . }}, key: username}}
- name: GAMEGRID_ETCD_PASSWORD
  valueFrom: {secretKeyRef: {name: {{ quote . }}, key: password}}
{{- end }}
{{- end }}

{{/* It takes the user's number. With the next, it meets the `restricted` Pod Security Standard. */}}
{{- define "gamegrid.podSecurity" -}}
runAsNonRoot: true
runAsUser: {{ . }}
runAsGroup: {{ . }}
fsGroup: {{ . }}
fsGroupChangePolicy: OnRootMismatch
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "gamegrid.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}
