package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line that is read, in bytes. The API takes no larger request.
const MaxLine = 128 << 20

// File is a transcript on disk.
type File struct {
	Path string
	Size int64
}

// Find lists the files among paths, and the .jsonl and .jsonl.gz files under the folders among
// them, each once. A path that does not exist is an error; what cannot be read inside a folder is
// reported. Subagents' files come first, because a session's own file may hold abridged copies of
// their requests.
func Find(paths []string, report func(Problem)) ([]File, error) {
	var agents, sessions []File
	seen := map[string]bool{}
	add := func(path string, info fs.FileInfo) {
		whole, _ := filepath.Abs(path) // fails only without a working directory, which Stat needed
		switch {
		case seen[whole]:
		case strings.HasPrefix(filepath.Base(path), "agent-"):
			agents = append(agents, File{path, info.Size()})
		default:
			sessions = append(sessions, File{path, info.Size()})
		}
		seen[whole] = true
	}
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", root, cause(err))
		}
		if !info.IsDir() {
			add(root, info)
			continue
		}
		// The separator makes the walk enter a root that is a link. Its callback returns no error.
		_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".jsonl") {
				if info, err = os.Stat(path); err == nil && info.Mode().IsRegular() {
					add(path, info)
				}
			}
			if err != nil {
				report(Problem{File: path, Cause: cause(err).Error()})
			}
			return nil
		})
	}
	return slices.Concat(agents, sessions), nil
}

// cause returns an error without the path that the caller already names.
func cause(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}

// Read reads the file, through gzip if its name ends in .gz. See the function Read.
func (f File) Read(report func(Problem)) []*Thread {
	file, err := os.Open(f.Path)
	if err != nil {
		report(Problem{File: f.Path, Cause: cause(err).Error()})
		return nil
	}
	defer file.Close()
	var r io.Reader = file
	if strings.EqualFold(filepath.Ext(f.Path), ".gz") {
		if r, err = gzip.NewReader(file); err != nil {
			report(Problem{File: f.Path, Cause: "not a gzip file"})
			return nil
		}
	}
	return Read(r, f.Path, report)
}

// Read returns the threads of one transcript. It reports each line that it cannot use, under the
// given name, and goes on; if reading fails it reports that and returns what came before.
func Read(r io.Reader, name string, report func(Problem)) []*Thread {
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 1<<16)
	b := newBuilder()
	var raw []byte
	for number := 1; ; number++ {
		var err error
		raw, err = readLine(in, raw[:0])
		if err != nil && !errors.Is(err, io.EOF) {
			report(Problem{name, number, "the file cannot be read from here on: " + cause(err).Error()})
		} else if err := b.take(raw, number); err != nil {
			report(Problem{name, number, err.Error()})
		}
		if err != nil {
			return b.finish()
		}
	}
}

// readLine appends the next line to buffer, but stops appending once it is past MaxLine.
func readLine(in *bufio.Reader, buffer []byte) ([]byte, error) {
	for {
		piece, err := in.ReadSlice('\n')
		if len(buffer) <= MaxLine {
			buffer = append(buffer, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return buffer, err
		}
	}
}

func (b *builder) take(raw []byte, number int) error {
	if len(raw) > MaxLine {
		return fmt.Errorf("the line is longer than %d MB", MaxLine>>20)
	}
	// Files that were joined have a byte order mark at each seam.
	if raw = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF"))); len(raw) == 0 {
		return nil
	}
	l, err := parseLine(raw, number)
	if err != nil {
		return err
	}
	return b.add(l)
}
