package chart

import "math"

// Point is a pair of values, or a place in pixels.
type Point struct{ X, Y float64 }

func distance(a, b Point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

// Plot is a panel with two axes.
type Plot struct {
	Title  string
	X, Y   Axis
	Series []Series
	// Better, if it is not nil, shades all that is lower on both axes than its point.
	Better *Guide
	// Limit, if it is not nil, is a dashed line at its point's X.
	Limit *Guide
}

// Guide is a place to compare with, and what to say of it.
type Guide struct {
	Point
	Label string
}

// Series is what one policy, or one quantity, puts on a plot.
type Series struct {
	Look Look
	Line []Point
	// Dots are small marks.
	Dots []Point
	// Mark, if it is not nil, is a large one with the Label beside it.
	Mark  *Point
	Label string
	// Stressed has a bolder line and label.
	Stressed bool
}

func (p Plot) values() (xs, ys []float64) {
	add := func(points ...Point) {
		for _, point := range points {
			xs, ys = append(xs, point.X), append(ys, point.Y)
		}
	}
	for _, s := range p.Series {
		add(s.Line...)
		add(s.Dots...)
		if s.Mark != nil {
			add(*s.Mark)
		}
	}
	if p.Limit != nil {
		xs = append(xs, p.Limit.X)
	}
	return xs, ys
}

func (p Plot) name() string { return p.Title }

func (p Plot) draw(c *canvas, width float64) float64 {
	top := 26 + drawTitle(c, p.Title, width)
	height := min(0.5*width, 350)
	if p.Title == "" {
		height = max(height, 300)
	}
	xs, ys := p.values()
	y := p.Y.fit(ys, int(height/40))
	frame := box{top: top, right: width - 18, bottom: top + height}
	for _, tick := range y.ticks {
		frame.left = max(frame.left, textWidth(y.tickText(tick), smallSize)+12)
	}
	x := p.X.fit(xs, int((frame.right-frame.left)/56))
	x.from, x.to, y.from, y.to = frame.left, frame.right, frame.bottom, frame.top
	place := func(point Point) Point { return Point{x.place(point.X), y.place(point.Y)} }

	labels := labeller{bounds: box{frame.left + 2, frame.top - 8, width, frame.bottom - 2}}
	if p.Better != nil {
		corner := place(p.Better.Point)
		labels.washed = box{frame.left, corner.Y, corner.X, frame.bottom}
		c.rectangle(labels.washed, wash.fill())
	}
	x.drawAlong(c, frame)
	c.text(0, top-14, mutedPen, fitted(y.label(), smallSize, width))
	var lines path
	for _, tick := range y.ticks {
		lines.move(Point{frame.left, y.place(tick)})
		lines.across(frame.right)
		c.text(frame.left-9, y.place(tick)+4, mutedPen.at("end"), y.tickText(tick))
	}
	c.path(&lines, grid.stroke())
	c.line(Point{frame.left, frame.bottom}, Point{frame.right, frame.bottom}, muted.stroke())

	p.drawSeries(c, place, &labels)
	if p.Limit != nil {
		at := x.place(p.Limit.X)
		c.line(Point{at, frame.top}, Point{at, frame.bottom}, muted.stroke()+` stroke-dasharray="3 3"`)
		labels.avoidLine(Point{at, frame.top}, Point{at, frame.bottom})
		labels.put(c, Point{at, frame.top + 10}, mutedPen, p.Limit.Label)
	}
	p.drawMarks(c, place, &labels)
	if p.Better != nil {
		labels.nameWash(c, p.Better.Label)
	}
	return frame.bottom + belowAxis
}

func (p Plot) drawSeries(c *canvas, place func(Point) Point, labels *labeller) {
	for _, s := range p.Series {
		var line path
		var last Point
		for i, point := range s.Line {
			// A step of under a pixel would add only bytes.
			if at := place(point); i == 0 {
				line.move(at)
				last = at
			} else if i == len(s.Line)-1 || distance(last, at) >= 1 {
				line.line(at)
				labels.avoidLine(last, at)
				last = at
			}
		}
		weight := 1.5
		if s.Stressed {
			weight = 2.6
		}
		c.path(&line, s.Look.stroke(weight))
		for _, dot := range s.Dots {
			c.mark(place(dot), s.Look, 0.55)
			// A label beside a dot would seem to name it.
			labels.avoid(around(place(dot), 8), lineCost)
		}
	}
}

func (p Plot) drawMarks(c *canvas, place func(Point) Point, labels *labeller) {
	for _, s := range p.Series {
		if s.Mark != nil {
			labels.avoid(around(place(*s.Mark), 7), markCost)
		}
	}
	// The stressed label has the first choice of place.
	for _, stressed := range []bool{true, false} {
		for _, s := range p.Series {
			if s.Mark != nil && s.Stressed == stressed {
				labels.put(c, place(*s.Mark), pen{size: textSize, tone: ink, bold: stressed}, s.Label)
			}
		}
	}
	for _, s := range p.Series {
		if s.Mark != nil {
			c.mark(place(*s.Mark), s.Look, 1.15)
		}
	}
}
