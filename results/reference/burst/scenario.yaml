name: burst
description: >-
  Two one-minute bursts of 100 requests a second to each of three light functions, enough for both OpenFaaS autoscalers
  to scale out and back. The load and its timing, a burst about every 30 minutes, are ours, not the thesis's;
  such timer-like traffic favours a policy that learns.
functions: [hello-world, string-reverser, json-parser]
sample_payloads: true
# Standard's autoscaler adds a replica for each 45 requests a second, averaged over 30 s.
# Community Edition's takes its first step 20 to 45 s after the load begins.
arrivals:
  pattern: parallel
  runs: 2
  invocations: 6000
  rate: 100
  every: 30m
  jitter: 2m
history: 24h
policies: [openfaas-rps, openfaas-ce, thaw]
thresholds:
  - {measure: failed, max: 0}
  - {measure: unsent, max: 0}
platform:
  # With the default of 100ms, the simulated history would fill a replica that these functions leave nearly idle.
  exec: 5ms
