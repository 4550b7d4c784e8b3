package handlers

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/thaw/thaw/functions/server"
)

// multiplyMatrices multiplies two n×n matrices of digits, the same ones for the same n.
func multiplyMatrices(n int) server.Job {
	return server.Job{Memory: 3 * 4 * n * n, Run: func(ctx context.Context) (server.Output, error) {
		random := rand.New(rand.NewPCG(uint64(n), 0))
		product, err := multiply(ctx, randomMatrix(random, n), randomMatrix(random, n), n)
		if err != nil {
			return server.Output{}, err
		}
		sum := 0
		for _, element := range product {
			sum += int(element)
		}
		return server.Text(fmt.Sprintf("The elements of the %dx%d product sum to %d", n, n, sum)), nil
	}}
}

func randomMatrix(random *rand.Rand, n int) []int32 {
	matrix := make([]int32, n*n)
	for i := range matrix {
		matrix[i] = random.Int32N(10)
	}
	return matrix
}

// multiply takes and returns n×n matrices stored row after row.
func multiply(ctx context.Context, a, b []int32, n int) ([]int32, error) {
	product := make([]int32, n*n)
	sinceCheckpoint := 0
	for i := range n {
		if sinceCheckpoint += n * n; sinceCheckpoint > 1<<19 {
			sinceCheckpoint = 0
			if err := checkpoint(ctx); err != nil {
				return nil, err
			}
		}
		row := product[i*n:][:n]
		for k, factor := range a[i*n:][:n] {
			for j, element := range b[k*n:][:n] {
				row[j] += factor * element
			}
		}
	}
	return product, nil
}
