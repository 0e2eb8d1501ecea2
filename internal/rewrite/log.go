package rewrite

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// Plan is the sum of a chain of edits. The zero Plan changes nothing. Plans are not modified once shared.
type Plan struct {
	Layout
	Folds    []*Fold
	Inserts  []*Insert
	Attached []*Attachment
	// Preface follows the opening of an epoch, and tells of those before.
	Preface messages.Text

	edit    int          // the last of the chain
	intents map[int]bool // those that the chain carries out
}

// rewrites reports whether the plan changes a request at all.
func (p *Plan) rewrites() bool {
	return p.TailTTL != messages.NoMarker || p.Strip > 0 || len(p.Inserts)+len(p.Attached)+len(p.Preface) > 0
}

// Log is a thread's records. It is immutable and safe for concurrent use; the zero Log is empty.
type Log struct {
	records   []Record
	edits     []int // the IDs of those not retired
	retired   []int
	pending   []int // the IDs of intents not done
	folds     int   // the highest fold number
	key       KeyChoice
	origins   []Origin
	summaries map[int]string // by fold number
	// memo is the plan last asked for, which is nearly always the next one too.
	memo atomic.Pointer[Plan]
}

// With returns the log that has records appended.
func (l *Log) With(records ...Record) *Log {
	next := &Log{
		records: slices.Concat(l.records, records), folds: l.folds, key: l.key, origins: l.origins, summaries: l.summaries,
		edits: slices.Clone(l.edits), retired: slices.Clone(l.retired), pending: slices.Clone(l.pending),
	}
	next.memo.Store(l.memo.Load())
	without := func(ids []int, gone ...int) []int {
		return slices.DeleteFunc(ids, func(id int) bool { return slices.Contains(gone, id) })
	}
	for i, r := range records {
		switch id := len(l.records) + i + 1; {
		case r.Edit != nil:
			next.edits = append(next.edits, id)
			for _, f := range r.Edit.Folds {
				next.folds = max(next.folds, f.Number)
			}
		case r.Summary != nil:
			summaries := map[int]string{}
			maps.Copy(summaries, next.summaries)
			summaries[r.Summary.Fold], next.summaries = r.Summary.Text, summaries
		case r.Origins != nil:
			next.origins = r.Origins
		case r.Key != nil:
			next.key = *r.Key
		case r.Intent != nil:
			next.pending = append(next.pending, id)
		case r.Retire > 0 && slices.Contains(next.edits, r.Retire):
			next.edits, next.retired = without(next.edits, r.Retire), append(next.retired, r.Retire)
			next.pending = without(next.pending, next.edit(r.Retire).Intents...)
		default:
			next.pending = without(next.pending, r.Done...)
		}
	}
	return next
}

// Key returns the thread's key; the zero value if none was recorded.
func (l *Log) Key() KeyChoice { return l.key }

// Origins returns the threads that this one was forked from, oldest first, if they hold work that it inherits.
func (l *Log) Origins() []Origin { return l.origins }

// InForce reports whether id is an edit that has not been retired.
func (l *Log) InForce(id int) bool { return slices.Contains(l.edits, id) }

// Len returns the number of records, which is the ID of the last.
func (l *Log) Len() int { return len(l.records) }

// Edited reports whether anything that was sent for this thread may have differed from what the client sent.
func (l *Log) Edited() bool {
	return l.buried() || slices.ContainsFunc(l.edits, func(id int) bool {
		e := l.edit(id)
		return (&Plan{Layout: e.Layout, Inserts: e.Inserts, Attached: e.Attached, Preface: e.Preface}).rewrites()
	})
}

// buried reports whether edits were deleted from the log.
func (l *Log) buried() bool {
	return len(l.records) > 0 && l.records[0].Tombstone != nil && l.records[0].Tombstone.Edited
}

func (l *Log) edit(id int) *Edit { return l.records[id-1].Edit }

// Waiting returns the intents that no edit has carried out, oldest first.
func (l *Log) Waiting() (intents []Intent) {
	for _, id := range l.pending {
		if !l.carriedOut(id) {
			intents = append(intents, *l.records[id-1].Intent)
		}
	}
	return intents
}

