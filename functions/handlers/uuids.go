package handlers

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/thaw/thaw/functions/server"
)

// generateUUIDs makes n UUIDs of version 4 (RFC 9562).
func generateUUIDs(n int) server.Job {
	size := n*len(`"00000000-0000-4000-8000-000000000000",`) + len("[]\n")
	return server.Job{Memory: size, Run: func(ctx context.Context) (server.Output, error) {
		id := make([]byte, 16)
		return jsonArray(ctx, n, size, func(out []byte, _ int) []byte {
			rand.Read(id)
			id[6] = id[6]&0x0f | 0x40
			id[8] = id[8]&0x3f | 0x80
			return fmt.Appendf(out, `"%x-%x-%x-%x-%x"`, id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		})
	}}
}
