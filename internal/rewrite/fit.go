package rewrite

// Fit says what it took to keep a prompt within its limit.
type Fit string

// The fits, from the mildest.
const (
	// FitRecut is a cut that the limit forced.
	FitRecut Fit = "recut"
	// FitBare is one that also had to drop evidence, recent steps or whole turns.
	FitBare Fit = "bare"
	// FitOver says that nothing brings the prompt within the limit.
	FitOver Fit = "over"
)

const (
	// landing is the share of the room that a forced cut aims to leave filled, so that the next is far off.
	landing = 0.3
	// crowded is the share above which folding alone has not made enough room, and evidence goes.
	crowded = 0.6
	// digestShare is roughly what a fold keeps of the tokens that it removes.
	digestShare = 0.05
	// worthwhile is the least share of the limit that a cut must free when the prompt would still be accepted.
	worthwhile = 0.05
	// full is the least share of the window at which it is taken not to hold the user's words.
	full = 0.9
	// doubt is how far over an estimate must be before it costs the user's words, as long as the API
	// has not corrected it. Short of that, the API is left to say that the prompt is too long.
	doubt = 1.5
	// clientReserve is how far below the window Claude Code compacts.
	clientReserve = 33_000
	// clientMargin allows for the error of the estimate, and for what the client adds to its own count.
	clientMargin = 0.95
)

// limits returns the size at which to cut, and the size above which the user's words may go.
// Either is zero if it is unknown.
func (d *decider) limits() (soft, hard int) {
	if d.Side {
		return d.Window, d.Window
	}
	soft, hard = int(float64(d.Window)*d.Settings.CompactAt), int(float64(d.Window)*max(d.Settings.CompactAt, full))
	if !d.ClaudeCode {
		return soft, hard
	}
	client := d.Settings.ClientCompactAt
	if d.Window > 2*clientReserve {
		client = min(client, d.Window-clientReserve)
	}
	if client = int(float64(client) * clientMargin); soft > 0 {
		client = min(client, soft)
	}
	return client, hard
}

// fitWindow cuts a prompt that is near its limit. Each remedy costs more than the one before:
// fold old steps, drop the evidence, fold the newest steps, shorten old replies, drop the oldest turns.
func (d *decider) fitWindow() {
	soft, hard := d.limits()
	before := d.size()
	if soft == 0 || before <= soft {
		return
	}
	defer d.reportOver(hard)
	accepted := d.Window == 0 || before <= d.Window
	if !d.automatic() && len(d.intents) == 0 || accepted && (d.backingOff() || d.h.prefilled()) {
		return
	}
	// Give the open tool round a few steps to clear, while there is room to wait in.
	if d.h.midTurn() && !d.Side && before < soft+soft/50 && accepted && !d.h.roundIsClear(d.h.last()) {
		return
	}
	if accepted && !d.couldFree(before, soft, hard) {
		return
	}
	saved := *d
	d.shrink(soft, hard)
	after := d.size()
	helps := after <= d.Window
	if accepted {
		helps = float64(before-after) >= worthwhile*float64(soft)
	}
	if !helps { // hold still, so that the cache keeps hitting
		*d = saved
		d.laid = nil
	}
}

func (d *decider) reportOver(hard int) {
	if hard > 0 && d.size() > hard {
		d.fit = FitOver
	}
}

// couldFree is a quick bound that spares a stuck thread from writing folds on every request.
func (d *decider) couldFree(size, soft, hard int) bool {
	if hard > 0 && size > hard {
		return true
	}
	free := d.evidenceTokens()
	for k := d.next.Cut; k <= d.h.last(); k++ {
		if s := &d.h.steps[k]; k < d.h.last()-keptSteps && !d.h.pinned(&d.next, k) {
			free += s.foldable
		} else {
			free += s.thinking
		}
	}
	return float64(d.scale(free)) >= worthwhile*float64(soft)
}

// evidenceTokens is about what taking the evidence out of all folds would free.
func (d *decider) evidenceTokens() (tokens int) {
	for _, f := range d.next.Folds {
		if !f.Bare {
			tokens += f.Digest.Tokens()
		}
	}
	return tokens
}

func (d *decider) shrink(soft, hard int) {
	h := d.h
	base := d.scale(h.fixed() + h.head)
	share := func(share float64) int { return base + int(share*float64(soft-base)) }

	d.fit = FitRecut
	d.cut(d.cutToReach(share(landing)), ReasonLimit)
	if d.size() <= share(crowded) {
		return
	}
	if d.cut(h.last()-keptSteps, ReasonLimit); d.size() <= share(crowded) {
		return
	}
	if (d.size() > soft || float64(d.scale(d.evidenceTokens())) >= 2*worthwhile*float64(soft)) && d.bare() {
		d.fit = FitBare
	}
	if hard == 0 || d.size() <= hard || !d.calibrated && float64(d.size()) <= doubt*float64(hard) {
		return
	}
	d.fit = FitBare
	// The newest steps give way only if they are the trouble, not to make room for old turns.
	for keep := keptSteps - 1; keep >= 1 && base+d.scale(d.layout().sizes().Live) > share(crowded) && d.size() > hard; keep-- {
		d.cut(h.last()-keep, ReasonLimit)
		d.bare()
	}
	if d.size() <= hard {
		return
	}
	// Unless this makes some room, the next turn would need another cut.
	if d.shortenReplies(ReasonLimit, func(int) bool { return true }); float64(d.size()) > (1-worthwhile)*float64(hard) {
		d.omitToLand(hard)
	}
}

// cutToReach returns the earliest cut that should bring the prompt down to goal.
func (d *decider) cutToReach(goal int) int {
	h := d.h
	excess, at := float64(d.size()-goal)/d.Ratio, d.next.Cut
	for k := d.next.Strip; k < h.last(); k++ {
		excess -= float64(h.steps[k].thinking)
	}
	for ; at < h.last()-keptSteps && (excess > 0 || at == d.next.Cut); at++ {
		if s := &h.steps[at]; !h.pinned(&d.next, at) {
			excess -= float64(s.foldable-s.thinking) * (1 - digestShare)
		}
	}
	// Ending at a turn's end costs little more, and keeps the turn in one fold.
	if end := h.turnEnd(h.steps[min(at, h.last())].turn); at > 0 && h.steps[at-1].turn == h.steps[at].turn && end <= h.last()-keptSteps {
		return end
	}
	return at
}

// omitToLand drops the oldest turns until the droppable ones fill the landing share of their room.
func (d *decider) omitToLand(limit int) {
	h, p := d.h, &d.next
	lastTurn := h.steps[p.Cut].turn
	tokens := d.layout().stepTokens
	droppable := func(turn int) (n int) {
		for k := h.turns[turn]; k < h.turnEnd(turn) && k >= p.Omit && !h.pinned(p, k); k++ {
			n += tokens[k]
		}
		return d.scale(n)
	}
	left := 0
	for turn := range lastTurn {
		left += droppable(turn)
	}
	goal := int(landing * float64(limit-(d.size()-left)))
	turn := 0
	for ; turn < lastTurn && left > goal; turn++ {
		left -= droppable(turn)
	}
	if h.turns[turn] > p.Omit {
		d.omit(h.turns[turn])
		d.rewrote(ReasonLimit)
	}
}
