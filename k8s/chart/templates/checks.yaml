{{- /* What values.schema.json cannot say. This file makes no object, and reports all mistakes at once. */}}
{{- $all := .Values }}
{{- $mistakes := list }}

{{- if not (regexMatch "^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$" .Release.Name) }}
{{- $mistakes = append $mistakes "the release's name must start with a letter, and have at most 40 letters, digits and hyphens" }}
{{- end }}
{{- if not $all.image.repository }}
{{- $mistakes = append $mistakes "image.repository is not set: name the image of your game" }}
{{- end }}
{{- if and (eq (toString $all.image.tag) "") (not $all.image.digest) }}
{{- $mistakes = append $mistakes "image.tag is not set: give it, or image.digest" }}
{{- else if and (eq (toString $all.image.tag) "latest") (not $all.image.digest) }}
{{- $mistakes = append $mistakes "image.tag is latest, but all pods must run one build: give a tag that never moves, or image.digest" }}
{{- end }}
{{- /* YAML reads 2.0 as 2, and 010 as 8. --reuse-values also makes a float, of the tag that was given before. */}}
{{- if and (not (kindIs "string" $all.image.tag)) (not (kindIs "int64" $all.image.tag)) }}
{{- $running := lookup "apps/v1" "Deployment" .Release.Namespace (print .Release.Name "-coordinator") }}
{{- $images := list (dig "metadata" "annotations" "gamegrid/chart-image" "" $running) }}
{{- range dig "spec" "template" "spec" "containers" list $running }}{{ $images = append $images .image }}{{ end }}
{{- $isWhole := eq (float64 $all.image.tag) (float64 (int64 $all.image.tag)) }}
{{- if not (and $isWhole (has (include "gamegrid.image" .) $images)) }}
{{- $mistakes = append $mistakes "image.tag is a number, and 2.0 would become 2: put it in quotes, or use --set-string" }}
{{- end }}
{{- end }}

{{- if and $all.store.url $all.store.existingSecret }}
{{- $mistakes = append $mistakes "store.url and store.existingSecret are both set: give one" }}
{{- else if not (or $all.store.url $all.store.existingSecret $all.trial.enabled) }}
{{- $mistakes = append $mistakes "store.url is not set: give it, or store.existingSecret, or set trial.enabled=true" }}
{{- end }}
{{- /* Not in the schema, whose message would repeat the password. */}}
{{- if and $all.store.url (not (regexMatch "^postgres(ql)?://" $all.store.url)) }}
{{- $mistakes = append $mistakes "store.url must start with postgres://" }}
{{- end }}

{{- if not (or $all.etcd.urls $all.trial.enabled) }}
{{- $mistakes = append $mistakes "etcd.urls is not set: give it, or set trial.enabled=true" }}
{{- end }}
{{- range $all.etcd.urls }}
{{- /* Not in the schema, whose message would repeat a password. */}}
{{- if not (regexMatch "^https?://[^\\s,/@?]+/?$" .) }}
{{- $mistakes = append $mistakes "etcd.urls must each be http://HOST:PORT or https://HOST:PORT: a login goes in etcd.loginSecret" }}
{{- else if ne (hasPrefix "https://" .) (not (empty $all.etcd.caSecret)) }}
{{- $mistakes = append $mistakes "etcd.urls must all be https:// with etcd.caSecret, or all http:// without it" }}
{{- end }}
{{- end }}
{{- if and $all.etcd.clientSecret (not $all.etcd.caSecret) }}
{{- $mistakes = append $mistakes "etcd.clientSecret needs etcd.caSecret" }}
{{- end }}
{{- range $key, $value := pick $all.etcd "caSecret" "loginSecret" }}
{{- if and $value (not $all.etcd.urls) }}
{{- $mistakes = append $mistakes (printf "etcd.%s needs etcd.urls" $key) }}
{{- end }}
{{- end }}
{{- if ne (empty $all.linkTls.existingSecret) (empty $all.linkTls.serverName) }}
{{- $mistakes = append $mistakes "linkTls.existingSecret and linkTls.serverName come together: give both" }}
{{- end }}

{{- range $key, $role := pick $all "zoneNode" "gateway" }}
{{- if and (gt (int $role.minReplicas) (int $role.maxReplicas)) (ne $all.autoscaling.mode "none") }}
{{- $mistakes = append $mistakes (printf "%s.minReplicas is above %s.maxReplicas" $key $key) }}
{{- end }}
{{- end }}
{{- range $key, $role := pick $all "coordinator" "zoneNode" "gateway" }}
{{- if not (and ($role.resources.requests).cpu ($role.resources.requests).memory) }}
{{- $mistakes = append $mistakes (printf "%s.resources.requests needs cpu and memory: machines are added and removed by them" $key) }}
{{- end }}
{{- end }}
{{- if and $all.ingress.enabled (not $all.ingress.host) }}
{{- $mistakes = append $mistakes "ingress.host is not set: give the name that players connect to" }}
{{- end }}

