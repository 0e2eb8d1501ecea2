package threads

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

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

func (s *Store) unitMask(k key, position int) mask {
	return mask(s.keyring.Blind(k.scope("unit key"), uint64(position)))
}

// A sealed entry or unit holds a format byte, two words, and its data as an S2 block.
const (
	recordFormat = 1
	recordHeader = 1 + 8 + 8
)

// seal appends a record that is bound to its place. scratch is space that one call leaves to the next.
func (s *Store) seal(dst, place []byte, words [2]uint64, data []byte, scratch *[]byte) []byte {
	size := recordHeader + s2.MaxEncodedLen(len(data))
	*scratch = slices.Grow((*scratch)[:0], size)
	plain := (*scratch)[:size]
	plain[0] = recordFormat
	binary.BigEndian.PutUint64(plain[1:], words[0])
	binary.BigEndian.PutUint64(plain[9:], words[1])
	block := s2.Encode(plain[recordHeader:], data)
	return s.keyring.Seal(dst, append(plain[:recordHeader], block...), place)
}

func (s *Store) open(place, sealed []byte) (words [2]uint64, data []byte, err error) {
	plain, err := s.keyring.Open(sealed, place)
	if err != nil {
		return words, nil, err
	}
	if len(plain) < recordHeader || plain[0] != recordFormat {
		return words, nil, errors.New("a record has a format that this release does not know")
	}
	if data, err = s2.Decode(nil, plain[recordHeader:]); err != nil {
		return words, nil, fmt.Errorf("decompress a record: %w", err)
	}
	return [2]uint64{binary.BigEndian.Uint64(plain[1:]), binary.BigEndian.Uint64(plain[9:])}, data, nil
}

func entryPlace(k key, version engine.Version) []byte {
	return binary.BigEndian.AppendUint64([]byte(k.scope("entry")), uint64(version))
}

func (s *Store) sealEntry(k key, e engine.Entry) []byte {
	return s.seal(nil, entryPlace(k, e.Version), [2]uint64{e.Root, e.Anchor}, e.Data, new([]byte))
}

func (s *Store) openEntry(k key, version engine.Version, sealed []byte) (engine.Entry, error) {
	words, data, err := s.open(entryPlace(k, version), sealed)
	return engine.Entry{Version: version, Root: words[0], Anchor: words[1], Data: data}, err
}

func unitPlace(k key, u engine.Unit) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte(k.scope("unit")), u.Key), uint64(u.Position))
}

func (s *Store) sealUnit(dst []byte, k key, u engine.Unit, scratch *[]byte) []byte {
	return s.seal(dst, unitPlace(k, u), [2]uint64{u.Parent, uint64(u.Turn)}, u.Data, scratch)
}

func (s *Store) openUnit(k key, position int, maskedKey int64, sealed []byte) (engine.Unit, error) {
	u := engine.Unit{Key: s.unitMask(k, position).reveal(maskedKey), Position: position}
	words, data, err := s.open(unitPlace(k, u), sealed)
	u.Parent, u.Turn, u.Data = words[0], int(words[1]), data
	return u, err
}
