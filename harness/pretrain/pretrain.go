// Package pretrain fits the networks of the policy thaw to traces.
package pretrain

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/agentd/policy"
	"github.com/thaw/thaw/agentd/policy/thaw"
	"github.com/thaw/thaw/agentd/policy/thaw/arrivals"
	"github.com/thaw/thaw/harness/trace"
	"github.com/thaw/thaw/internal/durations"
	"github.com/thaw/thaw/internal/mlp"
	"github.com/thaw/thaw/internal/plain"
	"github.com/thaw/thaw/internal/progress"
)

const (
	// minutesEach is about how many of a trace's ordinary minutes are learned from, which bounds time and memory.
	minutesEach = 200_000
	// madeUpWeight is that of the synthetic traffic, against a trace of its size.
	madeUpWeight = 0.6
)

var minuteLayers, moreLayers = []int{24, 12}, []int{12}

// Keys are what a training's SPEC may set.
var Keys = []policy.Key{
	{Name: "steps", Default: "40000", Help: "steps of gradient descent"},
	{Name: "without", Help: "inputs to take out, to see what they earn: " + strings.Join(removable(), ", ")},
}

const synthetic = "synthetic"

func removable() (names []string) {
	for _, part := range arrivals.Parts {
		names = append(names, part.Name)
	}
	return append(names, synthetic)
}

// Settings are those of a training.
type Settings struct {
	spec, without string
	steps         int
}

// ParseSettings reads a SPEC such as "thaw:without=clock".
func ParseSettings(spec string) (Settings, error) {
	s := Settings{spec: spec}
	kind := policy.Kind{Name: thaw.Name, Keys: Keys, New: func(options *policy.Options) policy.Policy {
		s.steps, s.without = options.Count("steps", 10_000_000), options.Text("without")
		options.Require("without", s.without == "" || slices.Contains(removable(), s.without), "one of "+strings.Join(removable(), ", "))
		return nil
	}}
	_, err := policy.ParseSpec(spec, []policy.Kind{kind})
	return s, err
}

// Report says what a training used, and how well the model fits that.
type Report struct {
	// Format is the version of this JSON.
	Format  int      `json:"format"`
	Policy  string   `json:"policy"`
	Trained []string `json:"trained"`
	// Minutes is how many were learned from, and LossBits the mean surprise at one of them.
	Minutes  int     `json:"minutes"`
	LossBits float64 `json:"loss_bits"`
}

// Run returns the content of a model file.
func Run(ctx context.Context, settings Settings, seed uint64, traces []*trace.Trace) ([]byte, Report, error) {
	c := &collector{random: rand.New(rand.NewPCG(seed, 2)), inputs: make([]float32, 0, mlp.Widest)}
	c.hide(settings.without)
	model := thaw.Model{Trained: []string{fmt.Sprintf("%s, seed %d", settings.spec, seed)}}
	for _, t := range traces {
		from := sourceOf(len(t.Functions), t.Length, 1)
		if err := c.playTrace(ctx, from, t, seed); err != nil {
			return nil, Report{}, err
		}
		model.Trained = append(model.Trained, strings.TrimSpace(fmt.Sprintf("%s of %s, over %s. %s",
			plain.Plural(len(t.Functions), "function"), t.Name, durations.Format(t.Length), t.Credit)))
	}
	if settings.without != synthetic {
		for range madeUpFunctions {
			c.play(sourceOf(madeUpFunctions, madeUpLength, madeUpWeight), madeUp(c.random))
		}
		model.Trained = append(model.Trained, fmt.Sprintf("%d synthetic functions.", madeUpFunctions))
	}
	if len(c.more.Happened) == 0 {
		return nil, Report{}, errors.New("the traces have too few calls to learn from")
	}

	ctx, task := progress.Begin(ctx, "Fitting the networks")
	defer task.End()
	// The second network is the smaller, and takes a quarter of the steps.
	var err error
	if model.Minute, err = mlp.Fit(progress.Part(ctx, 0, 9, 10), &c.minute, minuteLayers, settings.steps, c.random); err != nil {
		return nil, Report{}, err
	}
	if model.More, err = mlp.Fit(progress.Part(ctx, 9, 1, 10), &c.more, moreLayers, settings.steps/4+1, c.random); err != nil {
		return nil, Report{}, err
	}
	shorten(model.Minute, model.More)
	content, err := model.Encode()
	return content, Report{Format: 1, Policy: settings.spec, Trained: model.Trained, Minutes: len(c.minute.Happened), LossBits: model.Minute.Loss(&c.minute)}, err
}

func (c *collector) playTrace(ctx context.Context, from source, t *trace.Trace, seed uint64) error {
	ctx, task := progress.Begin(ctx, "Taking examples from "+t.Name)
	defer task.End()
	for i, function := range t.Functions {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		progress.Report(ctx, i, len(t.Functions))
		c.play(from, function.Calls(seed, 0, t.Length))
	}
	return t.Err()
}

// sourceOf gives a trace a say in proportion to the square root of its size, so that a short one is not drowned out.
func sourceOf(functions int, length time.Duration, weight float64) source {
	minutes := float64(functions) * length.Minutes()
	return source{length: length, share: min(1, minutesEach/minutes), weight: weight / math.Sqrt(minutes/1e6)}
}

// shorten keeps four digits of each weight, which halves the file.
func shorten(nets ...mlp.Net) {
	for _, layer := range slices.Concat(nets...) {
		for _, row := range layer {
			for i, weight := range row {
				short, _ := strconv.ParseFloat(strconv.FormatFloat(float64(weight), 'g', 4, 32), 32)
				if row[i] = float32(short); math.Abs(short) < 1e-6 {
					row[i] = 0
				}
			}
		}
	}
}
