// Package chart draws the report's charts as SVG, for a page or to stand alone, on light and on dark.
package chart

import (
	"fmt"

	"github.com/thaw/thaw/internal/plain"
)

// Widths in pixels, at which text has its proper size.
const (
	Narrow = 340
	Wide   = 900
	// alone suits a README's column.
	alone = 760
)

// Panel is a Plot or Lanes.
type Panel interface {
	// draw begins at the origin, and returns the height that it took.
	draw(c *canvas, width float64) float64
	name() string
}

// Figure is one large panel, or many small ones with a title each.
type Figure struct {
	// Caption goes above the panels, and Note below.
	Title, Caption, Note string
	Legend               []Key
	Panels               []Panel
}

// Key names a look.
type Key struct {
	Look  Look
	Label string
}

func drawTitle(c *canvas, title string, width float64) (height float64) {
	if title == "" {
		return 0
	}
	fmt.Fprintf(c, "<g><title>%s</title>", escaped(plain.Shorten(title, 300)))
	c.text(0, 13, boldPen, fitted(title, textSize+1, width))
	c.WriteString("</g>")
	return 20
}

func document(label string, width, height float64, content string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]s %[2]s" width="%[1]s" height="%[2]s" role="img" aria-label="%s" `+
		`font-family="Helvetica Neue,Helvetica,Arial,Liberation Sans,sans-serif">%s</svg>`, short(width), short(height), escaped(plain.Shorten(label, 300)), content)
}

// Inline draws one of the figure's panels for a page that has the DarkStyle, and shows the rest of the figure itself.
func (f Figure) Inline(panel int, width float64) string {
	var c canvas
	height, label := f.Panels[panel].draw(&c, width), f.Title
	if name := f.Panels[panel].name(); name != "" {
		label = name + ": " + label
	}
	return document(label, width, height, c.String())
}

// Swatch draws a look for such a page's legend.
func Swatch(look Look) string {
	var c canvas
	c.swatch(Point{0, 7}, look)
	return fmt.Sprintf(`<svg viewBox="0 0 %d 14" width="%[1]d" height="14" aria-hidden="true">%s</svg>`, swatchWidth, c.String())
}

const swatchWidth = 24

func (c *canvas) swatch(at Point, look Look) {
	c.line(at, Point{at.X + swatchWidth, at.Y}, look.stroke(2))
	c.mark(Point{at.X + swatchWidth/2, at.Y}, look, 0.75)
}

// SVG is the whole figure as a file. It brings its own background, since a page's may not be what its reader prefers.
func (f Figure) SVG() []byte {
	const margin, gap, mostColumns = 22, 24, 3
	columns, panelWidth := min(len(f.Panels), mostColumns), float64(Narrow)
	if len(f.Panels) == 1 {
		panelWidth = alone
	}
	width := float64(columns)*(panelWidth+gap) - gap

	var c canvas
	top := c.wrapped(0, width, pen{size: titleSize, tone: ink, bold: true}, f.Title)
	top = c.wrapped(top+3, width, pen{size: textSize, tone: muted}, f.Caption)
	top = c.legend(top+6, width, f.Legend) + 6
	var tallest float64
	for i, panel := range f.Panels {
		if i > 0 && i%columns == 0 {
			top, tallest = top+tallest+gap, 0
		}
		fmt.Fprintf(&c, `<g transform="translate(%s %s)">`, short(float64(i%columns)*(panelWidth+gap)), short(top))
		tallest = max(tallest, panel.draw(&c, panelWidth))
		c.WriteString("</g>")
	}
	top = c.wrapped(top+tallest+6, width, mutedPen, f.Note)
	width, height := width+2*margin, top+2*margin-8
	var sheet canvas
	fmt.Fprintf(&sheet, "<title>%s</title><style>%s</style>", escaped(f.Title), DarkStyle())
	sheet.rectangle(box{0, 0, width, height}, paper.fill()+` rx="8"`)
	fmt.Fprintf(&sheet, `<g transform="translate(%d %d)">%s</g>`, margin, margin-4, c.String())
	return []byte(document(f.Title, width, height, sheet.String()) + "\n")
}

func (c *canvas) wrapped(top, width float64, p pen, text string) (bottom float64) {
	if text == "" {
		return top
	}
	// Running text is narrower than a name may be.
	for _, line := range plain.Wrap(plain.Printable(text), int(1.18*width/(p.size*columnWidth))) {
		top += p.size + 5
		c.text(0, top-4, p, line)
	}
	return top
}

func (c *canvas) legend(top, width float64, keys []Key) (bottom float64) {
	left := width
	for _, key := range keys {
		label := fitted(key.Label, textSize, width/2)
		needed := swatchWidth + 6 + textWidth(label, textSize)
		if left+needed > width {
			left, top = 0, top+20
		}
		c.swatch(Point{left, top - 9}, key.Look)
		c.text(left+swatchWidth+6, top-5, plainPen, label)
		left += needed + 14
	}
	return top
}
