name: random
description: >-
  Six hours of Poisson arrivals, with a mean gap of 30 minutes for each function; the timing is ours, not the thesis's.
  This is the control: timer-like traffic favours a policy that learns, and here no request can be predicted.
sample_payloads: true
arrivals:
  pattern: poisson
  mean_gap: 30m
  duration: 6h
history: 24h
policies: [openfaas-rps, openfaas-ce, thaw]
thresholds:
  - {measure: failed, max: 0}
  - {measure: unsent, max: 0}
