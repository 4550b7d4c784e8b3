// Package speed times every command and endpoint of the built programs, on inputs generated from seeds.
// It needs Linux, GNU time and Prometheus:
//
//	go test ./harness/e2e/speed -run '^$' -bench . -benchtime 1x
//
// A row's wall-ms and cpu-ms are those of one run or request, and its peak-MB is the program's most resident memory.
// Each largest size is ten times a usual one.
package speed
