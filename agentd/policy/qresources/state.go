package qresources

// Level is low, medium or high: of CPU use, of memory use, or of a Q-table.
type Level int

// The levels.
const (
	Low Level = iota
	Medium
	High
	Levels = 3
)

func (l Level) String() string { return [Levels]string{"low", "medium", "high"}[l] }

// State is a level of CPU use and one of memory use.
type State int

// States is how many there are.
const States = Levels * Levels

// StateOf takes use relative to the limits. A value on a cut is medium, as in the thesis's section 5.1.3.
func StateOf(cpu, memory float64) State {
	return State(levelOf(cpu, 0.2, 0.7)*Levels + levelOf(memory, 0.3, 0.6))
}

func levelOf(use, low, high float64) Level {
	// Records hold 32 bits, in which a value on a cut would otherwise fall to either side.
	switch {
	case float32(use) < float32(low):
		return Low
	case float32(use) > float32(high):
		return High
	}
	return Medium
}

// CPU is the level of CPU use.
func (s State) CPU() Level { return Level(s / Levels) }

// Memory is the level of memory use.
func (s State) Memory() Level { return Level(s % Levels) }

// Table is the Q-table that holds the state, by the scores of the thesis's table 5.1.
func (s State) Table() Level { return min(max(s.CPU()+s.Memory()-1, Low), High) }

func (s State) String() string { return s.CPU().String() + " CPU, " + s.Memory().String() + " memory" }
