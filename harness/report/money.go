package report

import (
	"fmt"
	"math"
	"strconv"

	"github.com/thaw/thaw/harness/results"
)

const (
	moneyTitle   = "What idle memory costs"
	secondsAHour = 3600
	hoursAMonth  = 30 * 24
)

func priceNote(price float64) string {
	if price == 0 {
		return "No price was given: --price sets that of a GiB for an hour."
	}
	return "At " + strconv.FormatFloat(price, 'f', -1, 64) + " for a GiB for an hour."
}

func scoredInAll(s results.Summary) float64 {
	return s.Scenario.ScoredSeconds * float64(max(len(s.Repeats), 1))
}

func moneyCaption(s results.Summary) string {
	return fmt.Sprintf("The 30 days assume that traffic goes on as in the %s scored. A saving below zero is a cost. "+
		"Memory that is freed saves money only if you then pay for less.", span(scoredInAll(s)))
}

// moneyTable leaves out the arms that did not cover the scored period. Without a price it has the memory alone.
func moneyTable(s results.Summary, arms []arm) table {
	return func(write style) grid {
		g := grid{names: 1, header: []string{"\nPolicy", coldStarts.header, "Idle\nGiB·h", "GiB·h in\n30 days", "Cost in\n30 days", "Saving in\n30 days"}}
		monthly := func(a arm) float64 { return a.IdleGBSeconds / max(scoredInAll(s), 1) * hoursAMonth }
		for i, a := range arms {
			if !a.comparable() {
				continue
			}
			amounts := []float64{monthly(a), math.NaN()}
			if i > 0 && arms[0].Complete {
				amounts[1] = monthly(arms[0]) - monthly(a)
			}
			row := []string{a.label(), write.figure(float64(a.ColdStarts), true), write.figure(a.IdleGBSeconds/secondsAHour, false), write.figure(monthly(a), false)}
			for _, amount := range amounts {
				row = append(row, moneyCell(amount, s.Price, write))
			}
			g.rows, g.perPrice = append(g.rows, row), append(g.perPrice, amounts)
		}
		return g
	}
}

// moneyCell has its twin in the page's script.
func moneyCell(perPrice, price float64, write style) string {
	amount, sign := math.Abs(perPrice*price), ""
	if perPrice < 0 {
		sign = "-"
	}
	switch {
	case price == 0 || math.IsNaN(perPrice):
		return noCell
	case write.forData || amount >= firstAbbreviated:
		return sign + write.figure(amount, false)
	case amount > 0 && amount < 0.01:
		return sign + significant(amount, 2)
	}
	return sign + decimal(amount, 2)
}
