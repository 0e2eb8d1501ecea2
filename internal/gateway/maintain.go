package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pleat-gateway/pleat/internal/audit"
	"github.com/pleat-gateway/pleat/internal/egress"
	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store"
	"github.com/pleat-gateway/pleat/internal/store/embedded"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

// nextSecretFile holds a new secret from before the database depends on it until it replaces secretFile.
const nextSecretFile = "secret.new"

// Recover gives an admin's token to whoever has the database and the secret; see tenants.Service.Recover.
// Of config it reads DataDir, DatabaseURL and Secret. Gateways may be running.
func Recover(ctx context.Context, config Config, tenant, user string) (grant tenants.Grant, err error) {
	err = maintain(ctx, config, func(db store.DB, _ string, keyring *secrets.Keyring) error {
		guard := egress.New(egress.Config{})
		defer guard.Close()
		people, err := tenants.Open(ctx, db.Pool, keyring, guard, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		defer people.Close()
		grant, err = people.Recover(ctx, tenant, user)
		return err
	})
	return grant, err
}

// RotateSecret makes next the database's secret. If config has no Secret, the data folder's own is
// replaced, next may be empty for a random one, and the file's path is returned. Gateways may be running.
func RotateSecret(ctx context.Context, config Config, next string) (path string, err error) {
	folder, inFolder := dataFolder(config.DataDir), config.Secret == ""
	if next == "" && inFolder {
		next = secrets.NewSecret()
	}
	if secrets.CheckSecret(next) != nil {
		return "", fmt.Errorf("GATEWAY_NEW_SECRET needs %d characters or more; make one with: openssl rand -hex 32", secrets.MinSecretLength)
	}
	err = maintain(ctx, config, func(db store.DB, current string, _ *secrets.Keyring) error {
		if next == current {
			return errors.New("GATEWAY_NEW_SECRET is the secret that is already in use")
		}
		return db.Transact(ctx, func(ctx context.Context) error {
			q := store.New(db)
			state, err := q.LockInstallation(ctx)
			if err == nil {
				err = secrets.Rotate(ctx, q, current, next)
			}
			if err == nil && state.TenantID != nil {
				err = audit.Write(ctx, q, audit.Entry{Tenant: *state.TenantID, Operation: "rotateSecret"})
			}
			if err == nil && inFolder {
				err = folder.write(nextSecretFile, next)
			}
			return err
		})
	})
	if err != nil || !inFolder {
		return "", err
	}
	return folder.path(secretFile), os.Rename(folder.path(nextSecretFile), folder.path(secretFile))
}

// maintain runs work on the database of a gateway that has started before. It never sets one up.
func maintain(ctx context.Context, config Config, work func(db store.DB, secret string, keyring *secrets.Keyring) error) (err error) {
	if config.DatabaseURL != "" && config.Secret == "" {
		return errors.New("set GATEWAY_SECRET to the secret that the gateway runs with")
	}
	folder := dataFolder(config.DataDir)
	if config.DatabaseURL == "" {
		if _, err := os.Stat(folder.path("postgres")); err != nil {
			return fmt.Errorf("found no database; give the gateway's --data-dir or --database-url: %w", err)
		}
		config.DatabaseURL, err = embedded.FindURL(config.DataDir)
		if errors.Is(err, embedded.ErrNotRunning) {
			var postgres *embedded.Server
			if postgres, err = embedded.Start(ctx, config.DataDir, slog.New(slog.DiscardHandler)); err == nil {
				defer func() { err = errors.Join(err, postgres.Close()) }()
				config.DatabaseURL = postgres.URL()
			}
		}
		if err != nil {
			return err
		}
	}
	pool, err := store.Open(ctx, config.DatabaseURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	db := store.DB{Pool: pool}
	secret, keyring, err := folder.unlockExisting(ctx, db, config.Secret)
	if err != nil {
		return err
	}
	if err := store.Migrate(ctx, pool); err != nil {
		return err
	}
	return work(db, secret, keyring)
}

// unlockExisting is unlock for a database that must have its keys already. It also returns the secret that fits.
func (f dataFolder) unlockExisting(ctx context.Context, db store.DBTX, secret string) (string, *secrets.Keyring, error) {
	const undefinedTable = "42P01"
	_, err := store.New(db).GetDataKey(ctx, "sign")
	if reply, ok := errors.AsType[*pgconn.PgError](err); errors.Is(err, pgx.ErrNoRows) || ok && reply.Code == undefinedTable {
		return "", nil, errors.New("no gateway has run on this database; check --database-url")
	}
	if secret == "" {
		saved, err := os.ReadFile(f.path(secretFile))
		if err != nil {
			return "", nil, fmt.Errorf("GATEWAY_SECRET is not set, and the data folder has no secret: %w", err)
		}
		secret = tenants.Trim(string(saved))
	}
	keyring, err := secrets.Load(ctx, db, secret)
	if _, absent := os.Stat(f.path(nextSecretFile)); absent == nil && errors.Is(err, secrets.ErrWrongSecret) {
		err = fmt.Errorf("%w; a rotation was interrupted, so rename %s to %s", err, f.path(nextSecretFile), secretFile)
	}
	return secret, keyring, err
}
