package rewrite

import (
	"fmt"
	"slices"
	"strings"
)

// Mode says when a thread is cut automatically.
type Mode string

// The modes. Edits that exist hold in all of them, and so do host folds and pins.
const (
	// ModeAuto cuts when that pays for itself, by the model's prices and the state of the cache.
	ModeAuto Mode = "auto"
	// ModeObserve makes no new automatic edits, and notes what ModeAuto would have saved.
	ModeObserve Mode = "observe"
	// ModeRolling keeps the last Keep turns whole and folds the rest once they pass Budget.
	ModeRolling Mode = "rolling"
	// ModeCompact cuts only near the limit.
	ModeCompact Mode = "compact"
	// ModeOff makes no new automatic edits.
	ModeOff Mode = "off"
)

// Folds reports whether the mode makes edits of its own.
func (m Mode) Folds() bool { return m != ModeOff && m != ModeObserve }

// Modes lists every mode.
func Modes() []Mode { return []Mode{ModeAuto, ModeObserve, ModeRolling, ModeCompact, ModeOff} }

// Settings steer new edits. They never change what an existing edit sends.
// The zero value is not valid; start from DefaultSettings.
type Settings struct {
	Mode Mode `json:"mode"`
	// Keep is how many turns ModeRolling keeps whole. The running turn counts, and always stays.
	Keep int `json:"keep"`
	// Budget is how many tokens of older turns ModeRolling lets gather before it folds them.
	Budget int `json:"budget"`
	// TurnCap is the size in tokens above which ModeRolling folds a finished turn despite Keep.
	TurnCap int `json:"turn_cap"`
	// CompactAt is the share of the context window at which every folding mode cuts.
	CompactAt float64 `json:"compact_at"`
	// ClientCompactAt is the prompt size at which Claude Code compacts by itself. Every folding
	// mode cuts that client's threads before it.
	ClientCompactAt int `json:"client_compact_at"`
	// KeepTurns caps the folded turns; a cut omits older ones. Zero means no cap.
	KeepTurns int `json:"keep_turns"`
	// MidTurn allows cuts inside a running turn before the limit forces one.
	MidTurn bool `json:"mid_turn"`

	// Archive keeps each thread's messages, so that unfolds, handoffs and transcripts work, and so
	// that recall reaches subagents and what the client has compacted away.
	Archive bool `json:"archive"`
	// Librarian has LibrarianModel score the folds at each cut, under the user's key. Those that
	// score UnfoldScore or more are unfolded until the next cut: at most UnfoldMax, within
	// UnfoldShare of the window and UnfoldTokens.
	Librarian      bool    `json:"librarian"`
	LibrarianModel string  `json:"librarian_model"`
	UnfoldScore    float64 `json:"unfold_score"`
	UnfoldMax      int     `json:"unfold_max"`
	UnfoldShare    float64 `json:"unfold_share"`
	UnfoldTokens   int     `json:"unfold_tokens"`
}

// DefaultSettings returns the settings of a new tenant.
func DefaultSettings() Settings {
	return Settings{
		Mode: ModeAuto, Keep: 3, Budget: 100_000, TurnCap: 100_000,
		CompactAt: 0.9, ClientCompactAt: 367_000, MidTurn: true,
		Archive: true, LibrarianModel: "claude-haiku-5-5", UnfoldScore: 0.7, UnfoldMax: 3, UnfoldShare: 0.2, UnfoldTokens: 40_000,
	}
}

// FieldError says which field of a request is wrong, and why.
type FieldError struct{ Field, Reason string }

func (e *FieldError) Error() string { return e.Field + ": " + e.Reason }

// Validate returns a *FieldError for the first setting that is out of range.
func (s Settings) Validate() error {
	switch {
	case !slices.Contains(Modes(), s.Mode):
		var names []string
		for _, m := range Modes() {
			names = append(names, string(m))
		}
		return &FieldError{"mode", fmt.Sprintf("%q is not one of %s", s.Mode, strings.Join(names, ", "))}
	case s.Keep < 0:
		return &FieldError{"keep", "must be 0 or more turns"}
	case s.Budget < 0:
		return &FieldError{"budget", "must be 0 or more tokens"}
	case s.TurnCap < 1:
		return &FieldError{"turn_cap", "must be 1 or more tokens"}
	case !(s.CompactAt > 0 && s.CompactAt <= 1):
		return &FieldError{"compact_at", "must be a share of the window, above 0 and at most 1"}
	case s.ClientCompactAt < 1:
		return &FieldError{"client_compact_at", "must be 1 or more tokens"}
	case s.KeepTurns < 0:
		return &FieldError{"keep_turns", "must be 0 (no cap) or more turns"}
	case strings.TrimSpace(s.LibrarianModel) == "" || len(s.LibrarianModel) > 200:
		return &FieldError{"librarian_model", "must be a model's id"}
	case !(s.UnfoldScore >= 0 && s.UnfoldScore <= 1):
		return &FieldError{"unfold_score", "must be from 0 to 1"}
	case s.UnfoldMax < 0:
		return &FieldError{"unfold_max", "must be 0 or more folds"}
	case !(s.UnfoldShare >= 0 && s.UnfoldShare <= 1):
		return &FieldError{"unfold_share", "must be a share of the window, from 0 to 1"}
	case s.UnfoldTokens < 0:
		return &FieldError{"unfold_tokens", "must be 0 or more tokens"}
	}
	return nil
}
