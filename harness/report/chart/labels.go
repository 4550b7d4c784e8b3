package chart

import "math"

// The costs of a label's place: for each square pixel of something that it covers, and each pixel from its point.
const lineCost, markCost, distanceCost = 0.6, 30, 2

// labeller puts each label where it covers least.
type labeller struct {
	bounds box
	// washed is the shaded area, if there is one.
	washed    box
	obstacles []obstacle
}

type obstacle struct {
	box
	cost float64
}

func (l *labeller) avoid(b box, cost float64) { l.obstacles = append(l.obstacles, obstacle{b, cost}) }

func (l *labeller) avoidLine(from, to Point) {
	along(from, to, func(b box) { l.avoid(b, lineCost) })
}

// along covers a line with small boxes.
func along(from, to Point, visit func(box)) {
	const apart = 4
	steps := math.Ceil(distance(from, to) / apart)
	for step := 1.0; step <= steps; step++ {
		visit(around(Point{from.X + (to.X-from.X)*step/steps, from.Y + (to.Y-from.Y)*step/steps}, apart/2))
	}
}

func (l *labeller) cost(b box) float64 {
	cost := (b.overlap(b) - b.overlap(l.bounds)) * markCost * 10
	for _, o := range l.obstacles {
		cost += b.overlap(o.box) * o.cost
	}
	return cost
}

// put joins a label to its point with a line if it had to go far.
func (l *labeller) put(c *canvas, point Point, p pen, text string) {
	const near, directions = 10, 16
	text = fitted(text, p.size, min(260, 0.6*(l.bounds.right-l.bounds.left)))
	width, height := textWidth(text, p.size), p.size+3
	var best box
	least := math.Inf(1)
	for _, away := range []float64{near, 24, 40, 60, 85, 115} {
		for direction := range directions {
			sin, cos := math.Sincos(2 * math.Pi * float64(direction) / directions)
			// The box's nearest edge faces the point.
			side := func(part float64) float64 { return (min(max(3*part, -1), 1) - 1) / 2 }
			left, top := point.X+away*cos+width*side(cos), point.Y-away*sin+height*side(-sin*sin*sin)
			b := box{left, top, left + width, top + height}
			cost := l.cost(b) + away*distanceCost + float64(direction)/10
			if away > near && cost < least {
				along(point, b.nearest(point), func(part box) { cost += min(l.cost(part), 12) })
			}
			if cost < least {
				best, least = b, cost
			}
		}
	}
	end := best.nearest(point)
	if distance(point, end) > near+4 {
		c.line(point, end, muted.stroke()+` stroke-width="0.7"`)
		along(point, end, func(b box) { l.avoid(b, markCost/4) })
	}
	l.avoid(box{best.left - 3, best.top, best.right + 3, best.bottom}, markCost)
	if p.halo = paper; best.overlap(l.washed) > best.overlap(best)/2 {
		p.halo = wash
	}
	// The width is an estimate, so the text is held by its end that is nearest the point.
	switch x := (best.left + best.right) / 2; {
	case point.X <= best.left:
		c.text(best.left, best.bottom-4, p, text)
	case point.X >= best.right:
		c.text(best.right, best.bottom-4, p.at("end"), text)
	default:
		c.text(x, best.bottom-4, p.at("middle"), text)
	}
}

// nameWash writes in a free corner of the shaded area, if it has one.
func (l *labeller) nameWash(c *canvas, text string) {
	const inset = 7
	area := l.washed
	width, height := textWidth(text, smallSize), float64(smallSize+3)
	for _, top := range []float64{area.top + inset, area.bottom - inset - height} {
		for _, left := range []float64{area.left + inset, area.right - inset - width} {
			if b := (box{left, top, left + width, top + height}); b.overlap(area) >= b.overlap(b)-slack && l.cost(b) < 1 {
				c.text(b.left, b.bottom-3, pen{size: smallSize, tone: muted, halo: wash}, text)
				return
			}
		}
	}
}
