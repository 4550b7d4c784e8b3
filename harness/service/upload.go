package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thaw/thaw/harness/dataset"
	"github.com/thaw/thaw/internal/plain"
)

const (
	longestName = 255
	spoolPrefix = ".thaw-serve-upload-"
)

// upload reads all of a trace before it stores any, so that a slow client never holds up the database.
func (s *service) upload(w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength > s.limits.uploadBytes {
		return s.badBody(&http.MaxBytesError{Limit: s.limits.uploadBytes})
	}
	sweepSpools()
	folder, err := os.MkdirTemp("", spoolPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	files := &spool{folder: folder, most: s.limits.uploadFiles}
	body := s.watch(w, r)
	if err := files.receive(r, http.MaxBytesReader(w, io.NopCloser(body), s.limits.uploadBytes)); err != nil {
		// A failure of the disk is not the client's.
		if errors.As(err, new(*refusal)) || errors.As(err, new(*fs.PathError)) || errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		return s.badBody(err)
	}
	// The client is rightly silent from here on.
	if err := body.control.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	data, err := files.read(r.Context())
	if refused, ok := errors.AsType[*refusal](err); ok && !files.lineEnded {
		refused.Message += "; the upload has no line ends, so with curl, write --data-binary @PATH, not -d"
	}
	if err != nil {
		return err
	}
	id, err := s.Store.AddTrace(r.Context(), data)
	if err != nil {
		return err
	}
	s.Log.Info("trace stored", "trace", id, "records", len(data.Records))
	return sendCreated(w, r, http.StatusCreated, id, s.Store.Trace)
}

// sweepSpools removes what crashes left. Another service may be using a folder, but not once its request's time is up.
func sweepSpools() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), spoolPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > defaultLimits.request+defaultLimits.stall {
			os.RemoveAll(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}

// spool holds an upload's files under the user's names, each in a folder of its own since names may repeat.
type spool struct {
	folder string
	most   int
	names  []string
	// lineEnded is false after curl's -d, which drops the ends of lines.
	lineEnded bool
}

// Write is shown all that is spooled.
func (s *spool) Write(p []byte) (int, error) {
	s.lineEnded = s.lineEnded || bytes.ContainsAny(p, "\r\n")
	return len(p), nil
}

func (s *spool) receive(r *http.Request, body io.Reader) error {
	kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind != "multipart/form-data" {
		return s.add(cmp.Or(r.URL.Query().Get("name"), "upload"), body)
	}
	for parts := multipart.NewReader(unended(body), parameters["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		// Part.FileName would drop the folders, which tell a Huawei table's region.
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		if disposition["filename"] == "" {
			return refuse(http.StatusBadRequest, "part %d is not a file; with curl, write -F file=@PATH", len(s.names)+1)
		}
		if err := s.add(disposition["filename"], part); err != nil {
			return err
		}
	}
	_, err := io.Copy(io.Discard, body)
	return err
}

// unended adds a line's end to a form and then fails. The multipart reader would take a form that stops within
// a part's header for a whole one, whereas it never reads past the line that closes a form.
func unended(form io.Reader) io.Reader {
	return io.MultiReader(form, strings.NewReader("\r\n"), cutShort{})
}

type cutShort struct{}

func (cutShort) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

func (s *spool) add(name string, content io.Reader) error {
	// Cleaning it from a root leaves no way out of the folder.
	name = path.Clean("/" + strings.ReplaceAll(plain.Printable(name), `\`, "/"))[1:]
	if name == "" || len(name) > longestName {
		return refuse(http.StatusBadRequest, "file %d needs a name of 1 to %d bytes", len(s.names)+1, longestName)
	}
	if len(s.names) == s.most {
		return refuse(http.StatusRequestEntityTooLarge, "an upload may hold at most %d files", s.most)
	}
	target := s.prefix(len(s.names)) + name
	s.names = append(s.names, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, io.TeeReader(content, s))
	return cmp.Or(err, file.Close())
}

func (s *spool) prefix(file int) string { return filepath.Join(s.folder, strconv.Itoa(file)) + "/" }

// read gives errors that name the files as the user did.
func (s *spool) read(ctx context.Context) (*dataset.Dataset, error) {
	var paths, replacements []string
	for i, name := range s.names {
		which := ""
		if slices.Index(s.names, name) < i || slices.Contains(s.names[i+1:], name) {
			which = fmt.Sprintf("file %d, ", i+1)
		}
		paths, replacements = append(paths, s.prefix(i)+name), append(replacements, s.prefix(i), which)
	}
	data, err := dataset.Read(ctx, paths...)
	if err != nil && ctx.Err() == nil {
		return nil, refuse(http.StatusBadRequest, "%s", strings.NewReplacer(replacements...).Replace(err.Error()))
	}
	return data, err
}
