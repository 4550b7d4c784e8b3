package handlers

import (
	"context"
	"fmt"

	"github.com/thaw/thaw/functions/server"
)

func checkPrime(n uint64) server.Job {
	return server.Job{Run: func(ctx context.Context) (server.Output, error) {
		if n < 2 {
			return server.Text(fmt.Sprintf("%d is not prime", n)), nil
		}
		factor, err := smallestFactor(ctx, n)
		if factor == n {
			return server.Text(fmt.Sprintf("%d is prime", n)), err
		}
		return server.Text(fmt.Sprintf("%d is not prime: it is divisible by %d", n, factor)), err
	}}
}

// smallestFactor uses trial division on purpose: the work should grow with the number.
func smallestFactor(ctx context.Context, n uint64) (uint64, error) {
	if n%2 == 0 {
		return 2, nil
	}
	for divisor := uint64(3); divisor*divisor <= n; divisor += 2 {
		if n%divisor == 0 {
			return divisor, nil
		}
		if divisor%(1<<17) == 1 {
			if err := checkpoint(ctx); err != nil {
				return 0, err
			}
		}
	}
	return n, nil
}
