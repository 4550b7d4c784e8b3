// Package speed times every command and endpoint of the built programs, on inputs generated from seeds.
// It needs Linux, GNU time and Prometheus:
//
//	go test ./harness/e2e/speed -run '^$' -bench . -benchtime 1x
//
// A row's wall-ms and cpu-ms are those of one run or request, and its peak-MB is the program's most resident memory.
// Each larger size is at least ten times a usual one: a stack or gateway of 10 functions, a trace of 100 functions or
// of a week, and the thesis's 500,000 records. An import and a frontier stop at 100 functions, to keep the whole short.
package speed
