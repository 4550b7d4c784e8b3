package handlers

import (
	"context"

	"github.com/thaw/thaw/functions/server"
)

// jsonArray writes n elements into one buffer of the given size, where json.Marshal would take
// several times as much.
func jsonArray(ctx context.Context, n, size int, appendElement func(out []byte, i int) []byte) (server.Output, error) {
	out := append(make([]byte, 0, size), '[')
	for i := range n {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendElement(out, i)
		if (i+1)%(1<<13) == 0 {
			if err := checkpoint(ctx); err != nil {
				return server.Output{}, err
			}
		}
	}
	return server.Output{ContentType: jsonType, Body: append(out, "]\n"...)}, nil
}
