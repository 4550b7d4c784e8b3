package kmeans_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/internal/kmeans"
)

func spread(cluster []float64) float64 {
	var mean, squares float64
	for _, v := range cluster {
		mean += v / float64(len(cluster))
	}
	for _, v := range cluster {
		squares += (v - mean) * (v - mean)
	}
	return squares
}

func cost(values []float64, centres kmeans.Centres) float64 {
	var squares float64
	for _, v := range values {
		d := v - centres[centres.Nearest(v)]
		squares += d * d
	}
	return squares
}

// bestAssignment tries every way to put the values in k clusters.
func bestAssignment(values []float64, k int) float64 {
	best := math.Inf(1)
	for code := range int(math.Pow(float64(k), float64(len(values)))) {
		clusters := make([][]float64, k)
		for _, v := range values {
			clusters[code%k] = append(clusters[code%k], v)
			code /= k
		}
		var total float64
		for _, c := range clusters {
			total += spread(c)
		}
		best = min(best, total)
	}
	return best
}

// bestCuts tries every way to cut sorted values into k runs.
func bestCuts(sorted []float64, k int) float64 {
	best := spread(sorted)
	for cut := 1; k > 1 && cut < len(sorted); cut++ {
		best = min(best, spread(sorted[:cut])+bestCuts(sorted[cut:], k-1))
	}
	return best
}

func draw(t *rapid.T, fewest, most int) []float64 {
	value := rapid.Map(rapid.IntRange(-1000, 1000), func(n int) float64 { return float64(n) / 8 })
	return rapid.SliceOfN(value, fewest, most).Draw(t, "values")
}

func TestNoAssignmentIsBetter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, k := draw(t, 1, 7), rapid.IntRange(1, 3).Draw(t, "k")
		if got, want := cost(values, kmeans.Fit(values, k)), bestAssignment(values, k); math.Abs(got-want) > 1e-6 {
			t.Fatalf("cost %v, optimum %v", got, want)
		}
	})
}

func TestNoCutsAreBetter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, k := draw(t, 10, 40), rapid.IntRange(2, 4).Draw(t, "k")
		want := bestCuts(slices.Sorted(slices.Values(values)), k)
		if got := cost(values, kmeans.Fit(values, k)); math.Abs(got-want) > 1e-6 {
			t.Fatalf("cost %v, optimum %v", got, want)
		}
	})
}

func TestOrderDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := draw(t, 0, 100)
		shuffled := rapid.Permutation(slices.Clone(values)).Draw(t, "shuffled")
		if a, b := kmeans.Fit(values, 3), kmeans.Fit(shuffled, 3); !slices.Equal(a, b) || !slices.IsSorted(a) {
			t.Fatalf("centres %v, and after a shuffle %v", a, b)
		}
	})
}

func TestKnownCentres(t *testing.T) {
	const far = 1e12
	for name, c := range map[string]struct{ values, want []float64 }{
		"none":         {nil, nil},
		"one distinct": {[]float64{0.1, 0.1, 0.1}, []float64{0.1}},
		"two distinct": {[]float64{5, 1, 5, 1, 1}, []float64{1, 5}},
		"three groups": {[]float64{100, 1, 11, 3, 13, 102}, []float64{2, 12, 101}},
		"large offset": {[]float64{far, far + 1, far + 10, far + 11, far + 20, far + 21}, []float64{far + 0.5, far + 10.5, far + 20.5}},
	} {
		if got := kmeans.Fit(c.values, 3); !slices.Equal(got, c.want) {
			t.Errorf("%s: centres %v, want %v", name, got, c.want)
		}
	}
}

func BenchmarkFit500k(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float64, 500_000)
	for i := range values {
		values[i] = math.Exp(random.NormFloat64() - 4)
	}
	b.ReportAllocs()
	for b.Loop() {
		kmeans.Fit(slices.Clone(values), 3)
	}
}
