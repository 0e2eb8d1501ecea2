package gateway

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// The gateway's own files in the data folder.
const (
	adminTokenFile = "admin.token"
	secretFile     = "secret"
)

type dataFolder string

func (f dataFolder) path(name string) string { return filepath.Join(string(f), name) }

// write makes a file hold one line, for its owner alone. A crash leaves the old file or the new one.
func (f dataFolder) write(name, line string) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("write %s to the data folder (--data-dir): %w", name, err)
		}
	}()
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(string(f), "."+name) // Mode 0600.
	if err != nil {
		return err
	}
	_, err = draft.WriteString(line + "\n")
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), f.path(name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return nil
}

// unlock loads the database's keyring with secret or, if that is empty, with the folder's own.
// Only the embedded database has one, and its lock keeps other gateways out of the folder.
func (f dataFolder) unlock(ctx context.Context, db store.DBTX, secret string) (*secrets.Keyring, error) {
	if secret != "" {
		return secrets.Load(ctx, db, secret)
	}
	path := f.path(secretFile)
	saved, err := os.ReadFile(path) //nolint:gosec // The operator chooses the folder.
	if errors.Is(err, fs.ErrNotExist) {
		return f.unlockWithNewSecret(ctx, db)
	}
	if err != nil {
		return nil, fmt.Errorf("read the secret: %w", err)
	}
	keyring, err := secrets.Load(ctx, db, tenants.Trim(string(saved)))
	if err != nil {
		return nil, fmt.Errorf("with the secret in %s: %w", path, err)
	}
	return keyring, nil
}

func (f dataFolder) unlockWithNewSecret(ctx context.Context, db store.DBTX) (*secrets.Keyring, error) {
	// Saved before the database depends on it.
	secret := secrets.NewSecret()
	if err := f.write(secretFile, secret); err != nil {
		return nil, err
	}
	keyring, err := secrets.Load(ctx, db, secret)
	if errors.Is(err, secrets.ErrWrongSecret) {
		path := f.path(secretFile)
		return nil, errors.Join(
			fmt.Errorf("the database was set up with a secret that is not in %s: set GATEWAY_SECRET to it, or restore that file", path),
			os.Remove(path))
	}
	return keyring, err
}
