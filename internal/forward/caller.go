package forward

import (
	"time"

	"github.com/pleat-gateway/pleat/internal/engine"
	"github.com/pleat-gateway/pleat/internal/prices"
	"github.com/pleat-gateway/pleat/internal/rewrite"
)

// Key is an upstream API key.
type Key struct {
	// ID names the key in notes, in calls and in a thread's log. It must change when Secret does.
	ID     string
	Secret string
}

// Caller is an authenticated user, and what their requests go upstream with.
type Caller struct {
	Owner engine.Owner
	// Key is the user's own, if they have one. Under it every /v1 path is served.
	Key Key
	// Pool holds keys that users share, oldest first. They serve only messages, count_tokens and
	// models, since files and batches would be visible to all. A thread stays on one of them until
	// that is refused or stays rate-limited. Beside Key, the pool is used only if Key is refused.
	Pool []Key

	Settings rewrite.Settings
	// ThreadSettings replaces Settings for the threads that it names by id.
	ThreadSettings map[string]rewrite.Settings
	// Reranking orders what is recalled; the zero value keeps the keyword order.
	Reranking engine.Reranking
	// AllowModel, if not nil, returns why the caller may not use a model. The client gets that with
	// a 403, as it does for a body whose model cannot be read unambiguously.
	AllowModel func(model string) error
}

// Purpose is what an upstream call was for.
type Purpose string

// The purposes.
const (
	PurposeMessages    Purpose = "messages"
	PurposeCountTokens Purpose = "count_tokens"
	PurposeOther       Purpose = "other"          // any other path that a client asked for
	PurposeWindow      Purpose = "window"         // Pleat's own look-up of a context window
	PurposeRerank      Purpose = engine.AskRerank // Pleat's own call of a Claude reranker
	PurposeLibrarian   Purpose = engine.AskLibrarian
)

// Call is one upstream call that has ended. A request that is retried makes several. It holds no content.
type Call struct {
	Owner   engine.Owner
	Purpose Purpose
	// KeyID is that of the key used, and SharedKey says that it is one of the pool.
	KeyID     string
	SharedKey bool
	// Model is as the request names it, at whatever length; empty if it could not be read.
	Model string
	// Mode is the one in force for the thread.
	Mode rewrite.Mode
	// Status is the API's; zero if no reply came. RequestID is its request-id header.
	Status    int
	RequestID string
	Started   time.Time
	Duration  time.Duration

	Tokens prices.Tokens
	// InputEstimated and OutputEstimated say that the reply ended before it reported those counts.
	InputEstimated, OutputEstimated bool
	// Price is Model's flat price; without PriceKnown it is that for unknown models.
	Price      prices.Price
	PriceKnown bool
	// Factor is what fast mode and the region multiply Price by; zero if the call was not priced.
	Factor  float64
	Dollars float64
	// Charges itemises Dollars, unless that is just Tokens at Price.
	Charges []prices.Charge
	// Saved estimates, in dollars, how much less the prompt cost than with no gateway. It is net of
	// cache rewrites, so a cut makes it negative, and so does a call of Pleat's own.
	Saved float64
	// Note is the request's, as it stood at this call.
	Note engine.Note
}
