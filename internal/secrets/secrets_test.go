package secrets_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat/internal/secrets"
	"github.com/pleat-gateway/pleat/internal/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func TestSealedValueOpensOnlyWhereItBelongs(t *testing.T) {
	t.Parallel()
	k, plain, aad := secrets.Random(), []byte("some content"), []byte("row 1")
	sealed, ok := bytes.CutPrefix(k.Seal([]byte("prefix"), plain, aad), []byte("prefix"))
	require.True(t, ok)
	assert.Len(t, sealed, len(plain)+secrets.Overhead)
	assert.NotContains(t, string(sealed), string(plain))
	assert.NotEqual(t, sealed, k.Seal(nil, plain, aad), "nonces differ")

	opened, err := k.Open(sealed, aad)
	require.NoError(t, err)
	assert.Equal(t, plain, opened)

	_, err = k.Open(sealed, []byte("row 2"))
	require.ErrorIs(t, err, secrets.ErrUnreadable)
	_, err = secrets.Random().Open(sealed, aad)
	require.ErrorIs(t, err, secrets.ErrUnreadable)
	for i := range sealed {
		damaged := bytes.Clone(sealed)
		damaged[i] ^= 1
		_, err = k.Open(damaged, aad)
		require.ErrorIs(t, err, secrets.ErrUnreadable, "byte %d changed", i)
		_, err = k.Open(sealed[:i], aad)
		require.ErrorIs(t, err, secrets.ErrUnreadable, "cut to %d bytes", i)
	}
}

func TestBlindDependsOnKeyDomainAndValue(t *testing.T) {
	t.Parallel()
	k := secrets.Random()
	blinded := k.Blind("a", 1)
	assert.Equal(t, blinded, k.Blind("a", 1))
	assert.NotContains(t, []uint64{1, k.Blind("a", 2), k.Blind("b", 1), secrets.Random().Blind("a", 1)}, blinded)
}

func TestLoadReturnsTheSameKeysForTheSameSecretOnly(t *testing.T) {
	t.Parallel()
	pool, secret := storetest.New(t), secrets.NewSecret()
	_, err := secrets.Load(t.Context(), pool, strings.Repeat("x", 31))
	require.ErrorContains(t, err, "31 characters")

	first, err := secrets.Load(t.Context(), pool, secret)
	require.NoError(t, err)
	_, err = secrets.Load(t.Context(), pool, secrets.NewSecret())
	require.ErrorIs(t, err, secrets.ErrWrongSecret)
	again, err := secrets.Load(t.Context(), pool, secret)
	require.NoError(t, err)

	assert.Equal(t, first.SigningKey(), again.SigningKey())
	assert.Equal(t, first.Blind("a", 1), again.Blind("a", 1))
	opened, err := again.Open(first.Seal(nil, []byte("x"), nil), nil)
	require.NoError(t, err)
	assert.Equal(t, "x", string(opened))
}

func TestConcurrentFirstStartsAgreeOnOneSecret(t *testing.T) {
	t.Parallel()
	pool, rivals := storetest.New(t), [2]string{secrets.NewSecret(), secrets.NewSecret()}
	var keyrings [8]*secrets.Keyring
	var errs [8]error
	var wg sync.WaitGroup
	for i := range keyrings {
		wg.Go(func() { keyrings[i], errs[i] = secrets.Load(t.Context(), pool, rivals[i%2]) })
	}
	wg.Wait()
	winner := 0
	if errors.Is(errs[0], secrets.ErrWrongSecret) {
		winner = 1
	}
	for i := range keyrings {
		if i%2 != winner {
			require.ErrorIs(t, errs[i], secrets.ErrWrongSecret)
			continue
		}
		require.NoError(t, errs[i])
		assert.Equal(t, keyrings[winner].SigningKey(), keyrings[i].SigningKey())
	}
}

// The values below were written by the first release, and every later one must open them.
func TestStoredFormatIsStable(t *testing.T) {
	t.Parallel()
	pool := storetest.New(t)
	_, err := pool.Exec(t.Context(), `INSERT INTO data_keys (purpose, salt, wrapped) VALUES
		('seal', '\xc0aad3f56402264e0c9890ca709c84dbb2c32950a95c54a88905a238a1aa0814',
			'\x01f06bf9bbb0c920a6350d288f1cf2bfab1229c9c13ac99f2d28c87af3ffffbe3c50a6e51ac7a34b72a4571a253e95e365cfca2899fb911d5b422163cd44eb24370b8fc1c1c7f8ffb7'),
		('blind', '\xa9008206be04c8e18200211179b573154cde00164a3a0ccda701f49689d2e1a7',
			'\x01608163a595425f3fee77e256e487fc58c79a2eb3554d9bb90e08d93883cdd3d95df1669399e1764d51ae064062d4630fb439032b6cd75534f7ad9e05aaadbaeaff033f7af3f5f99e'),
		('sign', '\x289b880e4b046a2be33a7b0fb23ba647f6f7cd75d54450201a9f320c504eb70e',
			'\x010e62edfbfbb27171b4d9b56127833a258d8d4463f8f327e833f86519eec33c7677a6ed2b4be0784ba08c3e94964dd669af7683dafe0b2a4bc2866a4ed32f8c3501a726aa79e62f28')`)
	require.NoError(t, err)
	k, err := secrets.Load(t.Context(), pool, strings.Repeat("s", 32))
	require.NoError(t, err)
	sealed, err := hex.DecodeString("016a5e2f27352cd80c9caee2d07d55aec7c2d1fce184fa1aa27a2965c865709abf88de1944138141a2f69dc655c5bf55")
	require.NoError(t, err)
	opened, err := k.Open(sealed, []byte("aad"))
	require.NoError(t, err)
	assert.Equal(t, "content", string(opened))
	assert.Equal(t, uint64(14344952712454885224), k.Blind("domain", 7))
}
