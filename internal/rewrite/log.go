package rewrite

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/pleat-gateway/pleat/internal/messages"
)

// The types in this file are stored as JSON, and what is stored must open and render the same in
// every later release. Steps are counted from the start of the history that an edit is anchored to.

// Record is one entry of a thread's log; it sets one field. A record's ID is its position, from 1.
type Record struct {
	Edit   *Edit   `json:"edit,omitempty"`
	Intent *Intent `json:"intent,omitempty"`
	// Done lists intents whose edit a later request has extended.
	Done []int `json:"done,omitempty"`
	// Retire names an edit that the API refused.
	Retire int `json:"retire,omitzero"`
	// Key binds the thread to an upstream key.
	Key *KeyChoice `json:"key,omitempty"`
	// Tombstone stands for a deleted log.
	Tombstone *Tombstone `json:"tombstone,omitempty"`
}

// KeyChoice names the key whose account holds a thread's cache and thinking.
type KeyChoice struct {
	ID string `json:"id"`
	// Instead is the user's own key, if that was refused.
	Instead string `json:"instead,omitzero"`
}

// Tombstone is what is left of a deleted thread.
type Tombstone struct {
	// Edited says that the client may hold thinking that is bound to the deleted edits.
	Edited bool `json:"edited"`
}

// Edit is one decision about a thread. It holds the difference between its parent's plan and its own.
type Edit struct {
	// Reason says why the edit was made.
	Reason Reason `json:"reason"`
	// Anchor is the fingerprint of the history at which the edit was decided, and Depth its length in atoms.
	Anchor uint64 `json:"anchor"`
	Depth  int    `json:"depth"`
	// Root is that history's Root.
	Root uint64 `json:"root,omitzero"`
	// Parent is the edit that was in force; zero if none was.
	Parent int `json:"parent,omitzero"`
	// Intents lists those that this edit carries out.
	Intents []int `json:"intents,omitempty"`

	Layout Layout `json:"layout"`
	// KeptFolds of the parent's folds stay, and Folds follow them. The same goes for inserts.
	KeptFolds   int       `json:"kept_folds,omitzero"`
	Folds       []*Fold   `json:"folds,omitempty"`
	KeptInserts int       `json:"kept_inserts,omitzero"`
	Inserts     []*Insert `json:"inserts,omitempty"`
}

// Reason is the cause of an edit.
type Reason string

// The reasons for an edit.
const (
	ReasonHost    Reason = "host"    // an intent
	ReasonCost    Reason = "cost"    // the cut paid for itself
	ReasonCold    Reason = "cold"    // the cache had expired, so the cut was free
	ReasonMarkers Reason = "markers" // the client set no cache markers
	ReasonRecall  Reason = "recall"  // excerpts were attached to a prompt
	ReasonRolling Reason = "rolling" // old turns passed the budget, or one passed the cap
	ReasonLimit   Reason = "limit"   // the prompt neared the window, or the client's own compaction
	ReasonEpoch   Reason = "epoch"   // the client compacted its history
	ReasonStrip   Reason = "strip"   // the API refused a signature, or would
)

// Layout is the small part of a plan, which every edit states in full.
type Layout struct {
	// Steps before Cut are folded and those before Omit dropped, unless their turn is pinned.
	Cut  int `json:"cut,omitzero"`
	Omit int `json:"omit,omitzero"`
	// Omission tells the model of the dropped turns.
	Omission messages.Text `json:"omission,omitempty"`
	// LastCut is where the folded prefix ended before; the cache may still hold that much.
	LastCut int `json:"last_cut,omitzero"`
	// Steps before Strip lose their thinking, and those before Uncite their citations.
	Strip  int `json:"strip,omitzero"`
	Uncite int `json:"uncite,omitzero"`
	// Held steps go whole, with their thinking, as manual thinking mode needs.
	Held []int `json:"held,omitempty"`
	// Pins holds the first step of each pinned turn.
	Pins []int `json:"pins,omitempty"`
	// PrefixTTL is the lifetime of the markers up to the end of the folded prefix, and TailTTL that
	// of the last. While they are NoMarker the client's markers stand.
	PrefixTTL messages.TTL `json:"prefix_ttl,omitzero"`
	TailTTL   messages.TTL `json:"tail_ttl,omitzero"`
	// FirstTurn is the number of the history's first turn.
	FirstTurn int `json:"first_turn,omitzero"`
	// Since is the step at which the last cut or reset was decided.
	Since int `json:"since,omitzero"`
	// Reset is the step of the last reset. Earlier steps do not count towards an automatic cut.
	Reset int `json:"reset,omitzero"`
}

// Fold stands for the steps [From,To) of one turn.
type Fold struct {
	// Number is unique in the thread.
	Number int `json:"number"`
	From   int `json:"from"`
	To     int `json:"to"`
	// Tokens is the estimated size of what was folded.
	Tokens int `json:"tokens"`
	// Digest takes the place of the result of the call Carrier. Without a carrier it is fenced,
	// and follows the first step's lead. It is empty if the steps called no tool.
	Digest  messages.Text `json:"digest,omitempty"`
	Carrier uint64        `json:"carrier,omitzero"`
	// Notices take the place of background reports, by their block's hash.
	Notices map[uint64]messages.Text `json:"notices,omitempty"`
	// Bare says that the digest has no evidence.
	Bare bool `json:"bare,omitzero"`
}

