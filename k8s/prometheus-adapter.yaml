# Values for prometheus-adapter's own chart. They serve every world whose autoscaling.mode is prometheus-adapter.
rules:
  external:
    # A coordinator that does not lead, or cannot tell, exports 0. That must read as no answer, not as no load.
    - seriesQuery: gamegrid_nodes_requested{namespace!=""}
      resources: {overrides: {namespace: {resource: namespace}}}
      metricsQuery: max(<<.Series>>{<<.LabelMatchers>>}) > 0
    - seriesQuery: gamegrid_gateway_connections{namespace!=""}
      resources: {overrides: {namespace: {resource: namespace}}}
      metricsQuery: sum(<<.Series>>{<<.LabelMatchers>>})
