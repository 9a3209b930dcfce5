{{- if include "gamegrid.hasTrialStore" . }}
{{- $id := list . "postgres" }}
{{- $name := print .Release.Name "-postgres" }}
{{- $values := .Values.trial.postgres }}
{{- $password := get (include "gamegrid.kept" $id | fromYaml) "password" | b64dec | default (randAlphaNum 32) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
  {{- if $values.persistent }}
  annotations:
    # The volume outlives the release, and opens only with this.
    helm.sh/resource-policy: keep
  {{- end }}
data:
  password: {{ b64enc $password | quote }}
  url: {{ printf "postgres://gamegrid:%s@%s:5432/postgres?sslmode=disable" $password $name | b64enc | quote }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  selector:
    {{- include "gamegrid.selector" $id | nindent 4 }}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "gamegrid.metadata" $id | nindent 2 }}
spec:
  serviceName: {{ $name }}
  replicas: 1
  selector:
    matchLabels:
      {{- include "gamegrid.selector" $id | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gamegrid.labels" $id | nindent 8 }}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        {{- include "gamegrid.podSecurity" 999 | nindent 8 }}
      containers:
        - name: postgres
          image: {{ quote $values.image }}
          # The folder gets its name last, so that a start that is cut short leaves no half of one.
          command:
            - sh
            - -ec
            - |
              if [ ! -d /data/world ]; then
                rm -rf /data/new
                initdb -D /data/new -U gamegrid -A scram-sha-256 --pwfile /secret/password -E UTF8 --no-locale
                echo 'host all all all scram-sha-256' > /data/new/pg_hba.conf
                mv /data/new /data/world
              fi
              chmod 700 /data/world
              exec postgres -D /data/world -h '*' -k '' -c max_connections=500
          ports:
            - {name: postgres, containerPort: 5432}
          readinessProbe:
            exec: {command: [pg_isready, -q, -h, localhost, -U, gamegrid, -t, "10"]}
            periodSeconds: 5
            timeoutSeconds: 15
          resources:
            {{- toYaml $values.resources | nindent 12 }}
          securityContext:
            {{- include "gamegrid.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secret, mountPath: /secret, readOnly: true}
      volumes:
        - {name: secret, secret: {secretName: {{ $name }}, defaultMode: 0440}}
  {{- if not $values.persistent }}
        - {name: data, emptyDir: {}}
  {{- else }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $values.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ toJson $values.size }}}
  {{- end }}
{{- end }}
