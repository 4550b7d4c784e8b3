package service

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/thaw/thaw/harness/store"
	"github.com/thaw/thaw/harness/store/storetest"
)

const (
	requests = "requestID,funcName,podID,userID,totalCost_frontend,cpu_usage,memory_usage\n" +
		"a1,400,pool24-600-512-01,418,2.5,0.15,128\na2,400,pool24-600-512-01,418,0.01,0.3,256\n"
	coldStarts = "funcName,userID,requestID,totalCost_cold_start,podID\n400,418,a1,2,pool24-600-512-01\n"
)

func packed(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

// watchSpool gives uploads a folder of their own, and returns a count of those that have files in it.
func (r *rig) watchSpool() func() int {
	folder := r.TempDir()
	r.Setenv("TMPDIR", folder)
	return func() int {
		entries, _ := os.ReadDir(folder)
		return len(entries)
	}
}

// beginUpload sends all of a body up to a point, and returns the connection.
func (r *rig) beginUpload(body string, sent int) net.Conn {
	conn, err := net.Dial("tcp", r.host)
	must(r.T, err)
	r.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body[:sent])
	return conn
}

func (r *rig) wantStatus(conn net.Conn, status int) {
	r.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(r.T, err)
	defer response.Body.Close()
	r.check(answer{status: response.StatusCode}, status)
}

func TestHuaweiTablesAreJoinedInOneUpload(t *testing.T) {
	onBoth(t, func(r *rig) {
		got := r.check(r.uploadForm("R2/requests/day_30.csv.gz", packed(requests), `R2\cold\day_30.csv`, coldStarts), 201)
		r.want(200, "GET /v1/"+got.header.Get("Location"), "", `"records": 2`, "day_30.csv.gz")
		data, err := r.store.Dataset(r.Context(), decode[store.Trace](r, got).ID)
		if err != nil || data.Functions[0].ColdStarts != 1 || !strings.HasPrefix(data.Functions[0].Name, "R2/") {
			r.Errorf("got %+v, %v", data, err)
		}
		r.want(201, "POST /v1/traces", packed(requests), `"upload"`)
	})
}

func TestABadUploadNamesTheUsersFileAndStoresNothing(t *testing.T) {
	onBoth(t, func(r *rig) {
		spooled := r.watchSpool()
		good := records(1000, 1)
		bad := good + strings.Replace(strings.SplitAfter(good, "\n")[1], ",1,1,", ",1,1,slow", 1)
		if got := r.want(400, "POST /v1/traces?name=monday.csv", bad, `"monday.csv:1002: `); strings.Contains(got.body, "curl") {
			r.Errorf("got %s", got.body)
		}
		r.check(r.uploadForm("a.csv", good, "../../b.csv", bad), 400, `"b.csv:1002: `)
		r.check(r.uploadForm("a.csv", good, "a.csv", bad), 400, `"file 2, a.csv:1002: `)
		r.check(r.uploadForm("cut.csv.gz", packed(good)[:2000]), 400, `"cut.csv.gz`)
		r.check(r.uploadForm("cold.csv", coldStarts), 400, `"cold.csv holds`)
		r.check(r.uploadForm("", "day.csv"), 400, "-F file=@PATH")
		r.check(r.uploadForm(), 400, "no records")
		r.want(400, "POST /v1/traces", "", `"upload`)
		r.want(400, "POST /v1/traces", strings.ReplaceAll(good, "\n", ""), "--data-binary")
		r.want(400, "POST /v1/traces?name=..", good, "needs a name")
		r.want(200, "GET /v1/traces", "", "[]")
		r.eventually("no file is left", func() bool { return spooled() == 0 })
	})
}

