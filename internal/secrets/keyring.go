// Package secrets encrypts what the gateway stores and holds the key that signs its tokens.
//
// The keys that do this work are random. They live in the database, wrapped under a key derived
// from the operator's secret, so changing that secret means wrapping three keys again and no more.
package secrets

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"slices"
	"sync"

	"golang.org/x/crypto/chacha20poly1305"
)

// A sealed value is one format byte, a random nonce, and the XChaCha20-Poly1305 ciphertext.
// Its nonce is long enough to be drawn at random for any number of values.
const (
	format     = 1
	headerSize = 1 + chacha20poly1305.NonceSizeX
	keySize    = chacha20poly1305.KeySize

	// Overhead is how many bytes Seal adds to a plaintext.
	Overhead = headerSize + chacha20poly1305.Overhead
)

// ErrUnreadable reports a value that was damaged, or sealed under another key or context.
var ErrUnreadable = errors.New("sealed value cannot be decrypted")

type key [keySize]byte

func randomKey() (k key) {
	_, _ = rand.Read(k[:]) // Documented never to fail.
	return k
}

// Keyring holds the gateway's keys. It is safe for concurrent use; get one from Load or Random.
type Keyring struct {
	sealer      sealer
	blind, sign key
	// macs holds hashes keyed with blind, since keying one costs more than using it.
	macs sync.Pool
}

// Random returns a keyring whose keys are stored nowhere, for tests.
func Random() *Keyring {
	return &Keyring{sealer: newSealer(randomKey()), blind: randomKey(), sign: randomKey()}
}

// Seal encrypts plaintext and appends the result to dst, which must not overlap it.
// aad names where the value belongs, so that it cannot be opened in another row.
func (k *Keyring) Seal(dst, plaintext, aad []byte) []byte { return k.sealer.seal(dst, plaintext, aad) }

// Open returns the plaintext that Seal was given with this aad, or ErrUnreadable.
func (k *Keyring) Open(sealed, aad []byte) ([]byte, error) { return k.sealer.open(sealed, aad) }

// Blind returns a keyed hash of v, so that a stored fingerprint cannot confirm a guess at the
// text behind it. Equal values in different domains are unrelated.
func (k *Keyring) Blind(domain string, v uint64) uint64 {
	mac, ok := k.macs.Get().(hash.Hash)
	if !ok {
		mac = hmac.New(sha256.New, k.blind[:])
	}
	defer k.macs.Put(mac)
	mac.Reset()
	text := append(binary.BigEndian.AppendUint64(make([]byte, 0, 8+len(domain)), v), domain...)
	mac.Write(text)
	return binary.BigEndian.Uint64(mac.Sum(text[:0]))
}

// SigningKey returns the HMAC key of the gateway's JWTs.
func (k *Keyring) SigningKey() []byte { return slices.Clone(k.sign[:]) }

type sealer struct{ aead cipher.AEAD }

func newSealer(k key) sealer {
	aead, err := chacha20poly1305.NewX(k[:])
	if err != nil {
		panic(err) // The type of k fixes its length.
	}
	return sealer{aead}
}

func (s sealer) seal(dst, plaintext, aad []byte) []byte {
	start := len(dst)
	dst = slices.Grow(dst, Overhead+len(plaintext))[:start+headerSize]
	dst[start] = format
	nonce := dst[start+1:]
	_, _ = rand.Read(nonce) // Documented never to fail.
	return s.aead.Seal(dst, nonce, plaintext, aad)
}

func (s sealer) open(sealed, aad []byte) ([]byte, error) {
	if len(sealed) < Overhead || sealed[0] != format {
		return nil, ErrUnreadable
	}
	plaintext, err := s.aead.Open(nil, sealed[1:headerSize], sealed[headerSize:], aad)
	if err != nil {
		return nil, ErrUnreadable
	}
	return plaintext, nil
}
