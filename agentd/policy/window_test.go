package policy

import (
	"testing"

	"pgregory.net/rapid"
)

func TestTallyMatchesAFullHistory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length := Seconds(rapid.IntRange(1, 20).Draw(t, "length"))
		tally, now, amounts := NewTally(length), Time(1000), map[Time]int64{}
		for range 60 {
			step := rapid.IntRange(0, 30).Draw(t, "step")
			span, amount := Seconds(rapid.IntRange(1, max(step, 1)).Draw(t, "span")), rapid.Int64Range(0, 9).Draw(t, "amount")
			now += Time(step)
			for back := range span {
				amounts[now-back] += amount
			}
			total, fallsAt := int64(0), Never
			for back := range length {
				if total += amounts[now-back]; amounts[now-back] > 0 {
					fallsAt = now - back + length
				}
			}
			tally.Add(now, span, amount)
			if got := tally.Total(now); got != total || tally.FallsAt() != fallsAt {
				t.Fatalf("%d until %d, want %d until %d", got, tally.FallsAt(), total, fallsAt)
			}
		}
	})
}
