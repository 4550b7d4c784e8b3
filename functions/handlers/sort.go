package handlers

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/thaw/thaw/functions/server"
)

// sortList sorts n random numbers below a million, the same ones for the same n.
func sortList(n int) server.Job {
	size := n*len("999999,") + len("[]\n")
	return server.Job{Memory: 4*n + size, Run: func(ctx context.Context) (server.Output, error) {
		random := rand.New(rand.NewPCG(uint64(n), 0))
		list := make([]int32, n)
		for i := range list {
			list[i] = random.Int32N(1_000_000)
		}
		// This cannot be interrupted, but the limit on n keeps it to a fraction of a second.
		slices.Sort(list)
		return jsonArray(ctx, n, size, func(out []byte, i int) []byte {
			return strconv.AppendInt(out, int64(list[i]), 10)
		})
	}}
}
