package handlers

import (
	"context"
	"strconv"

	"github.com/thaw/thaw/functions/server"
)

func fibonacci(n int) server.Job {
	return server.Job{Run: func(ctx context.Context) (server.Output, error) {
		value := interruptibleFibonacci(ctx, n)
		return server.Text(strconv.Itoa(value)), ctx.Err()
	}}
}

// interruptibleFibonacci keeps checkpoints out of the lower levels, where they would outweigh the
// work. Its result means nothing once ctx has ended.
func interruptibleFibonacci(ctx context.Context, n int) int {
	if n <= 25 {
		return recursiveFibonacci(n)
	}
	if checkpoint(ctx) != nil {
		return 0
	}
	return interruptibleFibonacci(ctx, n-1) + interruptibleFibonacci(ctx, n-2)
}

// recursiveFibonacci takes exponential time on purpose: the recursion is the workload.
func recursiveFibonacci(n int) int {
	if n < 2 {
		return n
	}
	return recursiveFibonacci(n-1) + recursiveFibonacci(n-2)
}