{{- if include "gamegrid.hasRegions" . }}
{{- $regions := $all.gateway.regions }}
{{- $url := include "gamegrid.publicUrl" . }}
{{- if not (or $regions.url $all.ingress.enabled) }}
{{- $mistakes = append $mistakes "gateway.regions.url is not set: give the address at which players reach one gateway, or set ingress.enabled=true" }}
{{- else if contains "*" $url }}
{{- $mistakes = append $mistakes "gateway.regions.url must name one host, which a wildcard in ingress.host does not: give it, as in wss://play.example.com/{name}" }}
{{- else if not (regexMatch "^[^{}]*(\\{(name|number)\\}[^{}]*)+$" $url) }}
{{- $mistakes = append $mistakes "gateway.regions.url must differ for each gateway: put {name} or {number} in it, and no other braces" }}
{{- else if and (regexMatch "^wss?://[^/]*:\\{number\\}(/|$)" $url) (not $regions.firstPort) }}
{{- $mistakes = append $mistakes "gateway.regions.firstPort is not set, but the url has {number} as its port: give the first gateway's port" }}
{{- end }}
{{- if and (eq (toString ($regions.service).type) "NodePort") (not $regions.firstPort) (not $all.ingress.enabled) }}
{{- $mistakes = append $mistakes "gateway.regions.firstPort is not set, so the node ports would be random: give the first gateway's port" }}
{{- end }}
{{- if gt (include "gamegrid.gatewayNumbers" . | fromJsonArray | last | int) 65535 }}
{{- $mistakes = append $mistakes "gateway.regions.firstPort leaves no port for the last of gateway.maxReplicas: lower it" }}
{{- end }}
{{- if lt (int $all.gateway.minReplicas) 2 }}
{{- $mistakes = append $mistakes "gateway.minReplicas must be at least 2 with regions: an update ends a gateway before it starts the next" }}
{{- end }}
{{- end }}

{{- if include "gamegrid.hasWebTransport" . }}
{{- $gateway := $all.gateway }}
{{- $url := include "gamegrid.webTransportUrl" . }}
{{- if not (include "gamegrid.hasRegions" .) }}
{{- if not $gateway.tlsSecret }}
{{- $mistakes = append $mistakes "gateway.webTransport needs gateway.tlsSecret or gateway.regions: the certificate that a gateway makes is its own, but all share one address" }}
{{- end }}
{{- if regexMatch "[{}]" $url }}
{{- $mistakes = append $mistakes "gateway.webTransport.url can hold {name} and {number} only with gateway.regions: give the address of the shared Service" }}
{{- else if and (not $url) $all.ingress.enabled }}
{{- $mistakes = append $mistakes "gateway.webTransport.url is not set, and an Ingress carries no UDP: give the address at which players reach the gateways' Service" }}
{{- else if and (not $url) (or (ne (int $gateway.service.port) 7777) (eq $gateway.service.type "NodePort")) }}
{{- $mistakes = append $mistakes "gateway.webTransport.url is not set, and players do not reach the gateways' Service at port 7777: give its address" }}
{{- end }}
{{- else if not (regexMatch "^[^{}]*(\\{(name|number)\\}[^{}]*)+$" $url) }}
{{- $mistakes = append $mistakes "gateway.webTransport.url must give each gateway a host or port of its own, as UDP has no paths: put {name} or {number} in it, and no other braces" }}
{{- else if and (regexMatch ":\\{number\\}/?$" $url) (not $gateway.regions.firstPort) $gateway.webTransport.url }}
{{- $mistakes = append $mistakes "gateway.regions.firstPort is not set, but gateway.webTransport.url has {number} as its port: give the first gateway's port" }}
{{- end }}
{{- end }}

{{- $mode := $all.autoscaling.mode }}
{{- if and (eq $mode "keda") (not $all.autoscaling.keda.prometheusUrl) }}
{{- $mistakes = append $mistakes "autoscaling.keda.prometheusUrl is not set: give the Prometheus that scrapes this world" }}
{{- end }}
{{- with $all.autoscaling.coordinator }}
{{- if and .tlsSecret (not .caBundle) (not .apiServiceAnnotations) }}
{{- $mistakes = append $mistakes "autoscaling.coordinator.tlsSecret needs its authority: give caBundle or apiServiceAnnotations beside it" }}
{{- else if and .caBundle (not .tlsSecret) }}
{{- $mistakes = append $mistakes "autoscaling.coordinator.caBundle needs tlsSecret beside it" }}
{{- end }}
{{- end }}

{{- /* Only a real cluster lists kinds, so `helm template` skips what follows. */}}
{{- $apis := .Capabilities.APIVersions }}
{{- if $apis.Has "apps/v1/Deployment" }}
{{- if eq $mode "coordinator" }}
{{- with (lookup "apiregistration.k8s.io/v1" "APIService" "" "v1beta1.external.metrics.k8s.io").spec }}
{{- $holder := printf "%v/%v" (.service).namespace (.service).name }}
{{- if ne $holder (printf "%s/%s-autoscaler" $.Release.Namespace $.Release.Name) }}
{{- $mistakes = append $mistakes (printf "autoscaling.mode is coordinator, but %s already serves the external metrics API: choose keda, prometheus-adapter or none" $holder) }}
{{- end }}
{{- end }}
{{- else if and (eq $mode "keda") (not ($apis.Has "keda.sh/v1alpha1")) }}
{{- $mistakes = append $mistakes "autoscaling.mode is keda, but KEDA is not installed" }}
{{- end }}
{{- range $key, $monitor := pick $all.monitoring "podMonitor" "prometheusRule" }}
{{- if and $monitor.enabled (not ($apis.Has "monitoring.coreos.com/v1")) }}
{{- $mistakes = append $mistakes (printf "monitoring.%s.enabled needs the Prometheus Operator, which is not installed" $key) }}
{{- end }}
{{- end }}
{{- end }}

{{- with $mistakes }}
{{- fail (print "these values are wrong or missing:\n- " (uniq . | join "\n- ")) }}
{{- end }}