// Insert is text that Pleat adds to the gap before a step that goes whole, until the next cut.
type Insert struct {
	Step int           `json:"step"`
	Text messages.Text `json:"text"`
	// Carrier is the call whose result takes the text. Without one the text is fenced, and
	// goes before the step's lead.
	Carrier uint64 `json:"carrier,omitzero"`
	// A recall has the number of its excerpts, and the depth of the prompt that it answers.
	Excerpts int `json:"excerpts,omitzero"`
	Prompt   int `json:"prompt,omitzero"`
}

// IntentKind is what an intent asks for.
type IntentKind string

// The kinds of intent.
const (
	IntentFold    IntentKind = "fold"
	IntentPin     IntentKind = "pin"
	IntentRelease IntentKind = "release"
	IntentReset   IntentKind = "reset"
)

// TurnRef names a turn by its anchor. Number is for people.
type TurnRef struct {
	Number int    `json:"number"`
	Anchor uint64 `json:"anchor"`
}

// Intent is something that an admin or the owner asked for. The next main request that holds its
// turns makes it an edit.
type Intent struct {
	Kind IntentKind `json:"kind"`
	// At is the turn before which a fold cuts. With Latest, or for a reset, it is only a turn
	// that the request must hold.
	At     *TurnRef `json:"at,omitempty"`
	Latest bool     `json:"latest,omitzero"`
	// Turns are pinned, or for IntentRelease released.
	Turns []TurnRef `json:"turns,omitempty"`
}

// Plan is the sum of a chain of edits. The zero Plan changes nothing. Plans are not modified once shared.
type Plan struct {
	Layout
	Folds   []*Fold
	Inserts []*Insert

	edit    int          // the last of the chain
	intents map[int]bool // those that the chain carries out
}

// rewrites reports whether the plan changes a request at all.
func (p *Plan) rewrites() bool { return p.TailTTL != messages.NoMarker || p.Strip > 0 }

// Log is a thread's records. It is immutable and safe for concurrent use; the zero Log is empty.
type Log struct {
	records []Record
	edits   []int // the IDs of those not retired
	retired []int
	pending []int // the IDs of intents not done
	folds   int   // the highest fold number
	key     KeyChoice
	// memo is the plan last asked for, which is nearly always the next one too.
	memo atomic.Pointer[Plan]
}

// With returns the log that has records appended.
func (l *Log) With(records ...Record) *Log {
	next := &Log{
		records: slices.Concat(l.records, records), folds: l.folds, key: l.key,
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

// InForce reports whether id is an edit that has not been retired.
func (l *Log) InForce(id int) bool { return slices.Contains(l.edits, id) }

// Len returns the number of records, which is the ID of the last.
func (l *Log) Len() int { return len(l.records) }

// Edited reports whether anything that was sent for this thread may have differed from what the client sent.
func (l *Log) Edited() bool {
	return l.buried() || slices.ContainsFunc(l.edits, func(id int) bool { return (&Plan{Layout: l.edit(id).Layout}).rewrites() })
}

// buried reports whether edits were deleted from the log.
func (l *Log) buried() bool {
	return len(l.records) > 0 && l.records[0].Tombstone != nil && l.records[0].Tombstone.Edited
}

func (l *Log) edit(id int) *Edit { return l.records[id-1].Edit }

// Waiting returns the intents that no edit has carried out, oldest first.
func (l *Log) Waiting() (intents []Intent) {
	for _, id := range l.pending {
		if !slices.ContainsFunc(l.edits, func(edit int) bool { return slices.Contains(l.edit(edit).Intents, id) }) {
			intents = append(intents, *l.records[id-1].Intent)
		}
	}
	return intents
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
			break
		}
		chain = append(chain, l.edit(id))
	}
	for _, e := range slices.Backward(chain) {
		p.Layout = e.Layout
		p.Folds, p.Inserts = append(p.Folds[:e.KeptFolds], e.Folds...), append(p.Inserts[:e.KeptInserts], e.Inserts...)
		for _, id := range e.Intents {
			p.intents[id] = true
		}
	}
	l.memo.Store(p)
	return p
}

// Fork returns the chain that is in force for h, and the key, as the first records of a new thread.
func (l *Log) Fork(h *History) (records []Record) {
	for id := l.tip(h); id > 0; id = l.edit(id).Parent {
		e := *l.edit(id)
		records = append(records, Record{Edit: &e})
	}
	slices.Reverse(records)
	for i, r := range records {
		r.Edit.Parent, r.Edit.Intents = i, nil
	}
	if key := l.key; key.ID != "" {
		records = append(records, Record{Key: &key})
	}
	return records
}

// editTo returns the edit that turns the plan from into the plan to, at the end of h.
func (h *History) editTo(from, to *Plan, reason Reason, intents []int) *Edit {
	folds, inserts := sharedPrefix(from.Folds, to.Folds), sharedPrefix(from.Inserts, to.Inserts)
	return &Edit{
		Reason: reason, Anchor: h.chain[h.depth()], Depth: h.depth(), Root: h.Root(), Parent: from.edit, Intents: intents,
		Layout: to.Layout, KeptFolds: folds, Folds: to.Folds[folds:], KeptInserts: inserts, Inserts: to.Inserts[inserts:],
	}
}

func sharedPrefix[T comparable](a, b []T) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