// carriedOut reports whether an edit on any branch carries an intent out.
func (l *Log) carriedOut(intent int) bool {
	return slices.ContainsFunc(l.edits, func(id int) bool { return slices.Contains(l.edit(id).Intents, intent) })
}

// firstWithRoot returns the oldest edit of the epoch that has this root, or nil.
func (l *Log) firstWithRoot(root uint64) *Edit {
	if i := slices.IndexFunc(l.edits, func(id int) bool { return l.edit(id).Root == root }); i >= 0 && root != 0 {
		return l.edit(l.edits[i])
	}
	return nil
}

func (h *History) holds(e *Edit) bool { return e.Depth <= h.depth() && h.chain[e.Depth] == e.Anchor }

// tip returns the edit with the deepest anchor that is a prefix of h, the newest on a tie, or zero.
func (l *Log) tip(h *History) (tip int) {
	depth := -1
	for _, id := range slices.Backward(l.edits) {
		if e := l.edit(id); e.Depth > depth && h.holds(e) {
			tip, depth = id, e.Depth
		}
	}
	return tip
}

// Plan returns the plan that is in force for h.
func (l *Log) Plan(h *History) *Plan { return l.planOf(l.tip(h)) }

func (l *Log) planOf(tip int) *Plan {
	memo := l.memo.Load()
	if memo != nil && memo.edit == tip {
		return memo
	}
	p := &Plan{edit: tip, intents: map[int]bool{}}
	var chain []*Edit
	for id := tip; id > 0; id = l.edit(id).Parent {
		if memo != nil && memo.edit == id {
			p.Folds, p.Inserts, p.intents = slices.Clone(memo.Folds), slices.Clone(memo.Inserts), maps.Clone(memo.intents)
			p.Attached, p.Preface = slices.Clone(memo.Attached), memo.Preface
			break
		}
		chain = append(chain, l.edit(id))
	}
	for _, e := range slices.Backward(chain) {
		p.Layout, p.Attached = e.Layout, append(p.Attached, e.Attached...)
		if e.Preface != nil {
			p.Preface = e.Preface
		}
		p.Folds, p.Inserts = append(p.Folds[:e.KeptFolds], e.Folds...), append(p.Inserts[:e.KeptInserts], e.Inserts...)
		for _, id := range e.Intents {
			p.intents[id] = true
		}
	}
	l.memo.Store(p)
	return p
}

// Fork returns the chain that is in force for h, and the key, as the first records of a new thread.
func (l *Log) Fork(h *History, thread string) (records []Record) {
	for id := l.tip(h); id > 0; id = l.edit(id).Parent {
		e := *l.edit(id)
		records = append(records, Record{Edit: &e})
	}
	slices.Reverse(records)
	for i, r := range records {
		r.Edit.Parent, r.Edit.Intents = i, nil
	}
	if epoch := l.Plan(h).FirstTurn; epoch > 0 || h.Delegates() {
		origin := Origin{thread, epoch, l.Handoffs(epoch-1, nil)}
		records = append(records, Record{Origins: append(slices.Clip(l.origins), origin)})
	}
	if key := l.key; key.ID != "" {
		records = append(records, Record{Key: &key})
	}
	return records
}

// editTo returns the edit that turns the plan from into the plan to, at the end of h.
func (h *History) editTo(from, to *Plan, reason Reason, intents []int) *Edit {
	folds, inserts := sharedPrefix(from.Folds, to.Folds), sharedPrefix(from.Inserts, to.Inserts)
	e := &Edit{
		Reason: reason, Anchor: h.chain[h.depth()], Depth: h.depth(), Root: h.Root(), Parent: from.edit, Intents: intents,
		Layout: to.Layout, KeptFolds: folds, Folds: to.Folds[folds:], KeptInserts: inserts, Inserts: to.Inserts[inserts:],
		Attached: to.Attached[len(from.Attached):],
	}
	if from.Preface == nil {
		e.Preface = to.Preface
	}
	return e
}

func sharedPrefix[T comparable](a, b []T) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
