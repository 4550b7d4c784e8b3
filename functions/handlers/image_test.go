package handlers

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/thaw/thaw/functions/server"
)

func encoded(t rapid.TB, format string, img image.Image) []byte {
	var out bytes.Buffer
	var err error
	switch format {
	case "png":
		err = png.Encode(&out, img)
	case "jpeg":
		err = jpeg.Encode(&out, img, nil)
	case "gif":
		err = gif.Encode(&out, img, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func resized(t rapid.TB, data []byte, query string) image.Image {
	img, _, err := image.Decode(strings.NewReader(call{name: "image-resizer", body: string(data), query: query}.want(t, 200, "")))
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func TestResizeKeepsProportionsAndColour(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		side := rapid.IntRange(1, 40)
		width, height, asked := side.Draw(t, "width"), side.Draw(t, "height"), side.Draw(t, "asked")
		source := image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{color.RGBA{R: 255, A: 255}})
		format := rapid.SampledFrom([]string{"png", "jpeg", "gif"}).Draw(t, "format")
		got := resized(t, encoded(t, format, source), fmt.Sprint("width=", asked))

		size := got.Bounds().Size()
		if skew := size.Y*width - size.X*height; size.X != min(asked, width) || max(skew, -skew) > width {
			t.Fatalf("got %v", size)
		}
		if r, g, _, _ := got.At(size.X-1, size.Y-1).RGBA(); r < 0xf000 || g > 0x1000 {
			t.Fatalf("the last pixel has red %#x and green %#x", r, g)
		}
	})
}

func TestResizeAveragesAndHalvesByDefault(t *testing.T) {
	source := image.NewGray(image.Rect(0, 0, 4, 2))
	copy(source.Pix, []byte{0, 100, 10, 10, 100, 200, 30, 30})
	result := resized(t, encoded(t, "png", source), "")
	got := image.NewGray(result.Bounds())
	draw.Draw(got, got.Rect, result, image.Point{}, draw.Src)
	if want := []byte{100, 20}; !slices.Equal(got.Pix, want) {
		t.Errorf("got %v, want %v", got.Pix, want)
	}
}

// claimingPNG and claimingJPEG return a tiny image whose header claims another size.
func claimingPNG(t *testing.T, width, height uint32, depth, interlace byte) []byte {
	data := encoded(t, "png", image.NewRGBA(image.Rect(0, 0, 1, 1)))
	binary.BigEndian.PutUint32(data[16:], width)
	binary.BigEndian.PutUint32(data[20:], height)
	data[24], data[28] = depth, interlace
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	return data
}

func claimingJPEG(t *testing.T, width, height uint16, frameMarker byte, lastSegments string) []byte {
	data := encoded(t, "jpeg", image.NewRGBA(image.Rect(0, 0, 1, 1)))
	_, frame, _ := bytes.Cut(data, []byte{0xff, 0xc0})
	data[len(data)-len(frame)-1] = frameMarker
	binary.BigEndian.PutUint16(frame[3:], height)
	binary.BigEndian.PutUint16(frame[5:], width)
	return slices.Insert(data, len(data)-2, []byte(lastSegments)...)
}

func TestImageCostFollowsTheEncoding(t *testing.T) {
	const rgb = "\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
	for name, test := range map[string]struct {
		data []byte
		fits bool
	}{
		"12-megapixel photograph": {claimingJPEG(t, 4032, 3024, 0xc0, ""), true},
		"the same, progressive":   {claimingJPEG(t, 4032, 3024, 0xc2, ""), false},
		"the same, RGB at last":   {claimingJPEG(t, 4032, 3024, 0xc0, rgb), false},
		"4K screenshot":           {claimingPNG(t, 3840, 2160, 8, 0), true},
		"the same, interlaced":    {claimingPNG(t, 3840, 2160, 8, 1), false},
		"the same, 16 bits":       {claimingPNG(t, 3840, 2160, 16, 0), false},
		"huge GIF":                {[]byte("GIF89a\x00\x40\x00\x40\x00\x00\x00"), false},
	} {
		job, err := call{name: "image-resizer", body: string(test.data)}.plan()
		if err != nil || (job.Memory <= server.MaxJobMemory) != test.fits {
			t.Errorf("%s: needs %d MiB, error %v; want fits=%t", name, job.Memory>>20, err, test.fits)
		}
	}
}

func TestBadImages(t *testing.T) {
	try := func(data []byte, query string, status int, cause string) {
		t.Helper()
		call{name: "image-resizer", body: string(data), query: query}.want(t, status, cause)
	}
	try([]byte("hello"), "", 400, "not a PNG, JPEG or GIF")
	try(claimingPNG(t, 50, 50, 8, 0), "", 400, "decode the image")
	try([]byte("GIF89a\x00\x00\x00\x00\x00\x00\x00"), "", 400, "no pixels")
	try(claimingPNG(t, 100_000, 1, 8, 0), "", 413, "100000x1 pixels")
	try(claimingJPEG(t, 8, 8, 0xc2, strings.Repeat("\xff\xda\x00\x02", 100)), "", 413, "101 scans")
	try(nil, "width=0", 400, "width")
	try(nil, "width=99999", 413, "width")
}

func TestDamagedImagesAreRefusedOrResized(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]string{"png", "jpeg", "gif"}).Draw(t, "format")
		data := encoded(t, format, image.NewPaletted(image.Rect(0, 0, 9, 9), color.Palette{color.White}))
		data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		data = data[:len(data)-rapid.IntRange(0, len(data)-1).Draw(t, "cut")]
		if status, answer := (call{name: "image-resizer", body: string(data)}).run(t.Context()); status >= 500 {
			t.Fatalf("got %d %s", status, answer)
		}
	})
}
