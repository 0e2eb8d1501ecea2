package secrets

import (
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/pleat-gateway/pleat/internal/store"
)

// MinSecretLength is the fewest characters that an operator's secret may have.
const MinSecretLength = 32

// ErrWrongSecret reports a secret other than the one that the database was set up with.
var ErrWrongSecret = errors.New("GATEWAY_SECRET is not the secret that this database was set up with")

// NewSecret returns a random secret that Load accepts.
func NewSecret() string {
	k := randomKey()
	return hex.EncodeToString(k[:])
}

// CheckSecret says why Load would refuse secret with any database.
func CheckSecret(secret string) error {
	if n := utf8.RuneCountInString(secret); n < MinSecretLength {
		return fmt.Errorf("GATEWAY_SECRET has %d characters and needs %d or more; make one with: openssl rand -hex 32",
			n, MinSecretLength)
	}
	return nil
}

// Load returns the database's keyring, and creates its keys on first use. It is safe to call
// from several processes at once. With the wrong secret it returns ErrWrongSecret and writes nothing.
func Load(ctx context.Context, db store.DBTX, secret string) (*Keyring, error) {
	if err := CheckSecret(secret); err != nil {
		return nil, err
	}
	// One at a time and in a fixed order: whoever stores the first key has chosen the secret,
	// and a rival with another secret stops there.
	var keys [3]key
	for i, purpose := range [...]string{"seal", "blind", "sign"} {
		row, err := ensureKey(ctx, store.New(db), secret, purpose)
		if err != nil {
			return nil, fmt.Errorf("load the %s key: %w", purpose, err)
		}
		plain, err := wrapper(secret, row.Salt).open(row.Wrapped, []byte(purpose))
		if err != nil {
			return nil, ErrWrongSecret
		}
		copy(keys[i][:], plain)
	}
	return &Keyring{sealer: newSealer(keys[0]), blind: keys[1], sign: keys[2]}, nil
}

// ensureKey offers a fresh key for purpose and returns whichever key the database then holds.
func ensureKey(ctx context.Context, q *store.Queries, secret, purpose string) (store.DataKey, error) {
	salt, fresh := randomKey(), randomKey()
	err := q.AddDataKey(ctx, store.AddDataKeyParams{
		Purpose: purpose, Salt: salt[:],
		Wrapped: wrapper(secret, salt[:]).seal(nil, fresh[:], []byte(purpose)),
	})
	if err != nil {
		return store.DataKey{}, err
	}
	return q.GetDataKey(ctx, purpose)
}

func wrapper(secret string, salt []byte) sealer {
	derived, err := hkdf.Key(sha256.New, []byte(secret), salt, "pleat key wrapping", keySize)
	if err != nil {
		panic(err) // Only a length beyond 255 hashes fails.
	}
	return newSealer(key(derived))
}
