package dataset

import (
	"path/filepath"
	"strings"
	"testing"
)

const (
	requestsPath = "testdata/huawei-requests.csv"
	startsPath   = "testdata/huawei-cold-starts.csv"
)

func TestHuaweiInEitherOrder(t *testing.T) {
	for _, paths := range [][]string{{requestsPath, startsPath}, {startsPath, requestsPath}, {startsPath, requestsPath, startsPath, requestsPath}} {
		wantOutline(t, mustRead(t, paths...),
			"400---418---pool24-600-512 600m 512Mi cold 3: 2.5/0.25/0.25 0.000124/1/1",
			"400---7---custom-300-128 300m 128Mi cold 0: 0.3/0.5/0.25")
	}
	wantNotes(t, mustRead(t, requestsPath, startsPath), "Huawei 2025 (CC BY 4.0)", "no CPU or memory limit: 1 row", "no latency: 1 row", "no reading of CPU or memory: 1 row")
}

func TestHuaweiRequestsWithoutTheirColdStarts(t *testing.T) {
	wantNotes(t, mustRead(t, requestsPath), "CC BY", "cold starts count as 0", "Left out", "Left out", "Left out")
	otherDay := saveTable(t, strings.ReplaceAll(fixture(t, "huawei-cold-starts.csv"), ",a", ",c"))
	wantNotes(t, mustRead(t, requestsPath, otherDay), "CC BY", "Left out", "Left out", "Left out", "same region and day?")
}

func TestHuaweiIdsAsPandasWritesThem(t *testing.T) {
	floats := saveTable(t, strings.ReplaceAll(fixture(t, "huawei-cold-starts.csv"), ",400,418,", ",400.0,418.0,"))
	wantOutline(t, mustRead(t, requestsPath, floats), outline(mustRead(t, requestsPath, startsPath))...)
}

func TestHuaweiPartsAndRegions(t *testing.T) {
	const (
		requests = "requestID,funcName,podID,userID,totalCost_frontend,cpu_usage,memory_usage\n"
		starts   = "requestID,funcName,podID,userID,totalCost_cold_start\n"
	)
	folder := tree{
		"requests/R1/part-0.csv":    requests + "a,1,p-100-128-1,2,,0.1,64\n",
		"requests/R1/part-1.csv.gz": requests + "b,1,p-100-128-1,2,1,0.1,64\nb,1,p-100-128-1,2,2,0.1,64\n",
		"requests/R1/part-2.csv":    "",
		"requests/R1/_SUCCESS":      "",
		"requests/R2/part-0.csv":    requests + "a,1,p-100-128-1,2,3,0.1,64\n,1,p-100-128-1,2,4,0.1,64\n",
		"cold/R1/day_30.csv":        starts + "a,1,p-100-128-1,2,1\nb,1,p-100-128-2,2,1\n",
		"cold/R2/day_30.csv":        starts + "a,1,p-100-128-1,2,1\nb,1,p-100-128-1,2,1\n,1,p-100-128-1,2,1\na,9,p-100-128-1,2,1\n",
	}.save(t)
	first, second := "R1/1---2---p-100-128 100m 128Mi cold 2: 1/1/0.5 2/1/0.5", "R2/1---2---p-100-128 100m 128Mi cold 1: 3/1/0.5 4/1/0.5"
	wantOutline(t, mustRead(t, folder), first, second)
	wantOutline(t, mustRead(t, filepath.Join(folder, "requests/R2/part-0.csv"), filepath.Join(folder, "cold")), second)
	wantOutline(t, mustRead(t, filepath.Join(folder, "requests/R1"), saveTable(t, starts+"a,1,p-100-128-1,2,1\nb,1,p-100-128-2,2,1\n")), first)
	wantRefusal(t, saveTable(t, requests+"a,1,p-100-128-1,2,1,-0.1,64\n"), `t.csv:2: "-0.1" in column "cpu_usage"`)
}
