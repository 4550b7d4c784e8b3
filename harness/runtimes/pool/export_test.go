package pool

// Prober lets tests answer health checks without a network, so that they can run on a fake clock.
var Prober = prober
