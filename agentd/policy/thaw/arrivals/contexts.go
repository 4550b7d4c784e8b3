package arrivals

// The tables. Each has a cell for each of one kind of context.
const (
	byFineAge = iota
	byRecentAge
	byCoarseAge
	bySecondAge
	byAgeAndGap
	byGapsOff
	byPattern
	byLastSecond

	byFiveMinutes
	byQuarterHour
	byMinuteOfHour
	byRecentMinuteOfHour
	byHourOfDay

	byHourAgo
	byDayAgo
	byMinutesAgo

	tableCount
)

// tables give each one's size, and how many times a cell remembers.
var tables = [tableCount]struct {
	size   int
	memory float32
}{
	byFineAge: {320, 1000}, byRecentAge: {96, 6}, byCoarseAge: {28, 5000}, bySecondAge: {176, 500},
	byAgeAndGap: {512, 500}, byGapsOff: {64, 1000}, byPattern: {256, 500}, byLastSecond: {8, 500},
	byFiveMinutes: {20, 1000}, byQuarterHour: {30, 200}, byMinuteOfHour: {60, 200}, byRecentMinuteOfHour: {120, 8}, byHourOfDay: {24, 600},
	byHourAgo: {64, 1000}, byDayAgo: {64, 1000}, byMinutesAgo: {32, 1000},
}

// cellCount is the sum of the tables' sizes.
const cellCount = 1874

// firstCells say where each table begins among all the cells.
var firstCells = func() (firsts [tableCount + 1]int) {
	for i, table := range tables {
		firsts[i+1] = firsts[i] + table.size
	}
	return firsts
}()

// contexts gives each table's cell for a minute after the latest call.
func (h *History) contexts(at Minute) (indexes [tableCount]int) {
	age, gap := h.age(at, 0), h.Pauses[0]
	// A call in the last three minutes may be the one that was due now, come early.
	fresh := min(int(age), 4) - 1
	stale := fresh / 3
	echo := func(lag Minute) int { return h.Marks.at(at - lag) }
	near := func(lag Minute) int { return int(min(h.Marks.span(at-lag-2, 5), 1)) }
	indexes = [tableCount]int{
		byFineAge:   bucket(age, 5),
		byRecentAge: bucket(age, 3),
		byCoarseAge: bucket(age, 1),
		bySecondAge: bucket(h.age(at, 1), 4),
		// The pairs are many and few of them occur, so they are hashed into nine bits.
		byAgeAndGap:  int(uint32(bucket(age, 3)*131+bucket(gap, 2)) * 2654435761 >> 23),
		byGapsOff:    offBy(age-gap)*8 + offBy(age-h.Pauses[1]),
		byPattern:    int(h.Marks.span(at-8, 8)),
		byLastSecond: min(bucket(h.silence(at), 0), 7),

		byFiveMinutes:        int(at%5)*4 + fresh,
		byQuarterHour:        int(at%15)*2 + stale,
		byMinuteOfHour:       int(at % hour),
		byRecentMinuteOfHour: int(at%hour)*2 + stale,
		byHourOfDay:          int(at % day / hour),

		byHourAgo:    echo(hour) | echo(2*hour)<<1 | near(hour)<<2 | echo(30)<<3 | fresh<<4,
		byDayAgo:     echo(day) | echo(2*day)<<1 | near(day)<<2 | near(2*day)<<3 | echo(week)<<4 | stale<<5,
		byMinutesAgo: echo(5) | echo(10)<<1 | echo(15)<<2 | fresh<<3,
	}
	for table := range indexes {
		indexes[table] += firstCells[table]
	}
	return indexes
}

// age is the time since the nth latest minute with a call, and gap the time before it. Both count from 0.
func (h *History) age(at Minute, nth int) Minute { return min(at-h.Recent[nth], oldest) }
func (h *History) gap(nth int) Minute            { return min(h.Recent[nth]-h.Recent[nth+1], oldest) }

// silence is the seconds from the latest call to a minute's start, up to a little over a minute.
func (h *History) silence(at Minute) Minute { return min(60*h.age(at, 0)-Minute(h.Within.Last), 64) }

// offBy sorts a difference into eight kinds.
func offBy(difference Minute) int {
	switch {
	case difference < -3:
		return 0
	case difference < -1:
		return 1
	case difference <= 1:
		return int(difference) + 3
	case difference <= 3:
		return 5
	case difference <= 10:
		return 6
	}
	return 7
}
