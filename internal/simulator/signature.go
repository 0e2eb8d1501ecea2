package simulator

import (
	"encoding/base64"
	"encoding/binary"
	"math/rand/v2"
)

// seal is what a signature records. It travels inside the signature, so a
// simulator accepts what another one signed.
type seal struct {
	ID       uint64
	Previous uint64 // the ID of the thinking block before it; zero if none
	Head     uint64 // hash of the system prompt and tools
	History  uint64 // hash of the content before it
	Model    uint32
	Account  uint32
	Text     uint64
	Index    uint8 // among the thinking blocks of its message
	Count    uint8 // of the thinking blocks of its message
	// TouchesPrevious and TouchesNext mark thinking blocks with nothing between.
	TouchesPrevious, TouchesNext bool
}

const (
	sealBytes = 52
	// MinSignature is the length of the shortest signature.
	MinSignature = (sealBytes + 8) / 3 * 4
)

// sign returns a signature of the given length, or of MinSignature if longer.
func (s seal) sign(length int) string {
	length = max(length, MinSignature)
	raw, _ := binary.Append(nil, binary.LittleEndian, s) // s has a fixed size
	check := chainText(uint64(length), string(raw))
	raw = binary.LittleEndian.AppendUint64(raw, check)
	// The filler is noise, so that it compresses as badly as a real signature.
	for filler := rand.NewPCG(check, 0); len(raw)*4/3 < length; {
		raw = binary.LittleEndian.AppendUint64(raw, filler.Uint64())
	}
	return base64.StdEncoding.EncodeToString(raw)[:length]
}

// openSeal reads a signature and reports whether it is intact.
func openSeal(signature string) (seal, bool) {
	var s seal
	if len(signature) < MinSignature {
		return s, false
	}
	raw, err := base64.StdEncoding.DecodeString(signature[:MinSignature])
	if err != nil {
		return s, false
	}
	_, err = binary.Decode(raw, binary.LittleEndian, &s)
	return s, err == nil && s.sign(len(signature)) == signature
}

func shortHash(text string) uint32 { return uint32(chainText(0, text) >> 32) }
