package rewrite

import "github.com/pleat-gateway/pleat/internal/messages"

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
	// Summary is one that was written for a fold. The next cut applies it.
	Summary *Summary `json:"summary,omitempty"`
	// Origins is set in a fork that was made after a compaction or a subagent's start.
	Origins []Origin `json:"origins,omitempty"`
	// Key binds the thread to an upstream key.
	Key *KeyChoice `json:"key,omitempty"`
	// Tombstone stands for a deleted log.
	Tombstone *Tombstone `json:"tombstone,omitempty"`
}

// Origin is a thread whose epochs before Epoch are also those of a fork.
type Origin struct {
	Thread string `json:"thread"`
	Epoch  int    `json:"epoch"`
	// Handoffs are the threads that those epochs attached.
	Handoffs []string `json:"handoffs,omitempty"`
}

// Summary is the model's own account of a fold.
type Summary struct {
	Fold int    `json:"fold"`
	Text string `json:"text"`
}

// Attachment answers a handoff marker. It follows the prompt before Step, for good.
type Attachment struct {
	Step int `json:"step"`
	// Asked is the id as it was typed, and Thread the thread that it named, if any.
	Asked  string        `json:"asked"`
	Thread string        `json:"thread,omitzero"`
	Text   messages.Text `json:"text"`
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
	// Loose says that the client changes its last message, so that anchors leave it out where they can.
	Loose bool `json:"loose,omitzero"`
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
	// Attached follow the parent's.
	Attached []*Attachment `json:"attached,omitempty"`
	// Preface is set by the edit that opens an epoch.
	Preface messages.Text `json:"preface,omitempty"`
	// Relevance holds the librarian's scores, by fold number.
	Relevance map[int]float64 `json:"relevance,omitempty"`
}

// Reason is the cause of an edit.
type Reason string

// The reasons for an edit.
const (
	ReasonHost    Reason = "host"    // an intent
	ReasonCost    Reason = "cost"    // the cut paid for itself
	ReasonCold    Reason = "cold"    // the cache had expired, so the cut was free
	ReasonMarkers Reason = "markers" // the client's cache markers gave way to cheaper ones
	ReasonRecall  Reason = "recall"  // excerpts were attached to a prompt
	ReasonHandoff Reason = "handoff" // a prompt named an earlier thread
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
	// Omission tells the model of the dropped turns and the shortened replies.
	Omission messages.Text `json:"omission,omitempty"`
	// LastCut is where the folded prefix ended before; the cache may still hold that much.
	LastCut int `json:"last_cut,omitzero"`
	// Steps before Strip lose their thinking, and those before Uncite their citations.
	Strip  int `json:"strip,omitzero"`
	Uncite int `json:"uncite,omitzero"`
	// Held steps go whole, with their thinking, as manual thinking mode needs.
	Held []int `json:"held,omitempty"`
	// Kept calls stay whole in a fold: they are the model's unfolds.
	Kept []uint64 `json:"kept,omitempty"`
	// Opened lists the folds whose detail the last cut carried over, on the librarian's word.
	Opened []int `json:"opened,omitempty"`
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
	// ID is what the model knows the fold by; a fork's copy keeps it. Turn is its turn's number,
	// Epoch that of its history's first turn, and End the fingerprint of that history up to To.
	ID    string `json:"id"`
	Turn  int    `json:"turn"`
	Epoch int    `json:"epoch,omitzero"`
	End   uint64 `json:"end"`
	// Gist and Files describe the fold in lists. Summary, if one was written, is part of Digest.
	Gist    string   `json:"gist,omitzero"`
	Files   []string `json:"files,omitempty"`
	Summary string   `json:"summary,omitzero"`
	// Tokens is the estimated size of what was folded.
	Tokens int `json:"tokens"`
	// Digest takes the place of the result of the call Carrier. Without a carrier it is fenced,
	// and follows the first step's lead. It is empty if the steps called no tool.
	Digest  messages.Text `json:"digest,omitempty"`
	Carrier uint64        `json:"carrier,omitzero"`
	// Notices take the place of background reports, by their block's hash.
	Notices map[uint64]messages.Text `json:"notices,omitempty"`
	// Replies take the place of the final reply's text blocks, by their hash.
	Replies map[uint64]messages.Text `json:"replies,omitempty"`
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
	// Branch is the anchor of the thread's last turn when it was asked for. Once an edit has carried
	// the intent out, only a request that holds this turn does so again: one sent in place of the
	// edit's own, and not one of another branch.
	Branch uint64 `json:"branch,omitzero"`
}
