package mcp

import (
	"context"
	"fmt"
	"strings"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/digest"
	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const maxQuery = 2000

func (c *call) list(ctx context.Context) (string, error) {
	ref, err := c.thread(ctx)
	if err != nil {
		return "", err
	}
	thread, err := c.engine.Thread(ctx, ref)
	if err != nil {
		return "", err
	}
	folds, err := c.engine.Folds(ctx, ref)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	s := thread.Summary
	fmt.Fprintf(&out, "Thread %s, turns 0 to %d. Folds: %d. The last request went as about %d tokens, of %d unfolded.\nTo continue it elsewhere: %s\n",
		ref.Thread, s.Turns-1, len(folds), s.Estimate, s.Original, pleat.Marker(ref.Thread))
	if len(s.Pinned) > 0 {
		fmt.Fprintf(&out, "Pinned turns: %v\n", s.Pinned)
	}
	for _, p := range thread.Pending {
		fmt.Fprintf(&out, "Waiting for the next request: %s\n", p.Kind)
	}
	for _, f := range folds {
		fmt.Fprintf(&out, "\n%s: turn %d, %s, %d tokens, relevance %.2f\n  %s\n", f.ID, f.Turn, f.State, f.Tokens, f.Relevance, digest.OneLine(f.Summary, engine.MaxSummary))
		if len(f.Files) > 0 {
			fmt.Fprintf(&out, "  Files: %s\n", digest.OneLine(strings.Join(f.Files, ", "), engine.MaxSummary))
		}
	}
	return c.page(rewrite.ToolList, out.String())
}

func (c *call) unfold(ctx context.Context) (string, error) {
	ref, err := c.inHand(ctx)
	if err != nil {
		return "", err
	}
	detail, err := c.engine.Unfold(ctx, c.owner, ref, string(c.FoldID))
	if err != nil {
		return "", err
	}
	return c.page(rewrite.ToolUnfold, detail)
}

func (c *call) search(ctx context.Context) (string, error) {
	if c.Query == "" || len(c.Query) > maxQuery {
		return "", invalid("query", fmt.Sprintf("must be a few distinctive words, of up to %d bytes", maxQuery))
	}
	ref, err := c.thread(ctx)
	if err != nil {
		return "", err
	}
	excerpts, err := c.engine.Search(ctx, c.owner, ref, string(c.Query))
	if err != nil {
		return "", err
	} else if len(excerpts) == 0 {
		return "Nothing matches. Try words that the output itself would hold, or look through " + rewrite.ToolList + ".", nil
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Excerpts, best first. %s returns all that is behind an id.\n", rewrite.ToolUnfold)
	for _, e := range excerpts {
		fmt.Fprintf(&out, "\n--- %s, %s\n%s\n", e.Fold, e.Source, e.Text)
	}
	return out.String(), nil
}
