package threads

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/klauspost/compress/s2"

	"github.com/pleat-gateway/pleat/internal/engine"
)

// Stored rows depend on every byte that this file feeds to the keyring.

// scope names a purpose within one thread, or within all of an owner's if k has no thread.
func (k key) scope(purpose string) string {
	return purpose + "\x00" + string(k.tenant[:]) + string(k.user[:]) + k.thread
}

// blindRoot gives equal roots of one owner the same stored value, and keeps zero as it is.
func (s *Store) blindRoot(k key, root uint64) int64 {
	if root == 0 {
		return 0
	}
	k.thread = ""
	return int64(s.keyring.Blind(k.scope("root"), root))
}

// mask hides the anchor kept at one place, so that the database cannot confirm a guess at a
// conversation. Unlike a sealed value, a masked one can be compared with its successor in SQL.
type mask uint64

func (m mask) hide(anchor uint64) int64   { return int64(anchor ^ uint64(m)) }
func (m mask) reveal(stored int64) uint64 { return uint64(stored) ^ uint64(m) }

func (s *Store) turnMask(k key, number int) mask {
	return mask(s.keyring.Blind(k.scope("turn anchor"), uint64(number)))
}

func (s *Store) entryMask(k key, version engine.Version) mask {
	return mask(s.keyring.Blind(k.scope("entry anchor"), uint64(version)))
}

// A sealed entry holds a format byte, the root, the anchor, and the data as an S2 block.
const (
	entryFormat = 1
	entryHeader = 1 + 8 + 8
)

func entryPlace(k key, version engine.Version) []byte {
	return binary.BigEndian.AppendUint64([]byte(k.scope("entry")), uint64(version))
}

func (s *Store) sealEntry(k key, e engine.Entry) []byte {
	plain := make([]byte, entryHeader+s2.MaxEncodedLen(len(e.Data)))
	plain[0] = entryFormat
	binary.BigEndian.PutUint64(plain[1:], e.Root)
	binary.BigEndian.PutUint64(plain[9:], e.Anchor)
	block := s2.Encode(plain[entryHeader:], e.Data)
	return s.keyring.Seal(nil, append(plain[:entryHeader], block...), entryPlace(k, e.Version))
}

func (s *Store) openEntry(k key, version engine.Version, sealed []byte) (engine.Entry, error) {
	plain, err := s.keyring.Open(sealed, entryPlace(k, version))
	if err != nil {
		return engine.Entry{}, err
	}
	if len(plain) < entryHeader || plain[0] != entryFormat {
		return engine.Entry{}, errors.New("an entry has a format that this release does not know")
	}
	data, err := s2.Decode(nil, plain[entryHeader:])
	if err != nil {
		return engine.Entry{}, fmt.Errorf("decompress an entry: %w", err)
	}
	return engine.Entry{
		Version: version, Data: data,
		Root: binary.BigEndian.Uint64(plain[1:]), Anchor: binary.BigEndian.Uint64(plain[9:]),
	}, nil
}
