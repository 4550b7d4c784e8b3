package chart

import (
	"fmt"
	"math"
)

// Lanes is a panel of timelines above one axis.
type Lanes struct {
	Title string
	// X has the ends of the period in its Include.
	X     Axis
	Lanes []Lane
}

// Lane draws a level above its line, and events hanging below.
type Lane struct {
	// Label is at its left, and Note at its right.
	Label, Note string
	// Look is nil for a lane that belongs to no series. Lanes that have one share their scales.
	Look  *Look
	Spans []Span
}

// Span is a stretch of time. Those of a lane are in order.
type Span struct{ From, To, Level, Events float64 }

func (l Lanes) name() string { return l.Title }

func highest(spans []Span) (level, events float64) {
	for _, span := range spans {
		level, events = max(level, span.Level), max(events, span.Events)
	}
	return level, events
}

func (l Lanes) draw(c *canvas, width float64) float64 {
	const labelHeight, eventHeight = 22, 11
	levelHeight := min(math.Round(width/16), 38)
	laneHeight := labelHeight + levelHeight + eventHeight
	top := drawTitle(c, l.Title, width)
	bottom := top + laneHeight*float64(len(l.Lanes)) - 4
	frame := box{3, bottom, width - 10, bottom}
	x := l.X.fit(nil, int(width/60))
	x.from, x.to = frame.left, frame.right
	x.drawAlong(c, frame)

	var sharedLevel, mostEvents float64
	for _, lane := range l.Lanes {
		if level, events := highest(lane.Spans); lane.Look != nil {
			sharedLevel, mostEvents = max(sharedLevel, level), max(mostEvents, events)
		}
	}
	for _, lane := range l.Lanes {
		floor, topLevel, paint := top+labelHeight+levelHeight, sharedLevel, ink.fill()+` fill-opacity="0.6"`
		if lane.Look == nil {
			topLevel, _ = highest(lane.Spans)
		} else {
			paint = fmt.Sprintf(`fill="%s" fill-opacity="0.8"`, lane.Look.colour())
		}
		note := fitted(lane.Note, smallSize, 0.7*width)
		c.text(frame.left, top+17, pen{size: smallSize, tone: ink}, fitted(lane.Label, smallSize, frame.right-frame.left-textWidth(note, smallSize)))
		c.text(frame.right, top+17, mutedPen.at("end"), note)
		var guides path
		for _, tick := range x.ticks {
			guides.move(Point{x.place(tick), floor - levelHeight})
			guides.upright(floor)
		}
		guides.move(Point{frame.left, floor + 0.5})
		guides.across(frame.right)
		c.path(&guides, grid.stroke())
		// The least that is above zero still shows.
		c.path(bars(lane.Spans, x, floor, func(s Span) float64 { return -visible(s.Level/topLevel*levelHeight, 1) }), paint)
		c.path(bars(lane.Spans, x, floor+1, func(s Span) float64 { return visible(s.Events/mostEvents*(eventHeight-2), 3) }), alarm.fill())
		top += laneHeight
	}
	return frame.bottom + belowAxis
}

func visible(height, least float64) float64 {
	if height > 0 {
		return max(height, least)
	}
	return 0
}

// bars outlines neighbours as one shape, which leaves no seams and takes few bytes.
func bars(spans []Span, x scale, floor float64, heightOf func(Span) float64) *path {
	const narrowest = 1.5
	var p path
	var end, height float64
	finish := func() {
		if height != 0 {
			p.across(end)
			p.upright(floor)
		}
	}
	for _, span := range spans {
		from, own := x.place(min(span.From, x.high)), math.Round(heightOf(span)*10)/10
		switch {
		case own == 0:
			continue
		case height == 0 || from > end+slack:
			finish()
			p.move(Point{from, floor})
			p.upright(floor + own)
		case own != height:
			p.across(from)
			p.upright(floor + own)
		}
		end, height = max(x.place(min(span.To, x.high)), from+narrowest), own
	}
	finish()
	return &p
}
