package engine

import "github.com/pleat-gateway/pleat/internal/rewrite"

// Action is the short of what became of a request.
type Action string

// The actions.
const (
	// ActionPass is a request that went as it came, because it is no history of a thread.
	ActionPass Action = "pass"
	// ActionFull is a history that went with nothing folded.
	ActionFull Action = "full"
	// ActionCompact is a history that went with folds.
	ActionCompact Action = "compact"
)

// Retry is why a request was sent upstream again.
type Retry string

// The reasons for a retry. Each applies to a request at most once.
const (
	RetryTooLong   Retry = "too_long"     // the prompt was too long, and went again with a corrected size
	RetrySignature Retry = "signature"    // thinking was refused, and has been stripped
	RetryEdit      Retry = "without_edit" // the newest edit was refused, and left out
	RetryStalled   Retry = "stalled"      // count_tokens did not answer
)

// Note says what the gateway did to one request. It holds no content.
type Note struct {
	// Thread is empty for a request that belongs to none.
	Thread string `json:"thread"`
	Action Action `json:"action"`
	rewrite.Report
	// Side marks a side call, which changed no state.
	Side bool `json:"side,omitzero"`
	// Degraded says that the store was unreachable, so the request went with the cached edits and no new ones.
	Degraded bool `json:"degraded,omitzero"`
	// Fault says that Pleat failed while deciding, so the request went with the stored edits and no new ones.
	Fault   bool    `json:"fault,omitzero"`
	Retried []Retry `json:"retried,omitempty"`
	// Failover says why the request moved to another key, which Key names: "refused" or "rate_limited".
	Failover string `json:"failover,omitzero"`
	Key      string `json:"key,omitzero"`
	// Rerank is "ok" if a reranker ordered the excerpts, and otherwise why the keyword order stands.
	Rerank string `json:"rerank,omitzero"`
	// Librarian says the same of the librarian.
	Librarian string `json:"librarian,omitzero"`
	// Retired says that the refused edit is out of force for good.
	Retired bool `json:"retired,omitzero"`
}
