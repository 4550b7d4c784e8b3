package kmeans_test

import (
	"fmt"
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
		values := draw(t, 1, 7)
		if got, want := cost(values, kmeans.Fit(values)), bestAssignment(values, 3); math.Abs(got-want) > 1e-6 {
			t.Fatalf("cost %v, optimum %v", got, want)
		}
	})
}

func TestNoCutsAreBetter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := draw(t, 10, 100)
		want := bestCuts(slices.Sorted(slices.Values(values)), 3)
		if got := cost(values, kmeans.Fit(values)); math.Abs(got-want) > 1e-6 {
			t.Fatalf("cost %v, optimum %v", got, want)
		}
	})
}

func TestRepeatedValuesGiveDistinctOptimalCentres(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.SampledFrom([]float64{0.1, 0.2, 0.3, 0.4, 7}), 30, 80).Draw(t, "values")
		centres := kmeans.Fit(values)
		if got, want := cost(values, centres), bestCuts(values, 3); math.Abs(got-want) > 1e-9 || len(slices.Compact(slices.Clone(centres))) != len(centres) {
			t.Fatalf("centres %v cost %v, optimum %v", centres, got, want)
		}
	})
}

// lloyd is the thesis's section 5.2: three random values as centres, then 50 rounds of assigning and averaging.
func lloyd(values []float64, random *rand.Rand) kmeans.Centres {
	centres := make(kmeans.Centres, 3)
	for i := range centres {
		centres[i] = values[random.IntN(len(values))]
	}
	for range 50 {
		var sums, counts [3]float64
		for _, v := range values {
			nearest := 0
			for i, centre := range centres {
				if math.Abs(v-centre) < math.Abs(v-centres[nearest]) {
					nearest = i
				}
			}
			sums[nearest] += v
			counts[nearest]++
		}
		for i, count := range counts {
			if count > 0 {
				centres[i] = sums[i] / count
			}
		}
	}
	slices.Sort(centres)
	return slices.Compact(centres)
}

func TestNeverWorseThanLloyd(t *testing.T) {
	random, better := rand.New(rand.NewPCG(3, 4)), 0
	for range 40 {
		values, tail := make([]float64, 10+random.IntN(2000)), 2*random.Float64()
		for i := range values {
			values[i] = math.Exp(tail*random.NormFloat64()) + float64(10*random.IntN(4))
		}
		exact := cost(values, kmeans.Fit(values))
		for range 5 {
			switch iterated := cost(values, lloyd(values, random)); {
			case exact > iterated*(1+1e-9):
				t.Fatalf("cost %v, and by Lloyd's iteration %v", exact, iterated)
			case exact < iterated*0.99:
				better++
			}
		}
	}
	if better == 0 {
		t.Error("Lloyd's iteration never stopped at a local optimum, so these values do not tell the two apart")
	}
}

func TestFloat32GivesTheSameCentres(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := draw(t, 0, 100)
		var narrow []float32
		for _, v := range values {
			narrow = append(narrow, float32(v))
		}
		if got, want := kmeans.Fit(narrow), kmeans.Fit(values); !slices.Equal(got, want) {
			t.Fatalf("centres %v, want %v", got, want)
		}
	})
}

func TestLevels(t *testing.T) {
	for want, centres := range map[string]kmeans.Centres{"low low low": {5}, "low low high": {1, 9}, "low medium high": {1, 5, 9}} {
		if got := fmt.Sprint(centres.Level(0), centres.Level(5), centres.Level(10)); got != want {
			t.Errorf("centres %v give %s, want %s", centres, got, want)
		}
	}
}

func TestOrderDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := draw(t, 0, 100)
		shuffled := rapid.Permutation(slices.Clone(values)).Draw(t, "shuffled")
		if a, b := kmeans.Fit(values), kmeans.Fit(shuffled); !slices.Equal(a, b) || !slices.IsSorted(a) {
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
		if got := kmeans.Fit(c.values); !slices.Equal(got, c.want) {
			t.Errorf("%s: centres %v, want %v", name, got, c.want)
		}
	}
}

func BenchmarkFit500k(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float32, 500_000)
	for i := range values {
		values[i] = float32(math.Exp(random.NormFloat64() - 4))
	}
	b.ReportAllocs()
	for b.Loop() {
		kmeans.Fit(slices.Clone(values))
	}
}
