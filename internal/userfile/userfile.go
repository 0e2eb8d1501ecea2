// Package userfile keeps small files in a teammate's home folder: private, whole after a crash,
// and changed by one process at a time.
package userfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

// Named returns the path of the JSON file in dir that belongs to key, which may be any text.
func Named(dir, key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(dir, fmt.Sprintf("%x.json", sum[:12]))
}

// Write replaces a file in one step. A file that exists keeps its mode; a new one, and any new
// folder above it, is its owner's alone.
func Write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := atomic.WriteFile(path, bytes.NewReader(content)); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	// Makes the rename outlast a power cut. Windows cannot sync a folder, and writes through instead.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

// Save writes value as JSON that only its owner can read.
func Save(path string, value any) error {
	content, err := json.Marshal(value, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	if err := os.Chmod(path, 0o600); err != nil && !os.IsNotExist(err) {
		return err
	}
	return Write(path, append(content, '\n'))
}

// Load reads what Save wrote. Its errors never quote the content.
func Load(path string, value any) error {
	content, err := os.ReadFile(path)
	if err == nil && json.Unmarshal(content, value) != nil {
		return fmt.Errorf("%s is damaged", path)
	}
	return err
}

// Lock waits until no other process holds the lock of path. The lock ends with its process.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Close() }, nil
}
