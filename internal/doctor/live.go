package doctor

import (
	"context"
	"fmt"
	"math"
	"net/http"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const (
	// hitShare is how much of a cut request's prompt the next request must read from the cache.
	hitShare = 0.9
	// roundsBeforeCut leaves a step to fold between a turn's first, which manual thinking holds, and its last.
	roundsBeforeCut = 3

	fixReport = `Set the mode to "observe" with PUT /admin/v1/settings, and report this output as a bug of Pleat.`
)

// Spend is what a live check cost at list prices, by the usage in its replies.
type Spend struct {
	Model    string        `json:"model"`
	Requests int           `json:"requests"`
	Tokens   prices.Tokens `json:"tokens"`
	Dollars  float64       `json:"dollars"`
	// Limit is the most that it could have cost.
	Limit float64 `json:"limit"`
}

// limit is the most that a live check may cost, in whole cents.
func limit(price prices.Price) float64 {
	return math.Ceil(100*maxRequests*dearest(price, plannedPrompt)) / 100
}

// dearest is the most that one request with such a prompt can cost.
func dearest(price prices.Price, prompt int) float64 {
	return price.Dollars(prices.Tokens{CacheWrite1h: prompt, Output: maxOutput})
}

// Quote says what Live may spend. It follows Examine.
func (d *Doctor) Quote() string {
	price, known := prices.Default().Of(d.Model)
	basis := "at list prices"
	if !known {
		basis = "at the price assumed for an unknown model"
	}
	return fmt.Sprintf("The live check sends up to %d requests to %s under %s, and spends at most $%.2f %s.",
		maxRequests, d.Model, d.keyName(), limit(price), basis)
}

// Live holds a conversation through the gateway, cuts it between turns and inside a turn, and
// deletes its thread. It follows an Examine without failures, and spends no more than Quote says.
func (d *Doctor) Live(ctx context.Context) {
	c := newConversation(d)
	d.spend = &c.spend
	if d.cut(ctx, c, "between turns", func() bool { return c.rounds == 0 && c.clues > 0 }) {
		d.cut(ctx, c, "inside a turn", func() bool { return c.rounds >= roundsBeforeCut })
		d.add(c.thinking())
	}
	t := c.spend.Tokens
	d.add(Check{"spend", OK, fmt.Sprintf("$%.4f for %d requests: %d tokens in, %d of them from the cache, and %d out",
		c.spend.Dollars, c.spend.Requests, t.Prompt(), t.CacheRead, t.Output), ""})
	if c.thread != "" {
		d.add(d.deleteThread(ctx, c.thread))
	}
}

// cut talks until the conversation is ripe, forces a cut, and checks that request and the next. It
// reports whether the conversation can go on.
func (d *Doctor) cut(ctx context.Context, c *conversation, where string, ripe func() bool) bool {
	name := "cut " + where
	for !ripe() {
		if _, err := c.advance(ctx); err != nil {
			return d.add(stopped("conversation", err))
		}
	}
	if err := d.fold(ctx, c.thread); err != nil {
		return d.add(Check{name, Fail, "the gateway did not take the fold: " + err.Error(), fixLog})
	}
	c.cutsAfterThinking += min(c.thoughts, 1)
	c.thoughts = 0
	cut, err := c.advance(ctx)
	if err != nil {
		return d.add(stopped(name, err))
	}
	if !d.add(accepted(name, cut)) {
		return false
	}
	next, err := c.advance(ctx)
	if err != nil {
		return d.add(stopped("cache after the cut", err))
	}
	d.add(cached(cut, next))
	return true
}

func (d *Doctor) fold(ctx context.Context, thread string) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	_, err := d.Admin.FoldThreadWithResponse(ctx, thread, api.Fold{At: new(api.Latest)})
	return err
}

func accepted(name string, x exchange) Check {
	if x.note.Edit != rewrite.ReasonHost || x.note.Action != engine.ActionCompact {
		return Check{name, Fail, "the gateway sent the request without the cut", fixLog}
	}
	return Check{name, OK, fmt.Sprintf("accepted at the first try: %d tokens in place of about %d", x.tokens.Prompt(), x.note.Original), ""}
}

func cached(cut, next exchange) Check {
	const name = "cache after the cut"
	read, written := next.tokens.CacheRead, cut.tokens.Prompt()
	detail := fmt.Sprintf("the next request read %d of those %d tokens from the cache", read, written)
	switch {
	case read > 0 && float64(read) >= hitShare*float64(written):
		return Check{name, OK, detail, ""}
	case next.note.Edit != "" && next.note.Edit != rewrite.ReasonRecall:
		return Check{name, Warn, fmt.Sprintf("%s, because the gateway cut again (%s)", detail, next.note.Edit),
			"Run the check with settings that leave so short a conversation alone."}
	}
	return Check{name, Fail, detail,
		"Check that the upstream caches prompts, and that nothing on the way drops cache_control or spreads requests over several accounts."}
}

// thinking says whether the cuts had thinking before them, without which no signature was at stake.
func (c *conversation) thinking() Check {
	const cuts = 2
	if c.cutsAfterThinking < cuts {
		return Check{"thinking", Warn, fmt.Sprintf("the model thought before %d of %d cuts, so the handling of signatures is not fully tested", c.cutsAfterThinking, cuts),
			"Run the check again, or choose a model that thinks more with --model."}
	}
	return Check{"thinking", OK, "the model thought before both cuts", ""}
}

// deleteThread also works after an interrupt.
func (d *Doctor) deleteThread(ctx context.Context, thread string) Check {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTimeout)
	defer cancel()
	if _, err := d.Admin.DeleteThreadWithResponse(ctx, thread); err != nil && statusOf(err) != http.StatusNotFound {
		return Check{"thread", Warn, "not deleted: " + err.Error(), "Delete it with DELETE /admin/v1/threads/" + thread + "."}
	}
	return Check{"thread", OK, "deleted", ""}
}
