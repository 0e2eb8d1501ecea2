package engine

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
	"github.com/pleat-gateway/pleat/internal/upstream"
)

const (
	// drift is how far a ratio must move to be worth a write.
	drift = 0.03
	// prior is the weight, in tokens, of the old ratio. It keeps the API's fixed overhead on a tiny
	// prompt from being taken for a rate.
	prior = 300
	// telling is the size below which a prompt does not overrule what a much larger one showed.
	telling = 8000
	// A ratio outside these bounds comes from something other than the tokenizer.
	minRatio, maxRatio = 0.2, 8
)

func (c *Call) calibration() Calibration { return c.state.Calibration[c.model] }

// Counted takes in the prompt size that the API reported for the body last sent, and how it was billed. Call
// it before the client has the whole reply, so that the thread's next request finds the result on any replica.
func (c *Call) Counted(ctx context.Context, tokens int, billed prices.Tokens) {
	if c.decision == nil || tokens <= 0 {
		return
	}
	next := c.calibration()
	if raw := c.decision.Raw; raw < telling && raw < next.Size/4 {
		return
	}
	unknown, old := next.Ratio == 0, cmp.Or(next.Ratio, 1)
	next.Size = c.decision.Raw
	next.Ratio = min(max((float64(tokens)+prior*old)/float64(c.decision.Raw+prior), minRatio), maxRatio)
	outgrown := next.Limit > 0 && tokens > next.Limit
	if outgrown {
		next.Limit = 0
	}
	c.countMiss(&next, billed)
	if outgrown || unknown || next.Misses != c.calibration().Misses || math.Abs(next.Ratio/old-1) > drift {
		c.calibrate(ctx, next)
	}
}

func (c *Call) calibrate(ctx context.Context, next Calibration) {
	all := map[string]Calibration{}
	maps.Copy(all, c.state.Calibration)
	all[c.model], c.state.Calibration = next, all
	if !c.state.exists || c.Note.Side || c.Note.Degraded {
		return
	}
	if err := c.engine.Store.Calibrate(ctx, c.ref, c.model, next); err != nil && ctx.Err() == nil {
		c.engine.Logger.WarnContext(ctx, "calibration not saved", "thread", c.ref.Thread, "error", err)
	}
}

func (c *Call) mayRetry(why Retry) bool {
	return c.decision != nil && c.source != "" && c.suspect == 0 && !slices.Contains(c.Note.Retried, why)
}

// redecide decides again, and reports whether that gave a new body to try.
func (c *Call) redecide(ctx context.Context, why Retry, s rewrite.Situation) bool {
	before, note := c.decision, c.Note
	if c.settle(ctx, s) != nil {
		c.decision, c.Note = before, note
		return false
	}
	c.Note.Edit = cmp.Or(c.Note.Edit, note.Edit)
	if c.decision.Raw == before.Raw {
		return false
	}
	c.Note.Retried = append(c.Note.Retried, why)
	return true
}

// Mend takes in the message of a 400, and reports whether there is another body to try.
func (c *Call) Mend(ctx context.Context, why upstream.Refusal) bool {
	if tokens, limit, ok := why.TooLong(); ok {
		return c.tooLong(ctx, tokens, limit)
	}
	if why.BadSignature() {
		return c.mayRetry(RetrySignature) && c.redecide(ctx, RetrySignature, rewrite.Situation{BadSignature: true})
	}
	return c.leaveEditOut()
}

// tooLong takes in the API's refusal of tokens against limit, remembers both, and reports whether
// there is a smaller body to try.
func (c *Call) tooLong(ctx context.Context, tokens, limit int) bool {
	if c.decision == nil || tokens <= 0 || limit <= 0 {
		return false
	}
	c.calibrate(ctx, Calibration{Ratio: min(max(float64(tokens)/float64(max(c.decision.Raw, 1)), minRatio), maxRatio), Size: c.decision.Raw, Limit: limit})
	return c.mayRetry(RetryTooLong) && c.redecide(ctx, RetryTooLong, rewrite.Situation{})
}

// leaveEditOut takes in any other 400, and reports whether there is an untried edit to leave out.
func (c *Call) leaveEditOut() bool {
	if !c.mayRetry(RetryEdit) || c.decision.Untried == 0 || c.Note.Side || !c.Rewrites() {
		return false
	}
	c.suspect = c.decision.Untried
	c.decide(rewrite.Situation{})
	c.Note.Retried = append(c.Note.Retried, RetryEdit)
	return true
}

// Moved records that the API accepted the request under another key than the thread's.
func (c *Call) Moved(ctx context.Context, key rewrite.KeyChoice) {
	if !c.state.exists || c.Note.Side || c.Note.Degraded {
		return
	}
	if err := c.engine.record(ctx, c.ref, rewrite.Record{Key: &key}); err != nil {
		c.engine.Logger.WarnContext(ctx, "the thread's new key was not saved", "thread", c.ref.Thread, "error", err)
	}
}

// Accepted takes in that the API accepted the body last sent. If that body left an edit out, the
// edit is retired, which must happen before the client has the reply.
func (c *Call) Accepted(ctx context.Context) {
	if c.suspect == 0 {
		return
	}
	e := c.engine
	err := e.record(ctx, c.ref, rewrite.Record{Retire: c.suspect})
	c.Note.Retired = err == nil
	e.Store.SaveOutline(c.ref, c.outline())
	e.Logger.WarnContext(ctx, "the API refused an edit", "thread", c.ref.Thread, "edit", c.suspect, "retired", c.Note.Retired, "error", err)
}
