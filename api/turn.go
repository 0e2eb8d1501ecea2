package api

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
)

// TurnOrLatest is a turn's number, or Latest. In JSON it is 3, "3" or "latest".
type TurnOrLatest int

// Latest stands for all that a thread's next request has finished with.
const Latest TurnOrLatest = -1

const latestName = "latest"

// ErrNotATurn reports a value that is no TurnOrLatest.
var ErrNotATurn = errors.New(`must be a turn's number, from 0, or "latest"`)

// MarshalJSON implements json.Marshaler.
func (t TurnOrLatest) MarshalJSON() ([]byte, error) {
	if t == Latest {
		return strconv.AppendQuote(nil, latestName), nil
	}
	return strconv.AppendInt(nil, int64(t), 10), nil
}

// UnmarshalJSON implements json.Unmarshaler. A string's case and outer spaces do not matter.
func (t *TurnOrLatest) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, latestName) {
		*t = Latest
		return nil
	}
	turn, err := strconv.ParseInt(text, 10, 32)
	if err != nil || turn < 0 {
		return ErrNotATurn
	}
	*t = TurnOrLatest(turn)
	return nil
}
