package chart

import (
	"fmt"
	"strings"
)

// tone is a colour that changes with the page. The light one is an attribute, which any program can draw.
type tone struct{ class, light, dark string }

var (
	paper = tone{"p", "#ffffff", "#0d1117"}
	ink   = tone{"i", "#1f2328", "#e6edf3"}
	muted = tone{"m", "#59636e", "#9ba5b0"}
	grid  = tone{"g", "#e4e8ec", "#262c35"}
	wash  = tone{"w", "#eaf6f0", "#11251f"}
	alarm = tone{"a", "#c4122f", "#ff7b86"}
)

func (t tone) fill() string   { return `class="f` + t.class + `" fill="` + t.light + `"` }
func (t tone) stroke() string { return `class="s` + t.class + `" fill="none" stroke="` + t.light + `"` }

// DarkStyle is the style sheet that a page needs for the charts inside it to follow a dark theme.
func DarkStyle() string {
	var css strings.Builder
	for _, t := range []tone{paper, ink, muted, grid, wash, alarm} {
		fmt.Fprintf(&css, ".f%s{fill:%s}.s%[1]s{stroke:%[2]s}", t.class, t.dark)
	}
	return "@media screen and (prefers-color-scheme:dark){" + css.String() + "}"
}

// Look tells one series from the others, by shape as well as by colour. The first is grey, for a baseline.
type Look struct {
	Number int
	// Hollow has open marks and a dashed line.
	Hollow bool
}

// colours are Okabe and Ito's, which colour-blind readers can tell apart, and then three of Paul Tol's.
// Each shows on both white and black.
var colours = []string{"#7a838e", "#0b7fc7", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#aa4499", "#999933", "#44aa99"}

// shapes are about 10 pixels across, and centred on the origin.
var shapes = []string{
	"M-4.5-4.5h9v9h-9z",
	"M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z",
	"M0-6.2L6.2 0 0 6.2-6.2 0z",
	"M0-6L6 4.5H-6z",
	"M0 6L6-4.5H-6z",
	"M-2-5.5h4v3.5h3.5v4H2v3.5h-4V2h-3.5v-4H-2z",
	"M6 0L-4.5 6V-6z",
	"M0-7L2-2.6 6.7-2.2 3.1 1.1 4.1 5.7 0 3.4-4.1 5.7-3.1 1.1-6.7-2.2-2-2.6z",
	"M-6 0L-3-5.2H3L6 0 3 5.2H-3z",
	"M-6 0L4.5 6V-6z",
}

func (l Look) colour() string { return colours[l.Number%len(colours)] }

func (l Look) stroke(width float64) string {
	paint := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="%g" stroke-linejoin="round"`, l.colour(), width)
	if l.Hollow {
		paint += ` stroke-dasharray="5 3"`
	}
	return paint
}

func (c *canvas) mark(at Point, look Look, size float64) {
	shape := fmt.Sprintf(`<path d="%s" transform="translate(%s %s) scale(%g)"`, shapes[look.Number%len(shapes)], short(at.X), short(at.Y), size)
	if look.Hollow {
		fmt.Fprintf(c, `%s %s stroke="%s" stroke-width="1.8"/>`, shape, paper.fill(), look.colour())
		return
	}
	if size > 1 {
		// A rim parts a large mark from what lies under it.
		fmt.Fprintf(c, `%s %s stroke-width="2"/>`, shape, paper.stroke())
	}
	fmt.Fprintf(c, `%s fill="%s"/>`, shape, look.colour())
}
