package chart

import (
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/thaw/thaw/internal/plain"
)

// Sizes of text, in pixels.
const titleSize, textSize, smallSize = 16, 12, 11

// canvas writes SVG. Text reaches it only through escaped.
type canvas struct{ strings.Builder }

func escaped(text string) string {
	var out strings.Builder
	// A builder takes every write.
	_ = xml.EscapeText(&out, []byte(plain.Printable(text)))
	return out.String()
}

func short(value float64) string { return strconv.FormatFloat(math.Round(value*10)/10, 'f', -1, 64) }

// textWidth errs on the wide side, since the reader's font is unknown.
func textWidth(text string, size float64) float64 {
	return float64(twwidth.Width(text)) * size * columnWidth
}

const columnWidth = 0.56

func fitted(text string, size, width float64) string {
	return plain.Shorten(plain.Printable(text), max(int(width/(size*columnWidth)), 2))
}

// pen is a way to write text.
type pen struct {
	size   float64
	tone   tone
	anchor string
	bold   bool
	// halo, if it is set, keeps the text legible over lines.
	halo tone
}

func (p pen) at(anchor string) pen {
	p.anchor = anchor
	return p
}

var (
	plainPen = pen{size: textSize, tone: ink}
	boldPen  = pen{size: textSize, tone: ink, bold: true}
	mutedPen = pen{size: smallSize, tone: muted}
)

func (c *canvas) text(x, y float64, p pen, text string) {
	attributes := fmt.Sprintf(`x="%s" y="%s" font-size="%g"`, short(x), short(y), p.size)
	if p.anchor != "" {
		attributes += ` text-anchor="` + p.anchor + `"`
	}
	if p.bold {
		attributes += ` font-weight="600"`
	}
	if p.halo != (tone{}) {
		fmt.Fprintf(c, `<text %s %s stroke-width="4" stroke-linejoin="round" aria-hidden="true">%s</text>`, attributes, p.halo.stroke(), escaped(text))
	}
	fmt.Fprintf(c, `<text %s %s>%s</text>`, attributes, p.tone.fill(), escaped(text))
}

// path is an outline in pixels.
type path struct{ strings.Builder }

func (p *path) move(at Point)     { p.WriteString("M" + short(at.X) + " " + short(at.Y)) }
func (p *path) line(to Point)     { p.WriteString("L" + short(to.X) + " " + short(to.Y)) }
func (p *path) across(x float64)  { p.WriteString("H" + short(x)) }
func (p *path) upright(y float64) { p.WriteString("V" + short(y)) }

func (c *canvas) path(p *path, paint string) {
	if p.Len() > 0 {
		fmt.Fprintf(c, `<path d="%s" %s/>`, p.String(), paint)
	}
}

func (c *canvas) line(from, to Point, paint string) {
	var p path
	p.move(from)
	p.line(to)
	c.path(&p, paint)
}

// box is a rectangle in pixels.
type box struct{ left, top, right, bottom float64 }

func around(at Point, reach float64) box {
	return box{at.X - reach, at.Y - reach, at.X + reach, at.Y + reach}
}

func (b box) overlap(other box) float64 {
	return max(min(b.right, other.right)-max(b.left, other.left), 0) * max(min(b.bottom, other.bottom)-max(b.top, other.top), 0)
}

func (b box) nearest(to Point) Point {
	return Point{min(max(to.X, b.left), b.right), min(max(to.Y, b.top), b.bottom)}
}

func (c *canvas) rectangle(b box, paint string) {
	fmt.Fprintf(c, `<rect x="%s" y="%s" width="%s" height="%s" %s/>`, short(b.left), short(b.top), short(b.right-b.left), short(b.bottom-b.top), paint)
}
