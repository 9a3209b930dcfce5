{{- if include "gamegrid.hasTrialEtcd" . }}
{{- $id := list . "etcd" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  selector:
    {{- include "gamegrid.selector" $id | nindent 4 }}
  ports:
    - {name: client, port: 2379}
---
# It holds nothing that the roles do not write again, so it needs no lasting volume.
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "gamegrid.selector" $id | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gamegrid.labels" $id | nindent 8 }}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- include "gamegrid.podSecurity" 65532 | nindent 8 }}
      containers:
        - name: etcd
          image: {{ quote .Values.trial.etcd.image }}
          command:
            - etcd
            - --data-dir=/data/etcd
            - --listen-client-urls=http://{{ .Values.listenHost }}:2379
            - --advertise-client-urls=http://{{ .Release.Name }}-etcd:2379
            - --auto-compaction-retention=1h
          ports:
            - {name: client, containerPort: 2379}
          readinessProbe:
            httpGet: {path: /health, port: client}
            periodSeconds: 5
            timeoutSeconds: 10
          resources:
            {{- toYaml .Values.trial.etcd.resources | nindent 12 }}
          securityContext:
            {{- include "gamegrid.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - {name: data, emptyDir: {}}
{{- end }}
