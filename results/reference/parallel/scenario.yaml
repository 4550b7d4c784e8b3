name: parallel
description: >-
  Five runs of 100 requests to each function, all functions at once.
  The counts are the thesis's (Kosakov 2025), but the timing, 20 requests a second and a run about every 30 minutes, is ours;
  such timer-like traffic favours a policy that learns.
sample_payloads: true
arrivals:
  pattern: parallel
  runs: 5
  invocations: 100
  rate: 20
  every: 30m
  jitter: 2m
history: 24h
policies: [openfaas-rps, histogram, q-resources, thaw]
thresholds:
  - {measure: failed, max: 0}
  - {measure: unsent, max: 0}
