package connect

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pleat-gateway/pleat/internal/userfile"
)

// installed is what Install put into the plugin's folder.
type installed struct {
	// Files lists, by name, the sums of what was written there.
	Files map[string][]string `json:"files"`
	// Folders are those that Install created.
	Folders []string `json:"folders"`
}

// PluginDir is where the plugin goes. Claude Code loads a plugin among the user's skills with no
// flag or setting, and keeps no copy or record of it.
func (c Client) PluginDir() string { return filepath.Join(filepath.Dir(c.File), "skills", "pleat") }

func sum(content []byte) string {
	hash := sha256.Sum256(content)
	return hex.EncodeToString(hash[:])
}

// Install follows Connect. It writes the plugin's files in place of an earlier release's, and
// reports whether any differed. It overwrites nothing that it did not write, and returns those paths.
func (c Client) Install(ctx context.Context, files map[string][]byte) (changed bool, kept []string, err error) {
	err = c.open(ctx, func(r record, _ file) error {
		r.File = c.File
		p, dir := &r.Plugin, c.PluginDir()
		if p.Files == nil {
			p.Files = map[string][]string{}
		}
		var due []string
		for _, name := range slices.Sorted(maps.Keys(files)) {
			path := filepath.Join(dir, name)
			switch old, err := os.ReadFile(path); {
			case err == nil && bytes.Equal(old, files[name]):
			case err == nil && !slices.Contains(p.Files[name], sum(old)):
				kept = append(kept, path)
			case err != nil && !errors.Is(err, fs.ErrNotExist):
				return err
			default:
				due = append(due, name)
				p.add(path, name, files[name])
			}
		}
		// The record goes first, so that Disconnect also undoes an installation that broke off.
		if err := userfile.Save(c.recordPath(), r); err != nil {
			return err
		}
		for _, name := range due {
			if err := userfile.Write(filepath.Join(dir, name), files[name]); err != nil {
				return err
			}
		}
		changed = len(due) > 0
		maps.DeleteFunc(p.Files, func(name string, _ []string) bool { _, current := files[name]; return current })
		_, err := p.remove(dir)
		return err
	})
	if err != nil {
		err = fmt.Errorf("install the plugin in %s: %w", c.PluginDir(), err)
	}
	return changed, kept, err
}

// add notes a file that is about to be written, and the folders that this will create.
func (p *installed) add(path, name string, content []byte) {
	if !slices.Contains(p.Files[name], sum(content)) {
		p.Files[name] = append(p.Files[name], sum(content))
	}
	for dir := filepath.Dir(path); !slices.Contains(p.Folders, dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return
		}
		p.Folders = append(p.Folders, dir)
	}
}

// remove deletes the files that are as they were written and the folders that this empties. It
// returns the paths of the files that were changed since.
func (p *installed) remove(dir string) (kept []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		path := filepath.Join(dir, name)
		content, err := os.ReadFile(path)
		if err == nil && !slices.Contains(p.Files[name], sum(content)) {
			kept = append(kept, path)
		} else if err == nil {
			err = os.Remove(path)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	for _, folder := range slices.Backward(slices.Sorted(slices.Values(p.Folders))) {
		if info, err := os.Lstat(folder); err == nil && info.IsDir() {
			_ = os.Remove(folder) // It stays if anything else is in it.
		}
	}
	return kept, nil
}
