package mcp

import (
	"context"
	"fmt"
	"strings"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

func (c *call) refold(ctx context.Context) (string, error) {
	now, answer := false, "It folds again at the next cut."
	switch c.Now.lower() {
	case "true", "yes", "1":
		now, answer = true, "It folds again with the next request."
	case "", "false", "no", "0":
	default:
		return "", invalid("now", "must be true or false")
	}
	ref, err := c.inHand(ctx)
	if err != nil {
		return "", err
	}
	return answer, c.engine.Refold(ctx, c.owner, ref, string(c.FoldID), now)
}

func (c *call) summarize(ctx context.Context) (string, error) {
	ref, err := c.inHand(ctx)
	if err != nil {
		return "", err
	}
	return "Saved. The digest shows it from the next cut on.", c.engine.Summarize(ctx, c.owner, ref, string(c.FoldID), string(c.Summary))
}

// change carries out the user's commands. A model may be talked into calling it, so it takes no
// text, deletes nothing, touches only the caller's own threads, and each action has one that undoes it.
func (c *call) change(ctx context.Context) (string, error) {
	ref, err := c.thread(ctx)
	if err != nil {
		return "", err
	} else if ref.Owner != c.owner {
		return "", invalid("thread", "is shared for reading only")
	}
	action := c.Action.lower()
	if action == "reset" {
		return "All folds and pins are undone from the next request on, as far as the window allows. Automatic folding goes on.", c.engine.Reset(ctx, ref)
	}
	turn, err := c.turn(ctx, ref)
	switch {
	case action != "fold" && action != "pin" && action != "release":
		return "", invalid("action", "must be fold, reset, pin or release")
	case err != nil:
		return "", err
	case action == "fold" && turn == pleat.Latest:
		return "All finished work is folded from the next request on.", c.engine.Fold(ctx, ref, turn, nil)
	case action == "fold":
		return fmt.Sprintf("The turns before turn %d are folded from the next request on.", turn), c.engine.Fold(ctx, ref, turn, nil)
	case turn == pleat.Latest:
		return "", invalid("turn", "is needed: a turn number or a fold id, as "+rewrite.ToolList+" shows them")
	case action == "pin":
		return fmt.Sprintf("Turn %d is pinned: it goes whole from the next request on.", turn), c.engine.Pin(ctx, ref, turn)
	}
	return fmt.Sprintf("Turn %d is no longer pinned.", turn), c.engine.Release(ctx, ref, turn)
}

// turn reads a turn's number, or the id of a turn or a fold in the thread. Without one it is pleat.Latest.
func (c *call) turn(ctx context.Context, ref pleat.Ref) (int, error) {
	id := strings.TrimSpace(strings.TrimPrefix(rewrite.CleanID(string(c.Turn)), "turn"))
	prefix, rest, _ := strings.Cut(id, "-")
	switch {
	case id == "latest":
		return pleat.Latest, nil
	case prefix == "" || rest == "":
		return word(id).number("turn", 0, pleat.Latest)
	case len(rest) > 1 && rest[0] == 't' && strings.HasPrefix(ref.Thread, prefix):
		return word(rest[1:]).number("turn", 0, pleat.Latest)
	}
	folds, err := c.engine.Folds(ctx, ref)
	if err != nil {
		return 0, err
	}
	for _, f := range folds {
		if f.ID == id {
			return f.Turn, nil
		}
	}
	return 0, pleat.ErrNotFound
}
