name: trace
description: A window of a trace, replayed after its earlier part as history.
sample_payloads: true
arrivals:
  pattern: trace
policies: [openfaas-rps, histogram, thaw]
