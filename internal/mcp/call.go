package mcp

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat-gateway/pleat"
)

// word is an argument as text, whether it came as a string, a number or a boolean.
type word string

// UnmarshalJSON drops the space around the text, and reads null as no text.
func (w *word) UnmarshalJSON(raw []byte) error {
	text := string(raw)
	switch jsontext.Value(raw).Kind() {
	case '{', '[':
		return errors.New("not a single value")
	case '"', 'n':
		if err := json.Unmarshal(raw, &text, jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
	}
	*w = word(strings.Trim(text, " \t\r\n\ufeff\u00a0"))
	return nil
}

func (w word) lower() string { return strings.ToLower(string(w)) }

// number reads a whole number of least or more; no text stands for absent.
func (w word) number(field string, least, absent int) (int, error) {
	if w == "" {
		return absent, nil
	}
	n, err := strconv.Atoi(strings.TrimSuffix(string(w), ".0"))
	if err != nil || n < least {
		return 0, invalid(field, "must be a whole number from "+strconv.Itoa(least))
	}
	return n, nil
}

func invalid(field, reason string) error { return &pleat.FieldError{Field: field, Reason: reason} }

// arguments holds those of every tool.
type arguments struct {
	Thread  word `json:"thread"`
	FoldID  word `json:"fold_id"`
	Page    word `json:"page"`
	Now     word `json:"now"`
	Summary word `json:"summary"`
	Query   word `json:"query"`
	Action  word `json:"action"`
	Turn    word `json:"turn"`
}

// call is one use of a tool.
type call struct {
	arguments
	engine *pleat.Engine
	owner  pleat.Owner
	// id is that of the model's tool call, if the client sent it.
	id string
}

func (c *call) read(raw []byte) error {
	if len(raw) > 0 && json.Unmarshal(raw, &c.arguments, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true)) != nil {
		return invalid("arguments", "must be an object that gives each name once, with a string, a number or a boolean")
	}
	return nil
}

// inHand returns the thread that the call names, else the one that it comes from, else the zero Ref.
func (c *call) inHand(ctx context.Context) (pleat.Ref, error) {
	if c.Thread == "" {
		ref, err := c.engine.Calling(ctx, c.owner, c.id)
		if errors.Is(err, pleat.ErrNotFound) {
			return pleat.Ref{}, nil
		}
		return ref, err
	}
	for _, name := range []string{string(c.Thread), c.Thread.lower()} {
		ref := pleat.RefOf(c.owner, name)
		if _, err := c.engine.Thread(ctx, ref); !errors.Is(err, pleat.ErrNotFound) {
			return ref, err
		}
	}
	return c.engine.Find(ctx, c.owner, string(c.Thread))
}

// thread is inHand for a tool that cannot do without one.
func (c *call) thread(ctx context.Context) (pleat.Ref, error) {
	ref, err := c.inHand(ctx)
	if err == nil && ref.Thread == "" {
		err = invalid("thread", "is needed, since Pleat cannot tell which conversation this call comes from; "+
			"pass the session id, or the part of any fold id before the dash")
	}
	return ref, err
}
