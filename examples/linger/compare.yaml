name: linger
description: A policy of your own against all that can run live, on synthetic traffic that comes about every 30 minutes.
functions: [hello-world, string-reverser]
sample_payloads: true
arrivals: {pattern: parallel, runs: 4, invocations: 20, rate: 10, every: 30m, jitter: 2m}
history: 24h
policies:
  - openfaas-rps
  - linger
  - openfaas-ce
  - platform
  - keepalive
  - histogram
  - knative
  - hpa
  - q-resources
  - q-replicas
  - thaw
