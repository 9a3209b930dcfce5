# For `promtool test rules`. A series has a value each minute. A case without `exp_alerts` expects
# silence, and no alert may fire for the world `well`.
rule_files: [../../chart/alerts/rules.yaml]
tests:
  - name: a pause that lasts is a stall, and a short one is not
    interval: 1m
    input_series:
      - {series: 'gamegrid_world_state{world="sick", state="paused"}', values: 0 0 1x9}
      - {series: 'gamegrid_world_state{world="well", state="paused"}', values: 0 0 1 0 0 1 0x9}
      - {series: 'gamegrid_world_state{world="well", state="running"}', values: 1 1 0 1 1 0 1x9}
    alert_rule_test:
      - {alertname: GamegridWorldStalled, eval_time: 3m}
      - alertname: GamegridWorldStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {world: sick, severity: critical}
            exp_annotations: {summary: "sick commits no ticks."}

  - name: slowness is judged by the tick rate of each world, and a stop is none
    interval: 1m
    input_series:
      - {series: 'gamegrid_committed_ticks_total{world="sick"}', values: 0+600x10}
      - {series: 'gamegrid_tick_length_seconds{world="sick"}', values: 0.05x10}
      - {series: 'gamegrid_committed_ticks_total{world="well"}', values: 0+600x10}
      - {series: 'gamegrid_tick_length_seconds{world="well"}', values: 0.1x10}
      - {series: 'gamegrid_committed_ticks_total{world="stopped"}', values: 7x10}
      - {series: 'gamegrid_tick_length_seconds{world="stopped"}', values: 0.05x10}
    alert_rule_test:
      - {alertname: GamegridWorldSlow, eval_time: 4m}
      - alertname: GamegridWorldSlow
        eval_time: 9m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "sick runs at 50% of its tick rate."}

  - name: a world whose targets all vanish is missed, and one whose pods are replaced is not
    interval: 1m
    input_series:
      - {series: 'up{world="sick", role="gateway", pod="a"}', values: 1 1 stale}
      - {series: 'up{world="well", role="gateway", pod="a"}', values: 1 1 stale}
      - {series: 'up{world="well", role="gateway", pod="b"}', values: _ _ 1x8 stale}
    alert_rule_test:
      - {alertname: GamegridWorldVanished, eval_time: 3m}
      - alertname: GamegridWorldVanished
        eval_time: 9m
        exp_alerts:
          - exp_labels: {world: sick, severity: critical}
            exp_annotations: {summary: "Prometheus no longer finds any process of sick."}
      - {alertname: GamegridNothingScraped, eval_time: 14m}
      - alertname: GamegridNothingScraped
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Prometheus finds no process of any world."}

  - name: the certificate that ends first counts, and one that is not in use does not
    interval: 1m
    input_series:
      - {series: 'gamegrid_certificate_expiry_timestamp_seconds{world="sick", purpose="link", pod="a"}', values: 1200x30}
      - {series: 'gamegrid_certificate_expiry_timestamp_seconds{world="sick", purpose="link", pod="b"}', values: 9000000x30}
      - {series: 'gamegrid_certificate_expiry_timestamp_seconds{world="well", purpose="link"}', values: 9000000x30}
      - {series: 'gamegrid_certificate_expiry_timestamp_seconds{world="well", purpose="etcd"}', values: 0x30}
    alert_rule_test:
      - {alertname: GamegridCertificateExpiring, eval_time: 14m}
      - alertname: GamegridCertificateExpiring
        eval_time: 16m
        exp_alerts:
          - exp_labels: {world: sick, purpose: link, severity: warning}
            exp_annotations: {summary: "The certificate for link in sick has less than a week left."}
      - {alertname: GamegridCertificateExpired, eval_time: 19m}
      - alertname: GamegridCertificateExpired
        eval_time: 22m
        exp_alerts:
          - exp_labels: {world: sick, purpose: link, severity: critical}
            exp_annotations: {summary: "The certificate for link in sick has expired."}

  - name: one failed fetch of keys is no outage
    interval: 1m
    input_series:
      - {series: 'gamegrid_gateway_key_fetch_failures_total{world="sick"}', values: 0+6x10}
      - {series: 'gamegrid_gateway_key_fetch_failures_total{world="well"}', values: 0 1x9}
    alert_rule_test:
      - {alertname: GamegridTokenKeysStale, eval_time: 4m}
      - alertname: GamegridTokenKeysStale
        eval_time: 9m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "Gateways of sick cannot read the keys of a token issuer."}

  - name: a stop may last as long as an update
    interval: 1m
    input_series:
      - {series: 'gamegrid_world_state{world="sick", state="stopped"}', values: 1x20}
      - {series: 'gamegrid_world_state{world="well", state="stopped"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: GamegridWorldStopped, eval_time: 14m}
      - alertname: GamegridWorldStopped
        eval_time: 16m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "sick is stopped."}

  - name: a standby does not hide that the leader refuses logins
    interval: 1m
    input_series:
      - {series: 'gamegrid_refusing_logins{world="sick", pod="a"}', values: 1x5}
      - {series: 'gamegrid_refusing_logins{world="sick", pod="b"}', values: 0x5}
      - {series: 'gamegrid_refusing_logins{world="well"}', values: 0x5}
    alert_rule_test:
      - {alertname: GamegridWorldFull, eval_time: 1m}
      - alertname: GamegridWorldFull
        eval_time: 3m
        exp_alerts:
          - exp_labels: {world: sick, severity: critical}
            exp_annotations: {summary: "sick is overloaded, and refuses logins."}

  - name: one burst of skips is no overload
    interval: 1m
    input_series:
      - {series: 'gamegrid_node_skipped_ticks_total{world="sick"}', values: 0+60x10}
      - {series: 'gamegrid_node_skipped_ticks_total{world="well"}', values: 0 0 0 500x9}
    alert_rule_test:
      - {alertname: GamegridZoneOverloaded, eval_time: 4m}
      - alertname: GamegridZoneOverloaded
        eval_time: 7m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "A zone of sick keeps skipping ticks."}

  - name: redone steps count against first steps
    interval: 1m
    input_series:
      - {series: 'gamegrid_node_redone_steps_total{world="sick"}', values: 0+600x20}
      - {series: 'gamegrid_node_steps_total{world="sick"}', values: 0+1000x20}
      - {series: 'gamegrid_node_redone_steps_total{world="well"}', values: 0+600x20}
      - {series: 'gamegrid_node_steps_total{world="well"}', values: 0+2000x20}
    alert_rule_test:
      - {alertname: GamegridRollbacksCostly, eval_time: 14m}
      - alertname: GamegridRollbacksCostly
        eval_time: 18m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "sick runs more than half of its steps again."}

  - name: a leader is missed when no coordinator is left to say so
    interval: 1m
    input_series:
      - {series: 'up{world="sick", role="gateway"}', values: 1x20}
      - {series: 'gamegrid_coordinator_leader{world="sick"}', values: 1x3 stale}
      - {series: 'up{world="well", role="gateway"}', values: 1x20}
      - {series: 'gamegrid_coordinator_leader{world="well", pod="a"}', values: 1x3 0x16}
      - {series: 'gamegrid_coordinator_leader{world="well", pod="b"}', values: 0x4 1x15}
    alert_rule_test:
      - {alertname: GamegridNoLeader, eval_time: 5m}
      - alertname: GamegridNoLeader
        eval_time: 7m
        exp_alerts:
          - exp_labels: {world: sick, severity: critical}
            exp_annotations: {summary: "No coordinator leads sick."}

  - name: standbys are no leaders
    interval: 1m
    input_series:
      - {series: 'up{world="sick", role="coordinator"}', values: 1x5}
      - {series: 'gamegrid_coordinator_leader{world="sick"}', values: 0x5}
    alert_rule_test:
      - {alertname: GamegridNoLeader, eval_time: 1m}
      - alertname: GamegridNoLeader
        eval_time: 3m
        exp_alerts:
          - exp_labels: {world: sick, severity: critical}
            exp_annotations: {summary: "No coordinator leads sick."}

  - name: only the processes of a world count
    interval: 1m
    input_series:
      - {series: 'up{world="sick", role="gateway", pod="a"}', values: 0x9}
      - {series: 'up{world="sick", role="gateway", pod="b"}', values: 1x9}
      - {series: 'up{role="gateway", pod="other"}', values: 0x9}
    alert_rule_test:
      - {alertname: GamegridProcessDown, eval_time: 4m}
      - alertname: GamegridProcessDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {world: sick, pod: a, severity: warning}
            exp_annotations: {summary: "a does not answer Prometheus."}

  - name: the autoscaler has its time
    interval: 1m
    input_series:
      - {series: 'gamegrid_nodes_wanted{world="sick"}', values: 5x20}
      - {series: 'gamegrid_nodes{world="sick"}', values: 4x20}
      - {series: 'gamegrid_nodes_wanted{world="well"}', values: 5x20}
      - {series: 'gamegrid_nodes{world="well"}', values: 2x9 5x10}
    alert_rule_test:
      - {alertname: GamegridNodesShort, eval_time: 14m}
      - alertname: GamegridNodesShort
        eval_time: 16m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "sick wants 5 zone nodes, and has fewer."}

  - name: one lost node is no pattern, however many zones it had
    interval: 1m
    input_series:
      - {series: 'gamegrid_failovers_total{world="sick"}', values: 0 1x9 2x19}
      - {series: 'gamegrid_failovers_total{world="well"}', values: 0 8x29}
    alert_rule_test:
      - {alertname: GamegridFailoversRecur, eval_time: 19m}
      - alertname: GamegridFailoversRecur
        eval_time: 22m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "sick keeps losing zone nodes."}

  - name: one process without etcd is enough
    interval: 1m
    input_series:
      - {series: 'gamegrid_etcd_up{world="sick", pod="a"}', values: 0x9}
      - {series: 'gamegrid_etcd_up{world="sick", pod="b"}', values: 1x9}
      - {series: 'gamegrid_etcd_up{world="well"}', values: 1 0 0 1x9}
    alert_rule_test:
      - {alertname: GamegridEtcdUnreachable, eval_time: 4m}
      - alertname: GamegridEtcdUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "A process of sick cannot reach etcd."}

  - name: a round must fit into the tick of its own world
    interval: 1m
    input_series:
      - {series: 'gamegrid_gateway_round_seconds_bucket{world="sick", pod="a", le="0.05"}', values: 0+90x15}
      - {series: 'gamegrid_gateway_round_seconds_bucket{world="sick", pod="a", le="0.1"}', values: 0+100x15}
      - {series: 'gamegrid_gateway_round_seconds_bucket{world="sick", pod="a", le="+Inf"}', values: 0+100x15}
      - {series: 'gamegrid_tick_length_seconds{world="sick"}', values: 0.05x15}
      - {series: 'gamegrid_gateway_round_seconds_bucket{world="well", pod="a", le="0.05"}', values: 0+90x15}
      - {series: 'gamegrid_gateway_round_seconds_bucket{world="well", pod="a", le="0.1"}', values: 0+100x15}
      - {series: 'gamegrid_gateway_round_seconds_bucket{world="well", pod="a", le="+Inf"}', values: 0+100x15}
      - {series: 'gamegrid_tick_length_seconds{world="well"}', values: 0.2x15}
    alert_rule_test:
      - {alertname: GamegridGatewaySlow, eval_time: 9m}
      - alertname: GamegridGatewaySlow
        eval_time: 13m
        exp_alerts:
          - exp_labels: {world: sick, pod: a, severity: warning}
            exp_annotations: {summary: "a takes longer than a tick to write to its clients."}

  - name: clients that leave were not turned away
    interval: 1m
    input_series:
      - {series: 'gamegrid_gateway_closes_total{world="sick", pod="a", reason="unavailable"}', values: 0+9x9}
      - {series: 'gamegrid_gateway_closes_total{world="well", pod="a", reason="logged_out"}', values: 0+9x9}
    alert_rule_test:
      - {alertname: GamegridGatewayUnavailable, eval_time: 4m}
      - alertname: GamegridGatewayUnavailable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {world: sick, pod: a, severity: warning}
            exp_annotations: {summary: "a keeps turning clients away."}

  - name: moves may fail now and then, or all of them for a moment
    interval: 1m
    input_series:
      - {series: 'gamegrid_gateway_failed_moves_total{world="sick", pod="a"}', values: 0+20x15}
      - {series: 'gamegrid_gateway_moves_total{world="sick", pod="b"}', values: 0+100x15}
      - {series: 'gamegrid_gateway_failed_moves_total{world="well", pod="a"}', values: 0+5x15}
      - {series: 'gamegrid_gateway_moves_total{world="well", pod="b"}', values: 0+100x15}
      - {series: 'gamegrid_gateway_failed_moves_total{world="mended", pod="a"}', values: 0 500x14}
      - {series: 'gamegrid_gateway_moves_total{world="mended", pod="b"}', values: 0x15}
    alert_rule_test:
      - {alertname: GamegridMovesFailing, eval_time: 9m}
      - alertname: GamegridMovesFailing
        eval_time: 13m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "Players of sick keep failing to move between gateways."}

  - name: more than one write in a hundred must be slow
    interval: 1m
    input_series:
      - {series: 'gamegrid_node_append_seconds_bucket{world="sick", le="0.25"}', values: 0+950x15}
      - {series: 'gamegrid_node_append_seconds_bucket{world="sick", le="0.5"}', values: 0+1000x15}
      - {series: 'gamegrid_node_append_seconds_bucket{world="sick", le="+Inf"}', values: 0+1000x15}
      - {series: 'gamegrid_node_append_seconds_bucket{world="well", le="0.25"}', values: 0+995x15}
      - {series: 'gamegrid_node_append_seconds_bucket{world="well", le="0.5"}', values: 0+1000x15}
      - {series: 'gamegrid_node_append_seconds_bucket{world="well", le="+Inf"}', values: 0+1000x15}
    alert_rule_test:
      - {alertname: GamegridStoreSlow, eval_time: 9m}
      - alertname: GamegridStoreSlow
        eval_time: 13m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "The store of sick takes over 250 ms for some writes."}

  - name: one restart of the store passes
    interval: 1m
    input_series:
      - {series: 'gamegrid_node_store_failures_total{world="sick"}', values: 0+3x9}
      - {series: 'gamegrid_node_store_failures_total{world="well"}', values: 0 0 0 40x9}
    alert_rule_test:
      - {alertname: GamegridStoreFailing, eval_time: 4m}
      - alertname: GamegridStoreFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "Zones of sick keep finding the store unavailable."}

  - name: a replay that differs is told at once
    interval: 1m
    input_series:
      - {series: 'gamegrid_node_diverged_zones{world="sick"}', values: 0 0 1x3}
      - {series: 'gamegrid_node_diverged_zones{world="well"}', values: 0x5}
    alert_rule_test:
      - {alertname: GamegridReplayDiffers, eval_time: 1m}
      - alertname: GamegridReplayDiffers
        eval_time: 2m
        exp_alerts:
          - exp_labels: {world: sick, severity: critical}
            exp_annotations: {summary: "A zone of sick replays another past than the stored one."}

  - name: one step that is not deterministic is told for as long as its node runs
    interval: 1m
    input_series:
      - {series: 'gamegrid_node_nondeterministic_steps_total{world="sick"}', values: 0 0 1x60}
      - {series: 'gamegrid_node_nondeterministic_steps_total{world="well"}', values: 0x62}
    alert_rule_test:
      - {alertname: GamegridNotDeterministic, eval_time: 1m}
      - alertname: GamegridNotDeterministic
        eval_time: 60m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "Steps of sick give other results when they run again."}

  - name: any entity that is set aside needs an operator
    interval: 1m
    input_series:
      - {series: 'gamegrid_set_aside_entities{world="sick"}', values: 0 0 2x5}
      - {series: 'gamegrid_set_aside_entities{world="well"}', values: 0x7}
    alert_rule_test:
      - {alertname: GamegridEntitiesSetAside, eval_time: 1m}
      - alertname: GamegridEntitiesSetAside
        eval_time: 4m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "Game code has failed on 2 entities of sick."}

  - name: each kind of incident is reported, and an old one is not
    interval: 1m
    input_series:
      - {series: 'gamegrid_node_failed_inputs_total{world="inputs"}', values: 0 0 1x5}
      - {series: 'gamegrid_node_failed_views_total{world="views"}', values: 0 0 1x5}
      - {series: 'gamegrid_node_dropped_messages_total{world="messages"}', values: 0 0 1x5}
      - {series: 'gamegrid_node_failed_inputs_total{world="well"}', values: 3x7}
    alert_rule_test:
      - {alertname: GamegridIncidents, eval_time: 1m}
      - alertname: GamegridIncidents
        eval_time: 4m
        exp_alerts:
          - exp_labels: {world: inputs, severity: warning}
            exp_annotations: {summary: "Entities of inputs lose inputs, messages or parts of their views."}
          - exp_labels: {world: messages, severity: warning}
            exp_annotations: {summary: "Entities of messages lose inputs, messages or parts of their views."}
          - exp_labels: {world: views, severity: warning}
            exp_annotations: {summary: "Entities of views lose inputs, messages or parts of their views."}

  - name: a store that went back alerts at once, and for an hour
    interval: 1m
    input_series:
      - {series: 'gamegrid_store_rewind_timestamp_seconds{world="sick"}', values: 0 0 120x70}
      - {series: 'gamegrid_store_rewind_timestamp_seconds{world="well"}', values: 0x72}
    alert_rule_test:
      - {alertname: GamegridStoreWentBack, eval_time: 1m}
      - alertname: GamegridStoreWentBack
        eval_time: 2m
        exp_alerts:
          - exp_labels: {world: sick, severity: critical}
            exp_annotations: {summary: "The store of sick went back in time, and lost committed ticks."}
      - {alertname: GamegridStoreWentBack, eval_time: 63m}

  - name: any undeliverable letter needs an operator
    interval: 1m
    input_series:
      - {series: 'gamegrid_undeliverable_letters{world="sick"}', values: 3x9}
      - {series: 'gamegrid_undeliverable_letters{world="well"}', values: 3 3 0x7}
    alert_rule_test:
      - {alertname: GamegridMailUndeliverable, eval_time: 4m}
      - alertname: GamegridMailUndeliverable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "sick holds 3 undeliverable letters."}

  - name: a mass mailing that is read passes
    interval: 1m
    input_series:
      - {series: 'gamegrid_unread_letters{world="sick"}', values: 200000x20}
      - {series: 'gamegrid_unread_letters{world="well"}', values: 500000x5 900x14}
    alert_rule_test:
      - {alertname: GamegridMailPilingUp, eval_time: 14m}
      - alertname: GamegridMailPilingUp
        eval_time: 16m
        exp_alerts:
          - exp_labels: {world: sick, severity: warning}
            exp_annotations: {summary: "The mailboxes of sick hold over 100,000 letters."}
