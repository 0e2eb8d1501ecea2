package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/pleat-gateway/pleat"
)

// fileStore is a pleat.Store for one process. It serves from memory, and writes a thread's log to
// a file of its own whenever that changes. Times and outlines are not worth a write: the next request
// brings them back.
type fileStore struct {
	pleat.Store
	dir string
	mu  sync.Mutex // orders the writes
}

// saved is the content of one file.
type saved struct {
	Ref  pleat.Ref
	Seed pleat.Seed
}

func openFileStore(dir string) (*fileStore, error) {
	s := &fileStore{Store: pleat.NewMemoryStore(), dir: dir}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".json" {
			err = errors.Join(err, s.load(filepath.Join(dir, file.Name())))
		}
	}
	return s, err
}

func (s *fileStore) load(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var thread saved
	if err := json.Unmarshal(data, &thread); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return s.Store.Create(context.Background(), thread.Ref, thread.Seed)
}

// change makes a change in memory and then replaces the thread's file, all at once.
func (s *fileStore) change(ctx context.Context, ref pleat.Ref, inMemory func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := inMemory(); err != nil {
		return err
	}
	head, headErr := s.Head(ctx, ref)
	entries, _, entriesErr := s.Entries(ctx, ref, 0)
	data, err := json.Marshal(saved{ref, pleat.Seed{Calibration: head.Calibration, Entries: entries}})
	if err := errors.Join(headErr, entriesErr, err); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.dir, "*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(s.dir, ref.Thread+".json"))
}

func (s *fileStore) Create(ctx context.Context, ref pleat.Ref, seed pleat.Seed) error {
	return s.change(ctx, ref, func() error { return s.Store.Create(ctx, ref, seed) })
}

func (s *fileStore) Append(ctx context.Context, ref pleat.Ref, expect pleat.Version, entries []pleat.Entry) error {
	return s.change(ctx, ref, func() error { return s.Store.Append(ctx, ref, expect, entries) })
}

func (s *fileStore) Calibrate(ctx context.Context, ref pleat.Ref, model string, c pleat.Calibration) error {
	return s.change(ctx, ref, func() error { return s.Store.Calibrate(ctx, ref, model, c) })
}

func (s *fileStore) Erase(ctx context.Context, ref pleat.Ref, tombstone pleat.Entry) error {
	return s.change(ctx, ref, func() error { return s.Store.Erase(ctx, ref, tombstone) })
}
