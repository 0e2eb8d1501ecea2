package engine

import (
	"context"
	"slices"
)

// keepCompacted makes the epoch's branch end where the client's call to compact it does. That call may
// be the first to carry some results, or the only sign that the user has taken a prompt back. Steps
// that it merely holds back come again in the next epoch.
func (c *Call) keepCompacted() {
	ctx, cancel := context.WithTimeout(context.Background(), archiveTimeout)
	defer cancel()
	e, h := c.engine, c.history
	b, found, err := c.sharedBranch(ctx)
	if err != nil {
		e.Logger.WarnContext(ctx, "a compaction call was not archived", "thread", c.ref.Thread, "error", err)
	}
	if !found {
		return
	}
	var units []Unit
	for b.Steps < h.Steps() {
		b.Steps++
		u := unitAt(h, b.Steps)
		if b.Steps < h.Steps() {
			u.Data = h.AppendUnit(nil, b.Steps)
		} else {
			u.Data = h.LastUnit()
		}
		units, b.Tip = append(units, u), u.Key
	}
	e.Archive.Put(c.ref, units, b, func() {})
}

// sharedBranch returns the epoch's branch, cut back to a unit that the request holds too and that is
// not its last. found is false if there is none, or if the branch ends with the request's last reply.
func (c *Call) sharedBranch(ctx context.Context) (b Branch, found bool, err error) {
	archive, h := c.engine.Archive, c.history
	branches, err := archive.Branches(ctx, c.ref)
	i := slices.IndexFunc(branches, func(b Branch) bool { return b.Epoch == c.decision.FirstTurn() })
	if i < 0 || h.Steps() == 0 || branches[i].Answered && branches[i].Steps == h.Steps() {
		return b, false, err
	}
	b = branches[i]
	tip := b.Tip
	b.Steps, b.Answered = min(b.Steps, h.Steps()-1), false
	if b.Tip, _ = h.Fingerprint(b.Steps); b.Tip == tip {
		return b, true, nil
	}
	units, err := archive.Units(ctx, c.ref, b.Steps, b.Steps)
	return b, slices.ContainsFunc(units, func(u Unit) bool { return u.Key == b.Tip }), err
}
