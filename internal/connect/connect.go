// Package connect points Claude Code's user settings at a gateway, installs the plugin, and takes
// both back.
//
// All that it does to the settings is a list of Setting values. What a new entry replaces is
// recorded and restored with no further code.
package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pleat-gateway/pleat/internal/userfile"
)

const maxSettings = 4 << 20

// Client is one configuration folder of Claude Code.
type Client struct {
	// File is the absolute path of its settings.json, which need not exist.
	File string
	// Dir is the user's folder for Pleat, where the record of changes is kept.
	Dir string
}

// record is what Connect did to one settings file.
type record struct {
	File    string  `json:"file"`
	Changes changes `json:"changes"`
	// NoFile and NoFolder say what Connect created. Blank is the text of a file that held no JSON.
	NoFile   bool    `json:"no_file,omitzero"`
	NoFolder bool    `json:"no_folder,omitzero"`
	Blank    *string `json:"blank,omitzero"`

	Plugin installed `json:"plugin,omitzero"`
}

func (c Client) records() string { return filepath.Join(c.Dir, "connections") }

func (c Client) recordPath() string { return userfile.Named(c.records(), c.File) }

// file is a settings file as it was read.
type file struct {
	// path is where its links lead.
	path   string
	exists bool
	text   string
	document
}

func (c Client) read() (file, error) {
	f := file{path: target(c.File)}
	// Opened for writing, since replacing a file would get round its being read-only.
	in, err := os.OpenFile(f.path, os.O_RDWR, 0)
	if f.exists = err == nil; f.exists {
		defer in.Close()
		var content []byte
		if content, err = io.ReadAll(io.LimitReader(in, maxSettings+1)); len(content) > maxSettings {
			err = fmt.Errorf("it is larger than %d MB", maxSettings>>20)
		}
		f.text = string(content)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		f.document, err = parse(f.text)
	}
	return f, c.refusal(err)
}

func (c Client) refusal(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s was left as it is: %w; correct that and run the command again", c.File, err)
}

// target follows links, also to a file that does not exist yet.
func target(path string) string {
	const maxLinks = 40
	for range maxLinks {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			next = filepath.Join(filepath.Dir(path), next)
		}
		path = next
	}
	return path
}

// Check returns the error that Connect would find in the settings file, and changes nothing.
func (c Client) Check(settings []Setting) error {
	f, err := c.read()
	if err != nil {
		return err
	}
	_, err = new(changes).apply(f.document, settings)
	return c.refusal(err)
}

// open locks and reads the record and the settings. The record's File is "" if there is none.
func (c Client) open(ctx context.Context, use func(record, file) error) error {
	unlock, err := userfile.Lock(ctx, c.records())
	if err != nil {
		return err
	}
	defer unlock()
	var r record
	if err := userfile.Load(c.recordPath(), &r); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the record of earlier changes: %w", err)
	}
	f, err := c.read()
	if err != nil {
		return err
	}
	return use(r, f)
}

// Connect writes the settings, and reports whether any differed. However often it runs,
// Disconnect brings back the user's own last values.
func (c Client) Connect(ctx context.Context, settings []Setting) (changed bool, err error) {
	err = c.open(ctx, func(r record, f file) error {
		if r.File == "" {
			_, err := os.Stat(filepath.Dir(f.path))
			r = record{File: c.File, NoFile: !f.exists, NoFolder: errors.Is(err, fs.ErrNotExist)}
			if string(f.document) != f.text {
				r.Blank = &f.text
			}
		}
		edited, err := r.Changes.apply(f.document, settings)
		if changed = edited != f.document; err != nil || !changed {
			return c.refusal(err)
		}
		if err := userfile.Save(c.recordPath(), r); err != nil {
			return err
		}
		return userfile.Write(f.path, []byte(edited))
	})
	return changed, err
}

// ErrNotConnected means that there is nothing to undo.
var ErrNotConnected = errors.New("not connected")

// Disconnect undoes Connect and Install. It returns the settings and files that it left alone
// because the user has changed them since.
func (c Client) Disconnect(ctx context.Context) (kept []string, err error) {
	if _, err := os.Stat(c.recordPath()); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotConnected
	}
	err = c.open(ctx, func(r record, f file) error {
		edited, err := r.Plugin.remove(c.PluginDir())
		if err != nil {
			return err
		}
		var restored document
		restored, kept = r.Changes.undo(f.document)
		if err := r.restore(f, restored); err != nil {
			return err
		}
		if err := os.Remove(c.recordPath()); err != nil {
			return err
		}
		if len(kept) == 0 && os.Remove(c.records()) == nil {
			_ = os.Remove(copyPath(c.Dir)) // There is rarely one, and Windows keeps a running program.
		}
		kept = append(kept, edited...)
		return nil
	})
	return kept, err
}

func (r record) restore(f file, restored document) error {
	switch {
	case restored == f.document:
		return nil
	case r.NoFile && restored.empty(nil):
		err := os.Remove(f.path)
		if r.NoFolder {
			_ = os.Remove(filepath.Dir(f.path)) // It stays if anything else is in it.
		}
		return err
	case r.Blank != nil && restored.empty(nil):
		restored = document(*r.Blank)
	}
	return userfile.Write(f.path, []byte(restored))
}
