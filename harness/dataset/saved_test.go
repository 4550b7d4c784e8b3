package dataset

import "testing"

const leastHeader = "function_name,latency,cpu_usage,memory_usage,cold\n"

func TestNamesThatLookAlikeAreOneFunction(t *testing.T) {
	first, second := saveTable(t, leastHeader+"café,1,0,0,1\nCafe\u0301,2,0,0,1\n"), saveTable(t, leastHeader+"CAFÉ,3,0,0,1\n")
	const want = "café 0m 0Mi cold 3: 1/0/0 2/0/0 3/0/0"
	wantOutline(t, mustRead(t, first, second), want)
	wantOutline(t, Join(mustRead(t, first), mustRead(t, second)), want)
}

func TestARowOfSumsIsNoRecord(t *testing.T) {
	wantRefusal(t, saveTable(t, leastHeader+"f,1,0.1,0.1,0\nf,2,0.1,0.1,1\nTotal,3,0.2,0.2,1\n"), `:4: "Total" looks like a row of sums`)
	wantOutline(t, mustRead(t, saveTable(t, leastHeader+"Total,1,0,0,0\nTotal,2,0,0,0\n")), "Total 0m 0Mi cold 0: 1/0/0 2/0/0")
}
