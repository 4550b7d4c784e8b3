package openfaas

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/thaw/thaw/internal/durations"
)

// ScaleLabelPrefix begins every label that OpenFaaS's autoscalers read.
const ScaleLabelPrefix = "com.openfaas.scale."

// Thaw's own labels. OpenFaaS ignores them, so they can differ from those that its autoscalers read.
const (
	MinLabel      = "thaw.min"
	MaxLabel      = "thaw.max"
	ColdCostLabel = "thaw.cold-cost"
)

const (
	// MaxReplicas is the most that a label or a scale request may ask for.
	MaxReplicas = 1000
	// communityMaxReplicas is where Community Edition stops, whatever the labels say.
	communityMaxReplicas = 5
)

// Scaling is what a function's labels and environment say about scaling it, with OpenFaaS's defaults.
type Scaling struct {
	// Min and Max bound the replicas of a function that is awake.
	Min, Max int
	// NeverZero is set by zero=false, or by a min and max that are equal unless zero=true.
	NeverZero bool
	// Firm says that MinLabel or MaxLabel set the bounds, so a count outside them is to be corrected.
	Firm bool
	// ColdCost is zero unless ColdCostLabel replaces the policy's own.
	ColdCost time.Duration
	// MaxInflight is the most requests that one replica takes at once. Zero means any number.
	MaxInflight int
	// Factor is Community Edition's step, in percent of its cap.
	Factor int
	// TargetRPS, Proportion, ZeroAfter and DownWindow set Standard's RPS autoscaler.
	TargetRPS  int
	Proportion float64
	ZeroAfter  time.Duration
	DownWindow time.Duration
}

// Scaling is PlatformScaling with Thaw's own labels laid over it.
func (s Settings) Scaling() (Scaling, error) {
	scaling, err := s.PlatformScaling()
	least, most := -1, -1
	err = errors.Join(err,
		readLabel(s, MinLabel, &least, wholeNumber(0, MaxReplicas)),
		readLabel(s, MaxLabel, &most, wholeNumber(1, MaxReplicas)),
		readLabel(s, ColdCostLabel, &scaling.ColdCost, cost),
	)
	if least >= 0 {
		scaling.Firm, scaling.NeverZero, scaling.Min, scaling.Max = true, least > 0, max(least, 1), max(scaling.Max, least)
	}
	if most > 0 {
		scaling.Firm, scaling.Min, scaling.Max = true, min(scaling.Min, most), most
		if least > most {
			err = errors.Join(err, fmt.Errorf("label %s is %d, above %s of %d", MinLabel, least, MaxLabel, most))
		}
	}
	return scaling, err
}

// PlatformScaling reads the com.openfaas.scale.* labels and max_inflight, as OpenFaaS does.
func (s Settings) PlatformScaling() (Scaling, error) {
	scaling := Scaling{Min: 1, Max: 20, Factor: 10, TargetRPS: 50, Proportion: 0.9, ZeroAfter: 15 * time.Minute}
	zero := true
	err := errors.Join(
		readLabel(s, ScaleLabelPrefix+"min", &scaling.Min, wholeNumber(0, MaxReplicas)),
		readLabel(s, ScaleLabelPrefix+"max", &scaling.Max, wholeNumber(1, MaxReplicas)),
		readLabel(s, ScaleLabelPrefix+"factor", &scaling.Factor, wholeNumber(0, 100)),
		readLabel(s, ScaleLabelPrefix+"target-proportion", &scaling.Proportion, proportion),
		readLabel(s, ScaleLabelPrefix+"zero", &zero, trueOrFalse),
		readLabel(s, ScaleLabelPrefix+"zero-duration", &scaling.ZeroAfter, duration),
		readLabel(s, ScaleLabelPrefix+"down.window", &scaling.DownWindow, duration),
	)
	// Under another type the target counts something other than requests a second.
	if kind := s.Labels[ScaleLabelPrefix+"type"]; kind == "" || kind == "rps" {
		err = errors.Join(err, readLabel(s, ScaleLabelPrefix+"target", &scaling.TargetRPS, wholeNumber(1, math.MaxInt32)))
	}
	if text := s.EnvVars["max_inflight"]; text != "" {
		var bad error
		if scaling.MaxInflight, bad = wholeNumber(0, math.MaxInt32)(text); bad != nil {
			err = errors.Join(err, fmt.Errorf("max_inflight is %q: %w", text, bad))
		}
	}
	given := func(key string) bool { return s.Labels[ScaleLabelPrefix+key] != "" }
	pinned := given("min") && given("max") && scaling.Min == scaling.Max
	scaling.NeverZero = !zero || (pinned && !given("zero"))
	scaling.Min = max(scaling.Min, 1)
	if !given("max") {
		scaling.Max = max(scaling.Max, scaling.Min)
	} else if scaling.Min > scaling.Max {
		err = errors.Join(err, fmt.Errorf("label %smin is %d, above the max of %d", ScaleLabelPrefix, scaling.Min, scaling.Max))
	}
	return scaling, err
}

// AfterAlert is the replica count that Community Edition sets when an alert notification arrives.
func (s Scaling) AfterAlert(current int, firing bool) int {
	ceiling := min(s.Max, communityMaxReplicas)
	switch {
	case s.Factor == 0:
		return current
	case !firing:
		return s.Min
	default:
		step := (ceiling*s.Factor + 99) / 100
		return max(s.Min, min(current+step, ceiling))
	}
}

func readLabel[T any](s Settings, key string, into *T, parse func(string) (T, error)) error {
	text, given := s.Labels[key]
	if !given {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		return fmt.Errorf("label %s is %q: %w", key, text, err)
	}
	*into = value
	return nil
}

func wholeNumber(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		number, err := strconv.Atoi(text)
		if err != nil || number < least || number > most {
			return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return number, nil
	}
}

func proportion(text string) (float64, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 && number <= 1 {
		return number, nil
	}
	return 0, errors.New("want a number above 0 and at most 1")
}

func trueOrFalse(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("want true or false")
	}
	return value, nil
}

func cost(text string) (time.Duration, error) {
	if value, err := durations.Parse(text); err == nil && value > 0 {
		return value, nil
	}
	return 0, errors.New("want a duration above zero, such as 2h")
}

func duration(text string) (time.Duration, error) {
	if value, err := time.ParseDuration(text); err == nil && value >= 0 {
		return value, nil
	}
	return 0, errors.New("want a duration such as 15m")
}
