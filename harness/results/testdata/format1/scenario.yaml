name: tiny
functions: [hello-world, fibonacci]
sample_payloads: true
arrivals: {pattern: sequential, runs: 2, invocations: 3, every: 30m}
history: 10m
policies: [openfaas-rps, openfaas-ce]
thresholds:
  - {measure: failed, max: 0}
  - {policy: openfaas-ce, measure: cold_starts, max_ratio: 1}
