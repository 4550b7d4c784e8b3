package handlers

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"iter"

	"github.com/thaw/thaw/functions/server"
)

const (
	// codecMemory covers row buffers and the tables of the compressor and decompressor.
	codecMemory = 3 << 20
	// Each scan of a JPEG can walk all its pixels for a few bytes of input. Encoders write about ten.
	maxJPEGScans = 64
)

// decodingMemory bounds what the standard decoders allocate for an image whose header they accepted.
// A small file can describe a huge image, and the same pixels cost from 1 to 24 bytes each.
func decodingMemory(data []byte, format string, config image.Config) (int, error) {
	pixels := config.Width * config.Height
	switch format {
	case "jpeg":
		// The planes are padded to whole blocks.
		halfBytes, err := jpegHalfBytesPerPixel(data, config)
		return codecMemory + (config.Width+31)*(config.Height+31)*halfBytes/2, err
	case "png":
		size, err := pngBytesPerPixel(data, config)
		return codecMemory + pixels*size, err
	default:
		// Only a GIF's first frame is decoded, and copied if it is interlaced.
		return codecMemory + 2*pixels, nil
	}
}

func pngBytesPerPixel(data []byte, config image.Config) (int, error) {
	const firstChunkAt, depthAt, interlaceAt = 12, 24, 28
	if !bytes.HasPrefix(data[firstChunkAt:], []byte("IHDR")) {
		return 0, server.BadInput("the PNG does not begin with its IHDR chunk")
	}
	size := 4 // even for grey, which a later chunk can make transparent
	if _, paletted := config.ColorModel.(color.Palette); paletted {
		size = 1
	} else if data[depthAt] == 16 {
		size = 8
	}
	if data[interlaceAt] != 0 {
		size *= 2
	}
	return size, nil
}

func jpegHalfBytesPerPixel(data []byte, config image.Config) (int, error) {
	const baseline, extended, progressive, scan, adobe = 0xc0, 0xc1, 0xc2, 0xda, 0xee
	var planes, coefficients, conversion, scans int
	if config.ColorModel != color.YCbCrModel && config.ColorModel != color.GrayModel {
		conversion = 8
	}
	for marker, segment := range jpegSegments(data) {
		switch {
		case planes == 0 && (marker == baseline || marker == extended || marker == progressive):
			planes = jpegPlaneHalfBytes(segment)
			if marker == progressive {
				coefficients = 4 * planes
			}
			// Components named R, G and B, or an Adobe segment without a transform, can turn
			// the image into RGB after its header said otherwise.
			if len(segment) > 6 && segment[6] == 'R' {
				conversion = 8
			}
		case marker == adobe && len(segment) >= 12 && segment[11] == 0:
			conversion = 8
		case marker == scan:
			scans++
		}
	}
	if scans > maxJPEGScans {
		return 0, server.TooLarge("the JPEG has %d scans; the limit is %d", scans, maxJPEGScans)
	}
	return planes + coefficients + conversion, nil
}

// jpegPlaneHalfBytes reads the samples for every two pixels from a frame header.
func jpegPlaneHalfBytes(frame []byte) int {
	total, densest := 0, 1
	for i := 7; i < len(frame); i += 3 {
		samples := int(frame[i]>>4) * int(frame[i]&0x0f)
		total += samples
		densest = max(densest, samples)
	}
	return (2*total + densest - 1) / densest
}

// jpegSegments yields each segment's marker and content. Like the decoder it skips what lies between.
func jpegSegments(data []byte) iter.Seq2[byte, []byte] {
	const stuffed, fill, firstRestart, lastRestart, end = 0x00, 0xff, 0xd0, 0xd7, 0xd9
	return func(yield func(byte, []byte) bool) {
		for i := 2; i+4 <= len(data); i++ {
			marker := data[i+1]
			if data[i] != 0xff || marker == stuffed || marker == fill || firstRestart <= marker && marker <= lastRestart {
				continue
			}
			next := i + 2 + int(binary.BigEndian.Uint16(data[i+2:]))
			if marker == end || next < i+4 || next > len(data) || !yield(marker, data[i+4:next]) {
				return
			}
			i = next - 1
		}
	}
}
