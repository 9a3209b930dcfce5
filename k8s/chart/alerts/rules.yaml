# Alerts for every gamegrid world that a Prometheus scrapes. They expect the target labels
# namespace, pod, world and role. gamegrid's docs/runbook.md has an entry for each.
groups:
  - name: gamegrid-world
    rules:
      - alert: GamegridWorldStalled
        expr: |
          max by (namespace, world) (gamegrid_world_state{state=~"starting|paused|stopping"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.world }} commits no ticks."
      - alert: GamegridReplayDiffers
        expr: max by (namespace, world) (gamegrid_node_diverged_zones) > 0
        labels: {severity: critical}
        annotations:
          summary: "A zone of {{ $labels.world }} replays another past than the stored one."
      - alert: GamegridNotDeterministic
        expr: sum by (namespace, world) (gamegrid_node_nondeterministic_steps_total) > 0
        labels: {severity: warning}
        annotations:
          summary: "Steps of {{ $labels.world }} give other results when they run again."
      - alert: GamegridWorldSlow
        expr: |
          0 < sum by (namespace, world) (rate(gamegrid_committed_ticks_total[2m]))
            * max by (namespace, world) (gamegrid_tick_length_seconds) < 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.world }} runs at {{ $value | humanizePercentage }} of its tick rate."
      - alert: GamegridWorldStopped
        expr: max by (namespace, world) (gamegrid_world_state{state="stopped"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.world }} is stopped."
      - alert: GamegridWorldFull
        expr: max by (namespace, world) (gamegrid_refusing_logins) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.world }} is overloaded, and refuses logins."
      - alert: GamegridZoneOverloaded
        expr: sum by (namespace, world) (rate(gamegrid_node_skipped_ticks_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A zone of {{ $labels.world }} keeps skipping ticks."
      - alert: GamegridRollbacksCostly
        expr: |
          sum by (namespace, world) (rate(gamegrid_node_redone_steps_total[5m]))
            > 0.5 * sum by (namespace, world) (rate(gamegrid_node_steps_total[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.world }} runs more than half of its steps again."

  - name: gamegrid-cluster
    rules:
      - alert: GamegridNoLeader
        expr: |
          count by (namespace, world) (up{world!="", role=~"coordinator|zone-node|gateway"})
            unless on (namespace, world) gamegrid_coordinator_leader == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No coordinator leads {{ $labels.world }}."
      - alert: GamegridProcessDown
        expr: |
          max by (namespace, world, pod) (up{world!="", role=~"coordinator|zone-node|gateway"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} does not answer Prometheus."
      # A target that is no longer discovered has no `up` at all, so the two above say nothing of it.
      - alert: GamegridWorldVanished
        expr: |
          count by (namespace, world) (last_over_time(up{world!="", role=~"coordinator|zone-node|gateway"}[6h]))
            unless count by (namespace, world) (up{world!="", role=~"coordinator|zone-node|gateway"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus no longer finds any process of {{ $labels.world }}."
      - alert: GamegridNothingScraped
        expr: absent(up{world!="", role=~"coordinator|zone-node|gateway"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus finds no process of any world."
      - alert: GamegridCertificateExpiring
        expr: |
          min by (namespace, world, purpose) (gamegrid_certificate_expiry_timestamp_seconds > 0)
            - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate for {{ $labels.purpose }} in {{ $labels.world }} has less than a week left."
      - alert: GamegridCertificateExpired
        expr: |
          min by (namespace, world, purpose) (gamegrid_certificate_expiry_timestamp_seconds > 0) < time()
        labels: {severity: critical}
        annotations:
          summary: "The certificate for {{ $labels.purpose }} in {{ $labels.world }} has expired."
      - alert: GamegridTokenKeysStale
        expr: sum by (namespace, world) (rate(gamegrid_gateway_key_fetch_failures_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Gateways of {{ $labels.world }} cannot read the keys of a token issuer."
      - alert: GamegridNodesShort
        expr: |
          max by (namespace, world) (gamegrid_nodes_wanted)
            > max by (namespace, world) (gamegrid_nodes)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.world }} wants {{ $value }} zone nodes, and has fewer."
      # One lost node keeps the expression true for 15 minutes, so only a later loss fires it.
      - alert: GamegridFailoversRecur
        expr: sum by (namespace, world) (increase(gamegrid_failovers_total[15m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.world }} keeps losing zone nodes."
      - alert: GamegridEtcdUnreachable
        expr: min by (namespace, world) (gamegrid_etcd_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A process of {{ $labels.world }} cannot reach etcd."
      - alert: GamegridGatewaySlow
        expr: |
          histogram_quantile(0.99,
              sum by (namespace, world, pod, le) (rate(gamegrid_gateway_round_seconds_bucket[5m])))
            > on (namespace, world) group_left ()
              max by (namespace, world) (gamegrid_tick_length_seconds)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} takes longer than a tick to write to its clients."
      - alert: GamegridGatewayUnavailable
        expr: |
          sum by (namespace, world, pod) (rate(gamegrid_gateway_closes_total{reason="unavailable"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} keeps turning clients away."
      # Some always fail, as clients leave or lose their network. The pod that asked is not the one at fault.
      - alert: GamegridMovesFailing
        expr: |
          sum by (namespace, world) (rate(gamegrid_gateway_failed_moves_total[5m]))
            > 0.1 * sum by (namespace, world) (rate(gamegrid_gateway_moves_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Players of {{ $labels.world }} keep failing to move between gateways."

  - name: gamegrid-store
    rules:
      - alert: GamegridStoreSlow
        expr: |
          histogram_quantile(0.99,
            sum by (namespace, world, le) (rate(gamegrid_node_append_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The store of {{ $labels.world }} takes over 250 ms for some writes."
      - alert: GamegridStoreFailing
        expr: sum by (namespace, world) (rate(gamegrid_node_store_failures_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Zones of {{ $labels.world }} keep finding the store unavailable."
      - alert: GamegridStoreWentBack
        expr: time() - max by (namespace, world) (gamegrid_store_rewind_timestamp_seconds > 0) < 3600
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.world }} went back in time, and lost committed ticks."
      - alert: GamegridEntitiesSetAside
        expr: max by (namespace, world) (gamegrid_set_aside_entities) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Game code has failed on {{ $value }} entities of {{ $labels.world }}."
      - alert: GamegridIncidents
        expr: |
          sum by (namespace, world) (rate(gamegrid_node_failed_inputs_total[5m])) > 0
            or sum by (namespace, world) (rate(gamegrid_node_failed_views_total[5m])) > 0
            or sum by (namespace, world) (rate(gamegrid_node_dropped_messages_total[5m])) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Entities of {{ $labels.world }} lose inputs, messages or parts of their views."
      - alert: GamegridMailUndeliverable
        expr: max by (namespace, world) (gamegrid_undeliverable_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.world }} holds {{ $value }} undeliverable letters."
      - alert: GamegridMailPilingUp
        expr: max by (namespace, world) (gamegrid_unread_letters) > 100000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The mailboxes of {{ $labels.world }} hold over 100,000 letters."