func TestAClientThatDropsBetweenRowsStoresNothing(t *testing.T) {
	onBoth(t, func(r *rig) {
		spooled := r.watchSpool()
		body := records(1000, 1)
		conn := r.beginUpload(body, strings.LastIndex(body[:len(body)-1], "\n")+1)
		r.eventually("the upload has begun", func() bool { return spooled() == 1 })
		// Closing only one way shows what the service made of it.
		must(r.T, conn.(*net.TCPConn).CloseWrite())
		r.wantStatus(conn, 400)
		r.eventually("no file is left", func() bool { return spooled() == 0 })
		r.want(200, "GET /v1/traces", "", "[]")
	})
}

// A proxy can pass on part of a form as if it were a whole body.
func TestAFormThatStopsAnywhereIsRefused(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), "")
	kind, body := form("requests.csv", requests, "cold.csv", coldStarts)
	body = strings.TrimSuffix(body, "\r\n")
	for end := range len(body) {
		r.check(r.send("POST", "/v1/traces", kind, strings.NewReader(body[:end])), 400)
	}
	r.check(r.send("POST", "/v1/traces", kind, strings.NewReader(body)), 201)
}

func TestUploadsHaveLimitsOfSize(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), "", func(l *limits) { l.uploadBytes, l.uploadFiles = 2000, 2 })
	r.wantStatus(r.beginUpload(records(100, 1), 0), 413)
	ofUnknownLength := io.MultiReader(strings.NewReader(records(20, 1)))
	r.check(r.send("POST", "/v1/traces", "text/csv", ofUnknownLength), 413, "2,000 bytes")
	r.check(r.uploadForm("a", requests, "b", requests, "c", requests), 413, "at most 2 files")
}

func TestOnlySoManyUploadsRunAtOnceAndStoppingLetsThemFinish(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), "")
	spooled := r.watchSpool()
	conns := []net.Conn{r.beginUpload(requests, 10), r.beginUpload(requests, 10)}
	r.eventually("both have begun", func() bool { return spooled() == 2 })
	r.want(429, "POST /v1/traces", requests)
	r.want(429, "GET /v1/trainings/1/labels", "")

	go r.stop()
	r.eventually("it stops listening", func() bool {
		conn, err := net.Dial("tcp", r.host)
		return err != nil || conn.Close() != nil
	})
	for _, conn := range conns {
		fmt.Fprint(conn, requests[10:])
		r.wantStatus(conn, 201)
	}
}

func TestAStalledUploadIsEnded(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), "", func(l *limits) { l.stall = 50 * time.Millisecond })
	r.wantStatus(r.beginUpload(requests, 10), 408)
}

func TestAnUploadThatTricklesIsEnded(t *testing.T) {
	r := newRig(t, storetest.SQLite(t), "", func(l *limits) { l.request = 50 * time.Millisecond })
	spooled := r.watchSpool()
	conn := r.beginUpload(records(10_000, 1), 0)
	r.eventually("the upload has begun", func() bool { return spooled() == 1 })
	r.eventually("it is ended", func() bool {
		fmt.Fprint(conn, "\n")
		return spooled() == 0
	})
	r.wantStatus(conn, 408)
}

func TestOnlyWhatACrashLeftIsSweptAway(t *testing.T) {
	database, temporary := storetest.SQLite(t), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	leave := func(name string, age time.Duration) (exists func() bool) {
		folder, then := filepath.Join(temporary, name), time.Now().Add(-age)
		must(t, os.MkdirAll(filepath.Join(folder, "0"), 0o700))
		must(t, os.Chtimes(folder, then, then))
		return func() bool {
			_, err := os.Stat(folder)
			return err == nil
		}
	}
	early, inUse, foreign := leave(spoolPrefix+"1", time.Hour), leave(spoolPrefix+"2", defaultLimits.request), leave("thaw-uploads", time.Hour)
	r := newRig(t, database, "")
	r.want(200, "GET "+healthPath, "")
	if early() {
		t.Error("starting did not sweep")
	}
	late := leave(spoolPrefix+"3", time.Hour)
	r.want(201, "POST /v1/traces", requests)
	if late() || !inUse() || !foreign() {
		t.Errorf("left: the old %t, the one in use %t, the foreign %t", late(), inUse(), foreign())
	}
}
