package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pleat-gateway/pleat/internal/messages"
	"github.com/pleat-gateway/pleat/internal/parallel"
	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// epochLife is how long a loaded epoch serves before it is read again, so that retention holds in memory too.
const epochLife = 10 * time.Minute

// What stands for a unit that has expired or not arrived. It keeps the steps and turns after it in their places.
const (
	lostOpening = `,{"role":"user","content":"[Not in the archive.]"}`
	lostReply   = `,{"role":"assistant","content":[]}`
	lostGap     = `,{"role":"user","content":[]}`
)

// epoch is one branch of a thread, read back from the archive. It is not modified once it is shared.
type epoch struct {
	rewrite.Past
	// branch ends with the last request, and stored, which is as the archive has it, with any reply to that.
	branch, stored Branch
	// keys[i] is the key of unit i, or zero if that is lost.
	keys []uint64
	// units is the part of the history's body that holds their data. Its first byte, their first comma, opens the array.
	units  []byte
	index  *index
	loaded time.Time
	// rest stands in for index in an epoch that begins with a copy of another's steps.
	rest atomic.Pointer[indexFrom]
}

// indexFrom is the index of the steps from one on.
type indexFrom struct {
	recall.Index
	step int
}

type epochKey struct {
	Ref
	epoch int
}

// size estimates the memory for the history, its shape and its index.
func (p *epoch) size() int64 { return int64(5 * len(p.units) / 2) }

// survives reports whether anything is left of the epoch.
func (p *epoch) survives() bool { return p.keys == nil || p.keys[len(p.keys)-1] != 0 }

// current returns the epoch that begins with firstTurn, or else the last. A client can go back to before a compaction.
func current(epochs []*epoch, firstTurn int) int {
	if i := slices.IndexFunc(epochs, func(p *epoch) bool { return p.FirstTurn == firstTurn }); i >= 0 {
		return i
	}
	return len(epochs) - 1
}

// holds reports whether the epoch has the steps [from,to) of the history whose fingerprint at to is end.
func (p *epoch) holds(from, to int, end uint64) bool {
	return to < len(p.keys) && p.keys[to] == end && p.keys[min(from+1, to)] != 0
}

// epochs returns a thread's epochs, oldest first, from before the one numbered before.
func (e *Engine) epochs(ctx context.Context, ref Ref, before int) ([]*epoch, error) {
	if e.Archive == nil {
		return nil, nil
	}
	branches, err := e.Archive.Branches(ctx, ref)
	if err != nil {
		return nil, err
	}
	var all []*epoch
	for _, b := range branches {
		if b.Epoch >= before {
			break
		}
		key := epochKey{ref, b.Epoch}
		p := e.loaded.get(key)
		if p != nil && (time.Since(p.loaded) > epochLife || p.keys[0] == 0) {
			p = nil
		}
		if p == nil || p.stored != b {
			if p, err = e.read(ctx, ref, b, 0, p); err != nil {
				return nil, err
			}
			e.loaded.put(key, p, p.size())
		}
		all = append(all, p)
	}
	return all, nil
}

// read loads a branch from the unit at from on. If it extends known, only the new units are fetched and parsed.
func (e *Engine) read(ctx context.Context, ref Ref, b Branch, from int, known *epoch) (*epoch, error) {
	if known != nil {
		from = len(known.keys)
	}
	fetched, err := e.Archive.Units(ctx, ref, from, b.Steps)
	if err != nil {
		return nil, err
	}
	byKey := make(map[uint64]*Unit, len(fetched))
	for i := range fetched {
		byKey[fetched[i].Key] = &fetched[i]
	}
	p := &epoch{stored: b, index: &index{}, loaded: time.Now()}
	var reply []byte
	if u := byKey[b.Tip]; b.Answered && u != nil && u.Key == replyKey(u.Parent, u.Data) {
		reply, b.Tip, b.Steps = u.Data, u.Parent, b.Steps-1
	}
	p.branch, p.keys = b, make([]uint64, b.Steps+1)
	var chain []*Unit
	key, at := b.Tip, b.Steps
	for u := byKey[key]; u != nil && u.Position == at; u = byKey[key] {
		chain, p.keys[at] = append(chain, u), key
		key, at = u.Parent, at-1
	}
	var shape messages.Shape
	switch {
	case known != nil && at == len(known.keys)-1 && key == known.keys[at]:
		copy(p.keys, known.keys)
		p.units, p.index, p.loaded, shape = known.units, known.index, known.loaded, known.Shape
	case known != nil:
		return e.read(ctx, ref, p.stored, 0, nil)
	case at >= 0:
		p.units = placeholders(at, chain)
	}
	const opening, closing = `{"messages":`, "]}"
	parts := [][]byte{[]byte(opening), p.units}
	for _, u := range slices.Backward(chain) {
		parts = append(parts, u.Data)
	}
	body := bytes.Join(append(parts, reply, []byte(closing)), nil)
	body[len(opening)], p.units = '[', body[len(opening):len(body)-len(reply)-len(closing)]
	request, err := messages.Parse(body, shape)
	if err != nil {
		return nil, fmt.Errorf("the archive of thread %s is damaged: %w", ref.Thread, err)
	}
	p.Past = rewrite.Past{History: rewrite.Read(request), Thread: ref.Thread, FirstTurn: b.Epoch}
	return p, nil
}

