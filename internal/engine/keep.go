package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

const (
	// inlineUnits is how many new units a request copies itself; more are left to the background.
	inlineUnits = 4
	// putBytes is about how much goes to the archive at a time, so that little is copied for one that is full.
	putBytes    = 256 << 10
	keysTimeout = 10 * time.Second
	trustFor    = 5 * time.Minute
)

// keeper remembers how much of a thread this replica knows to be in the archive.
type keeper struct {
	mu sync.Mutex
	// known says that all units up to the branch's tip are there. A failed write clears it, and the
	// next request then asks the archive what it lacks.
	known  atomic.Bool
	branch Branch
	// since is when the archive was last asked. A database restored from a backup loses units unseen.
	since time.Time
}

func (c *Call) archives() bool {
	return c.engine.Archive != nil && c.request.Settings.Archive && c.state.exists && c.state.keeper != nil &&
		!c.Note.Fault && !c.Note.Degraded
}

// branch returns where the request leaves the thread.
func (c *Call) branch() Branch {
	h := c.history
	b := Branch{Epoch: c.decision.FirstTurn(), Steps: h.Steps(), Envelope: h.EnvelopeKey()}
	b.Tip, _ = h.Fingerprint(b.Steps)
	if o := c.request.Origin; o.Agent != "" {
		o.Agent = ""
		b.Parent = threadID(c.ref.Owner, sourceOf(o))
	}
	return b
}

// next returns the first unit of h that the archive lacks, if that is known.
func (k *keeper) next(h *rewrite.History) (position int, known bool) {
	if k.since.IsZero() {
		k.since = time.Now()
	} else if time.Since(k.since) > trustFor {
		k.forget()
		k.since = time.Now()
	}
	if k.branch.Tip == 0 {
		return 0, k.known.Load()
	}
	tip, _ := h.Fingerprint(k.branch.Steps)
	return k.branch.Steps + 1, k.known.Load() && tip == k.branch.Tip
}

// keepQuickly archives the request if that takes no more than copying its last steps.
func (k *keeper) keepQuickly(e *Engine, ref Ref, h *rewrite.History, b Branch) bool {
	if !k.mu.TryLock() {
		return false
	}
	defer k.mu.Unlock()
	from, known := k.next(h)
	if !known || b.Steps-from >= inlineUnits {
		return false
	}
	k.put(e, ref, h, b, from, nil)
	return true
}

// keep archives whatever the archive lacks of the request.
func (k *keeper) keep(e *Engine, ref Ref, h *rewrite.History, b Branch) {
	k.mu.Lock()
	defer k.mu.Unlock()
	from, known := k.next(h)
	var have []uint64
	if !known {
		ctx, cancel := context.WithTimeout(context.Background(), keysTimeout)
		defer cancel()
		keys, err := e.Archive.Keys(ctx, ref)
		if err != nil {
			e.Logger.Warn("archive unavailable; a later request will fill the gap", "thread", ref.Thread, "error", err)
			return
		}
		from, have, k.branch = 0, slices.Sorted(slices.Values(keys)), Branch{}
		k.known.Store(true)
	}
	k.put(e, ref, h, b, from, have)
}

func (k *keeper) put(e *Engine, ref Ref, h *rewrite.History, b Branch, from int, have []uint64) {
	lacks := func(key uint64) bool { _, found := slices.BinarySearch(have, key); return !found }
	var units []Unit
	if b.Envelope != k.branch.Envelope && lacks(b.Envelope) {
		units = append(units, Unit{Key: b.Envelope, Position: -1, Data: h.Envelope()})
	}
	k.branch = b
	size := 0
	for i := from; i <= b.Steps; i++ {
		u := unitAt(h, i)
		if !lacks(u.Key) {
			continue
		}
		u.Data = h.AppendUnit(nil, i)
		if size += len(u.Data); size > putBytes && len(units) > 0 {
			if e.Archive.Put(ref, units, Branch{}, k.forget); !k.known.Load() {
				return
			}
			units, size = nil, len(u.Data)
		}
		units = append(units, u)
	}
	e.Archive.Put(ref, units, b, k.forget)
}

// unitAt names a unit of h. Its Data is left to the caller, since copying that is the costly part.
func unitAt(h *rewrite.History, position int) Unit {
	u := Unit{Position: position, Turn: h.TurnOf(position)}
	if u.Key, _ = h.Fingerprint(position); position > 0 {
		u.Parent, _ = h.Fingerprint(position - 1)
	}
	return u
}

func (k *keeper) forget() { k.known.Store(false) }

// replyKey names a final reply by its content too, since one request may be answered several times.
func replyKey(parent uint64, data []byte) uint64 { return messages.Mix(parent, xxh3.Hash(data)) }

// WantsReply reports whether Replied has a use for the reply's text.
func (c *Call) WantsReply() bool { return c.kept.Tip != 0 }

// Replied archives the model's final reply, which no request will carry if the conversation ends here.
func (c *Call) Replied(text string) {
	if !c.WantsReply() || text == "" {
		return
	}
	e, k, ref, b := c.engine, c.state.keeper, c.ref, c.kept
	put := func() {
		defer k.mu.Unlock()
		if k.branch.Tip == b.Tip {
			data := slices.Concat([]byte(`,{"role":"assistant","content":`), messages.Quote(text), []byte("}"))
			u := Unit{Key: replyKey(b.Tip, data), Parent: b.Tip, Position: b.Steps + 1, Data: data}
			b.Tip, b.Steps, b.Answered = u.Key, u.Position, true
			e.Archive.Put(ref, []Unit{u}, b, func() {})
		}
	}
	keeping := c.keeping
	if keeping == nil && k.mu.TryLock() {
		put()
		return
	}
	e.inBackground(func() {
		if keeping != nil {
			<-keeping
		}
		k.mu.Lock()
		put()
	}, func() {})
}

// Watches reports whether the model has the fold tools, so that Called must be told of their use.
func (c *Call) Watches() bool { return c.watches }

// Called notes that the model has begun a tool call. A call of a fold tool reaches Pleat again over
// MCP, with nothing but this id to say which thread it comes from.
func (c *Call) Called(ctx context.Context, tool, id string) {
	if !rewrite.IsFoldTool(tool) {
		return
	}
	if err := c.engine.Archive.Bind(ctx, c.ref, id); err != nil && ctx.Err() == nil {
		c.engine.Logger.WarnContext(ctx, "tool call not tied to its thread", "thread", c.ref.Thread, "error", err)
	}
}
