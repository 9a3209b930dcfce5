apiVersion: v2
name: gamegrid
description: One seamless multiplayer world, with its coordinators, zone nodes and gateways
type: application
version: 0.1.0
# The image has no shell, so pods use the `sleep` action before they stop.
kubeVersion: ">=1.30.0-0"
keywords: [gamedev, multiplayer]
