package handlers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"image"
	"image/color"
	"image/draw"
	_ "image/gif" // registers its decoder
	"image/jpeg"
	"image/png"
	"sync"

	"github.com/thaw/thaw/functions/server"
)

const (
	maxImageSide = 16384
	// Without ?width=, an image is halved, and shrunk further until neither side exceeds this.
	defaultSide = 1024
)

// resizeImage shrinks an image. A JPEG stays a JPEG, and anything else becomes a PNG.
func resizeImage(in server.Input) (server.Job, error) {
	data := in.Body
	if len(bytes.TrimSpace(data)) == 0 {
		var err error
		if data, err = sampleImage(); err != nil {
			return server.Job{}, err
		}
	}
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case errors.Is(err, image.ErrFormat):
		return server.Job{}, server.BadInput("the body is not a PNG, JPEG or GIF image")
	case err != nil:
		return server.Job{}, server.BadInput("read the image's header: %v", err)
	case min(config.Width, config.Height) == 0:
		return server.Job{}, server.BadInput("the image has no pixels")
	case max(config.Width, config.Height) > maxImageSide:
		return server.Job{}, server.TooLarge("the image is %dx%d pixels; the limit is %d a side", config.Width, config.Height, maxImageSide)
	}
	size, err := targetSize(config, in.Query.Get("width"))
	if err != nil {
		return server.Job{}, err
	}
	memory, err := decodingMemory(data, format, config)
	if err != nil {
		return server.Job{}, err
	}
	// The small image takes 4 bytes a pixel, and its encoding as much again, in a buffer that doubles.
	memory += size.X * size.Y * 16

	return server.Job{Memory: memory, Run: func(ctx context.Context) (server.Output, error) {
		source, _, err := image.Decode(interruptible(ctx, data))
		if err != nil {
			return server.Output{}, cmp.Or(ctx.Err(), server.BadInput("decode the image: %v", err))
		}
		small, err := shrink(ctx, source, image.Rect(0, 0, config.Width, config.Height), size)
		if err != nil {
			return server.Output{}, err
		}
		return encodeImage(small, format)
	}}, nil
}

// targetSize keeps the proportions, and never enlarges.
func targetSize(source image.Config, askedWidth string) (image.Point, error) {
	longest := max(source.Width, source.Height)
	numerator, denominator := min(longest, 2*defaultSide), 2*longest
	if askedWidth != "" {
		width, err := wholeNumber("width", askedWidth, 1, maxImageSide)
		if err != nil {
			return image.Point{}, err
		}
		numerator, denominator = min(width, source.Width), source.Width
	}
	scale := func(side int) int { return max(1, (side*numerator+denominator/2)/denominator) }
	return image.Pt(scale(source.Width), scale(source.Height)), nil
}

// shrink makes each pixel the mean of those it covers. A GIF's frame can be smaller than its canvas.
func shrink(ctx context.Context, source image.Image, canvas image.Rectangle, size image.Point) (*image.RGBA, error) {
	width, height := canvas.Dx(), canvas.Dy()
	small := image.NewRGBA(image.Rectangle{Max: size})
	line := image.NewRGBA(image.Rect(0, 0, width, 1))
	sums := make([]int, 4*size.X)
	sinceCheckpoint := 0
	for y := range size.Y {
		top, bottom := y*height/size.Y, (y+1)*height/size.Y
		clear(sums)
		for row := top; row < bottom; row++ {
			if sinceCheckpoint += width; sinceCheckpoint > 1<<15 {
				sinceCheckpoint = 0
				if err := checkpoint(ctx); err != nil {
					return nil, err
				}
			}
			clear(line.Pix)
			draw.Draw(line, line.Rect, source, image.Pt(0, row), draw.Src)
			for x := range size.X {
				for i, channel := range line.Pix[4*(x*width/size.X) : 4*((x+1)*width/size.X)] {
					sums[4*x+i%4] += int(channel)
				}
			}
		}
		for i, sum := range sums {
			x := i / 4
			count := (bottom - top) * ((x+1)*width/size.X - x*width/size.X)
			small.Pix[y*small.Stride+i] = uint8((sum + count/2) / count)
		}
	}
	return small, nil
}

func encodeImage(img image.Image, sourceFormat string) (server.Output, error) {
	var out bytes.Buffer
	if sourceFormat == "jpeg" {
		err := jpeg.Encode(&out, img, nil)
		return server.Output{ContentType: "image/jpeg", Body: out.Bytes()}, err
	}
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&out, img)
	return server.Output{ContentType: "image/png", Body: out.Bytes()}, err
}

// sampleImage is made at the first call, so that it costs the other functions' start-up nothing.
var sampleImage = sync.OnceValues(func() ([]byte, error) {
	img := image.NewRGBA(image.Rect(0, 0, 160, 120))
	for y := range img.Rect.Dy() {
		for x := range img.Rect.Dx() {
			img.SetRGBA(x, y, color.RGBA{R: uint8(x), G: uint8(2 * y), B: uint8(x ^ y), A: 255})
		}
	}
	out, err := encodeImage(img, "jpeg")
	return out.Body, err
})
