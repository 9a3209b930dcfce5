# Values for a cluster on a laptop: databases of its own, guest logins, small requests, and zones that
# split at 50 players.
trial:
  enabled: true
coordinator:
  splitAt: 50
  resources:
    requests: {cpu: 20m, memory: 32Mi}
zoneNode:
  slots: 1
  maxReplicas: 8
  resources:
    requests: {cpu: 50m, memory: 64Mi}
gateway:
  allowGuests: true
  resources:
    requests: {cpu: 50m, memory: 64Mi}
