name: fibonacci
description: >-
  The experiment of Agarwal, Rodriguez and Buyya (2021): up to 100 requests for fib(38) in each 5 minutes, over a 200 s ramp-up,
  on at most 10 replicas. The history is three rounds of 240 minutes, and the fourth is scored.
  The paper gives no CPU limit or time-out. Ours are fitted so that hpa fails about its 44% in the simulator:
  that figure is calibrated, not reproduced. The time-out is barely more than a lone request takes,
  so most failures are beyond any policy, and a live run's share depends on the processor's speed.
functions:
  - name: fibonacci
    payload: 38
    limits: {cpu: 20m}
    max_replicas: 10
arrivals:
  pattern: ramp
  runs: 48
  max_invocations: 100
  ramp_up: 200s
  every: 5m
history: 12h
policies: [hpa, q-replicas, thaw]
platform:
  # Measured on Docker under this limit; see docs/scenarios.md.
  cold_start: lognormal:mean=1.16s,sd=160ms
  exec: lognormal:mean=197ms,sd=5.5ms
  cpu_share: 1
  timeout: 9.82s