// placeholders stands for the units up to last, before the oldest of chain.
func placeholders(last int, chain []*Unit) []byte {
	turns := 0
	if len(chain) > 0 {
		oldest := chain[len(chain)-1]
		if turns = oldest.Turn; opensTurn(oldest) {
			turns--
		}
	}
	data := []byte(lostOpening)
	for i := range last {
		if data = append(data, lostReply...); i < turns {
			data = append(data, lostOpening...)
		} else {
			data = append(data, lostGap...)
		}
	}
	return data
}

func opensTurn(u *Unit) bool {
	request, err := messages.Parse(slices.Concat([]byte(`{"messages":[`+lostOpening[1:]), u.Data, []byte("]}")), messages.Shape{})
	return err == nil && rewrite.Read(request).Turns() > 1
}

// searchable returns the index of the epoch from a step on.
func (p *epoch) searchable(from int) recall.Index {
	steps := p.branch.Steps // what follows may yet change
	if from == 0 {
		return p.index.upTo(p.History, steps, parallel.For).With(p.Documents(steps, steps+2))
	}
	rest := p.rest.Load()
	if rest == nil || rest.step != from {
		rest = &indexFrom{recall.Index{}.With(p.Documents(from, steps+2)), from}
		p.rest.Store(rest)
	}
	return rest.Index
}

// corpus names each step by the fold of folds that holds it, or else by its turn.
func (p *epoch) corpus(folds []*rewrite.Fold, whose string) rewrite.Corpus {
	return rewrite.Corpus{History: p.History, Whose: whose, Name: func(k int) string {
		for _, f := range slices.Backward(folds) {
			if f.From <= k && k < f.To && f.Epoch == p.FirstTurn && p.holds(f.From, f.To, f.End) {
				return f.ID
			}
		}
		return rewrite.TurnID(p.Thread, p.FirstTurn+p.TurnOf(k))
	}}
}

func pasts(epochs []*epoch) []rewrite.Past {
	all := make([]rewrite.Past, len(epochs))
	for i, p := range epochs {
		all[i] = p.Past
	}
	return all
}

// intact returns the epochs that have lost no unit, and so have the fingerprints that edits name.
func intact(epochs []*epoch) []rewrite.Past {
	return pasts(slices.DeleteFunc(slices.Clone(epochs), func(p *epoch) bool { return p.keys[0] == 0 }))
}

// lineage returns a thread's epochs from before the one numbered before. If reader is the owner,
// those that a fork inherits come first. With an error it returns what it could read.
func (e *Engine) lineage(ctx context.Context, reader Owner, ref Ref, log *rewrite.Log, before int) (all []*epoch, err error) {
	for _, origin := range append(slices.Clip(log.Origins()), rewrite.Origin{Thread: ref.Thread, Epoch: before}) {
		if origin.Epoch > 0 && (reader == ref.Owner || origin.Thread == ref.Thread) {
			epochs, failed := e.epochs(ctx, Ref{ref.Owner, origin.Thread}, min(origin.Epoch, before))
			all, err = append(all, epochs...), errors.Join(err, failed)
		}
	}
	return all, err
}
