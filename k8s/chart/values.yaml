# The game, built with the Dockerfile beside this chart. Every role runs it.
image:
  repository: ""
  # Give a tag, in quotes, or a digest. Never move a tag: pods that start later would run another build.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# PostgreSQL, which holds the world. Give one of the two, or set trial.enabled.
store:
  # postgres://USER:PASSWORD@HOST/DATABASE?sslmode=verify-full
  url: ""
  # A Secret with that URL under `secretKey`.
  existingSecret: ""
  secretKey: url

# etcd, which says who leads. Not the one that Kubernetes itself uses.
etcd:
  urls: []
  # Each world needs its own. Empty: /gamegrid/NAMESPACE/RELEASE.
  prefix: ""
  # A Secret with `username` and `password`.
  loginSecret: ""
  # A Secret with `ca.crt`. Needed for https://.
  caSecret: ""
  # A Secret with `tls.crt` and `tls.key`, to show to etcd.
  clientSecret: ""

# Starts one PostgreSQL and one etcd, unless given above. They have no replica and no backup.
trial:
  enabled: false
  postgres:
    # It must have `sh`, `initdb`, `postgres` and `pg_isready` on its path, and a user 999.
    image: postgres:17-bookworm
    # Without a volume claim, the world ends with the pod.
    persistent: true
    size: 8Gi
    storageClass: ""
    resources:
      requests: {cpu: 100m, memory: 256Mi}
  etcd:
    image: registry.k8s.io/etcd:3.5.21-0
    resources:
      requests: {cpu: 20m, memory: 64Mi}

secrets:
  # A Secret with `cluster-secret`, `token-secret` and `admin-token`. Empty: the chart makes one, and keeps it
  # through upgrades and an uninstall. Argo CD and `helm template` cannot see it to keep it, so they need this.
  existingSecret: ""

# Mutual TLS between the roles. Without it their streams are authenticated, but plain.
linkTls:
  # A Secret with `ca.crt`, `tls.crt` and `tls.key`. The certificate serves as server and client.
  existingSecret: ""
  # The name in that certificate.
  serverName: ""

log:
  filter: info
  format: json

# "[::]" in a cluster with IPv6 pods.
listenHost: 0.0.0.0

# Added to every role's pods.
env: []
volumes: []
volumeMounts: []

coordinator:
  # One leads, and the others stand by.
  replicas: 2
  # Splits a zone that has more players than this. 0 goes by measured load, as a real world should.
  splitAt: 0
  # How many can be logged in. Others wait in a queue. 0 is no limit.
  maxPlayers: 0
  resources:
    requests: {cpu: 250m, memory: 128Mi}
  # Each role has these. `args` takes any further flag, such as --retention-seconds=600.
  args: []
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # Empty: spread over machines and availability zones where possible.
  topologySpreadConstraints: []
  # How many pods may be evicted at once.
  maxEvicted: 1

zoneNode:
  minReplicas: 2
  maxReplicas: 20
  # Zones on each node. Request one core for each.
  slots: 2
  resources:
    requests: {cpu: 2, memory: 512Mi}
  # The longest that a pod waits for its zones to move before it exits.
  drainSeconds: 25
  # Extra pods during an update. A new build starts on these alone, so less than 100% overloads it for a while.
  maxSurge: 100%
  args: []
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  topologySpreadConstraints: []
  maxEvicted: 1

gateway:
  minReplicas: 2
  maxReplicas: 10
  # The mean number of clients on a gateway that the autoscaler aims for.
  targetConnections: 1000
  # REPOSITORY:TAG of an image that gateways keep through updates, so that nobody reconnects. They serve its page.
  image: ""
  # Lets anyone log in without a token.
  allowGuests: false
  # Login providers, each as "ISS prefix=TEXT aud=NAME". gamegrid's docs/logins.md has the fields.
  tokenIssuers: []
  # The networks of the Ingress controller or load balancer, which is then believed about its clients' addresses.
  trustedProxies: []
  # A Secret with `tls.crt` and `tls.key`, for gateways to serve wss:// themselves. An Ingress is then told to use TLS too.
  tlsSecret: ""
  service:
    type: ClusterIP
    port: 7777
    annotations: {}
  # Gives each gateway an address of its own and a part of the world, and moves players to the gateway of their part.
  # Gateways are then a StatefulSet, with a Service for each up to maxReplicas.
  regions:
    enabled: false
    # Where players reach one gateway. {name} is the name of its pod and its Service, and {number} the end of that name.
    # Empty: /{name} at the Ingress.
    url: ""
    # Numbers the gateways from this port, and gives each Service its number as its port, and as its node port if it is
    # a NodePort. 0: they count from 0, and all have gateway.service.port.
    firstPort: 0
    service:
      type: ClusterIP
      # They can hold {name} and {number}.
      annotations: {}
  # Offers WebTransport, on UDP beside the game's port. The image must be built with that feature. With regions, each
  # gateway's own Service has the port. Otherwise the shared one has, which needs tlsSecret.
  webTransport:
    enabled: false
    # Where players reach that port, as https://HOST:PORT. With regions, it holds {name} or {number}.
    # Empty: the host and port of regions.url, or without regions the host of a player's WebSocket and 7777.
    url: ""
  # How long a stopping pod goes on serving, so that load balancers drop it before its clients resume.
  lingerSeconds: 5
  # A gateway has up to a thread for each core of its limit, or else of its request.
  resources:
    requests: {cpu: 1, memory: 256Mi}
  args: []
  env: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  topologySpreadConstraints: []
  maxEvicted: 1

# For players. The admin API is never exposed.
ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

autoscaling:
  # coordinator:        the coordinators serve the external metrics API. A cluster has room for one such server.
  # keda:               KEDA reads Prometheus.
  # prometheus-adapter: it serves the metrics from Prometheus.
  # none:               each role runs its minReplicas.
  mode: coordinator
  # The HorizontalPodAutoscalers' `behavior`.
  zoneNodeBehavior: {}
  gatewayBehavior: {}
  coordinator:
    # A Secret with `tls.crt` and `tls.key` for RELEASE-autoscaler.NAMESPACE.svc. Empty: the chart makes one.
    tlsSecret: ""
    # With tlsSecret, either its authority in PEM or annotations that have cert-manager put it in.
    caBundle: ""
    apiServiceAnnotations: {}
  keda:
    prometheusUrl: ""
    # A TriggerAuthentication, and the trigger's `authModes`.
    authentication: ""
    authModes: ""

networkPolicy:
  enabled: true
  # Who may reach the metrics and the admin API, which also needs its token. By default, any pod.
  adminFrom:
    - namespaceSelector: {}

monitoring:
  # ConfigMaps for Grafana's sidecar. One release's serve all worlds.
  dashboards:
    enabled: true
    labels:
      grafana_dashboard: "1"
    annotations: {}
  # These two need the Prometheus Operator. One release's rules serve all worlds.
  # Empty `labels`: those that the cluster's Prometheus selects by, or else `release: kube-prometheus-stack`.
  podMonitor:
    enabled: false
    interval: 15s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
