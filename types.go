package pleat

import (
	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/engine/memstore"
	"github.com/pleat-gateway/pleat/internal/forward"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/recall"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// NoteHeader is the reply header that carries a request's Note, as JSON.
const NoteHeader = forward.NoteHeader

type (
	// Caller is an authenticated user, and what their requests go upstream with.
	Caller = forward.Caller
	// Key is an upstream API key.
	Key = forward.Key
	// Call is one upstream call that has ended, with what it cost.
	Call = forward.Call
	// Purpose is what an upstream call was for.
	Purpose = forward.Purpose
	// Tokens counts a call's tokens by the class in which they are billed.
	Tokens = prices.Tokens
	// Owner is the user whose conversation a thread is. Nothing crosses between owners.
	Owner = engine.Owner
	// Ref names one thread.
	Ref = engine.Ref
	// Note says what was done to one request. It holds no content.
	Note = engine.Note
	// Settings steer new edits. Start from DefaultSettings.
	Settings = rewrite.Settings
	// Mode says when a thread is cut automatically.
	Mode = rewrite.Mode
	// Price is what a model costs, in dollars for a million tokens.
	Price = prices.Price
	// Prices holds prices by model id, and under "unknown" the one for any other model.
	Prices = prices.Table
	// Charge is one item of a call's bill.
	Charge = prices.Charge
	// Reranker orders the excerpts that recall's keyword search found.
	Reranker = recall.Reranker
	// Ranking is one question to a Reranker.
	Ranking = recall.Ranking
	// Reranking says how a caller's excerpts are reranked.
	Reranking = engine.Reranking
	// FieldError says which argument is wrong, and why.
	FieldError = rewrite.FieldError

	// Thread describes a thread without its content.
	Thread = engine.Thread
	// Pending is a fold, pin, release or reset that waits for the thread's next request.
	Pending = engine.Pending
	// Outline describes a thread as of its last main request.
	Outline = engine.Outline
	// Summary holds a thread's sizes, and which turns its edits cover.
	Summary = engine.Summary
	// Turn is one turn of an outline.
	Turn = engine.Turn
	// TurnState is what became of a turn in the thread's last request.
	TurnState = engine.TurnState
	// ToolCount says how often a turn called one tool.
	ToolCount = engine.ToolCount

	// Store keeps the state of threads.
	Store = engine.Store
	// Version identifies one entry of a thread's log.
	Version = engine.Version
	// Entry is one record of a thread's log.
	Entry = engine.Entry
	// Head is the part of a thread's state that every request checks.
	Head = engine.Head
	// Calibration is what a thread has learned about one model.
	Calibration = engine.Calibration
	// Seed is the first state of a thread.
	Seed = engine.Seed
	// Relative is an entry of another thread that began alike.
	Relative = engine.Relative
)

// The modes.
const (
	ModeAuto    = rewrite.ModeAuto
	ModeObserve = rewrite.ModeObserve
	ModeRolling = rewrite.ModeRolling
	ModeCompact = rewrite.ModeCompact
	ModeOff     = rewrite.ModeOff
)

var (
	// ErrNotFound reports a thread that the store does not hold.
	ErrNotFound = engine.ErrNotFound
	// ErrConflict reports that another writer changed or created the thread first.
	ErrConflict = engine.ErrConflict
)

// DefaultSettings returns the settings that suit most teams.
func DefaultSettings() Settings { return rewrite.DefaultSettings() }

// MemoryStore is a Store and an Archive that keeps everything until the process ends.
type MemoryStore = memstore.Store

// NewMemoryStore returns an empty store.
func NewMemoryStore() *MemoryStore { return memstore.New() }

// RefOf returns the thread that an owner's requests know by name: a Request's Thread, or the X-Thread-Id header.
func RefOf(owner Owner, name string) Ref { return engine.RefOf(owner, name) }

// DefaultPrices returns Anthropic's list prices.
func DefaultPrices() Prices { return prices.Default() }

// Modes lists every mode.
func Modes() []Mode { return rewrite.Modes() }
