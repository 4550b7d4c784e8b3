package trace

import (
	"math"
	"time"

	"github.com/thaw/thaw/harness/timing"
	"github.com/thaw/thaw/internal/table"
)

// mean is a weighted mean.
type mean struct{ sum, weight float64 }

func (m *mean) add(value, weight float64) {
	m.sum += float64(value * weight)
	m.weight += weight
}

func (m mean) value() float64 { return m.sum / m.weight }

// azureProfile adds up a function's rows of durations and memory, over all days.
type azureProfile struct {
	azureID
	function *Function
	// appSize is the number of functions in its app.
	appSize int
	// average and points are in milliseconds.
	average, megabytes mean
	points             [len(shares)]mean
}

// azureProfiles finds the functions that a row is about, by the parts of an id that both tables have.
type azureProfiles map[azureID][]*azureProfile

func (p azureProfiles) about(id azureID, visit func(*azureProfile)) {
	found := p[azureID{app: id.app, function: id.function}]
	if found == nil && id.function != "" {
		if found = p[azureID{function: id.function}]; len(found) != 1 || found[0].app != "" {
			return
		}
	}
	for _, profile := range found {
		if profile.owner == id.owner || profile.owner == "" || id.owner == "" {
			visit(profile)
		}
	}
}

func (b *builder) readAzureProfiles(all files, census map[string]*azureFunction) error {
	appSizes := map[azureID]int{}
	for _, f := range census {
		appSizes[azureID{owner: f.owner, app: f.app}]++
	}
	var chosen []*azureProfile
	profiles := azureProfiles{}
	for _, f := range census {
		function := b.roster.chosen(f.name)
		if function == nil {
			continue
		}
		profile := &azureProfile{azureID: f.azureID, function: function, appSize: appSizes[azureID{owner: f.owner, app: f.app}]}
		chosen = append(chosen, profile)
		ids := []azureID{{function: f.function}}
		if f.app != "" {
			ids = append(ids, azureID{app: f.app}, azureID{app: f.app, function: f.function})
		}
		for _, id := range ids {
			profiles[id] = append(profiles[id], profile)
		}
	}
	if err := b.each(all.of(azureDurations), profiles.readDurations); err != nil {
		return err
	}
	if err := b.each(all.of(azureMemory), profiles.readMemory); err != nil {
		return err
	}
	for _, profile := range chosen {
		profile.function.Profile.Exec = profile.exec()
		if profile.megabytes.weight > 0 {
			profile.function.Limits.MemoryBytes = megabytes(profile.megabytes.value())
		}
	}
	b.noteLacking("execution time", lacksExec)
	b.noteLacking("memory size", lacksMemory)
	return nil
}

func (p azureProfiles) readDurations(_ *file, rows *table.Reader) {
	ids, averageColumn, countColumn := azureColumnsOf(rows), rows.Column("average"), rows.Column("count")
	var pointColumns [len(shares)]int
	for i, percent := range [...]string{"0", "1", "25", "50", "75", "99", "100"} {
		pointColumns[i] = rows.Column("percentileaverage" + percent)
	}
	const longest = float64(longestExec / time.Millisecond)
	for rows.Next() && rows.Whole() {
		p.about(ids.id(rows), func(profile *azureProfile) {
			// The published files have some negative times, which tell nothing.
			average, known := rows.Number(averageColumn)
			if !known || average < 0 || average > longest {
				return
			}
			weight := weightIn(rows, countColumn)
			profile.average.add(average, weight)
			for i, column := range pointColumns {
				if point, known := rows.Number(column); known {
					profile.points[i].add(min(max(point, 0), longest), weight)
				}
			}
		})
	}
}

func (p azureProfiles) readMemory(_ *file, rows *table.Reader) {
	ids, sizeColumn, countColumn := azureColumnsOf(rows), rows.Column("averageallocatedmb"), rows.Column("samplecount")
	for rows.Next() && rows.Whole() {
		p.about(ids.id(rows), func(profile *azureProfile) {
			size, _ := rows.Number(sizeColumn)
			if len(rows.Cell(ids.function)) == 0 {
				size /= float64(profile.appSize)
			}
			if size > 0 && size <= mostMegabytes {
				profile.megabytes.add(size, weightIn(rows, countColumn))
			}
		})
	}
}

func weightIn(rows *table.Reader, column int) float64 {
	weight, _ := rows.Number(column)
	return min(max(weight, 1), math.MaxInt64)
}

func (p *azureProfile) exec() timing.Distribution {
	if p.average.weight == 0 {
		return nil
	}
	average := max(time.Duration(math.Round(p.average.value()*float64(time.Millisecond))), shortestExec)
	var points [len(shares)]time.Duration
	for i, point := range p.points {
		if point.weight == 0 {
			return timing.Fixed(average)
		}
		points[i] = time.Duration(point.value() * float64(time.Millisecond))
	}
	return newPercentiles(points, average)
}
