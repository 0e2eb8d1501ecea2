package rewrite

// Part names the part of a prompt that keeps it from fitting.
type Part string

// The parts; see Sizes.
const (
	PartFixed  Part = "fixed"
	PartHead   Part = "head"
	PartFolded Part = "folded"
	PartLive   Part = "live"
)

// Report says what a decision did. It holds no content. Sizes are in the model's tokens.
type Report struct {
	// CutTurn is the first turn that is not wholly folded.
	CutTurn int `json:"cut_turn"`
	// Folded counts the turns that are folded, wholly or in part, and Omitted those that are dropped.
	Folded  int `json:"folded"`
	Omitted int `json:"omitted"`
	// Pinned lists the pinned turns.
	Pinned []int `json:"pinned"`
	// Estimate is the size of the prompt as sent, and Original as the client sent it.
	Estimate int `json:"estimate"`
	Original int `json:"original"`
	// Window is the model's limit; zero if it is unknown.
	Window int `json:"window"`
	// Recalled counts the excerpts that were attached to this request's prompt.
	Recalled int `json:"recalled"`
	// Edit is why this request was edited anew; empty if it only extends the last one.
	Edit Reason `json:"edit,omitzero"`
	Fit  Fit    `json:"fit,omitzero"`
	// Observed is set in ModeObserve.
	Observed *Observed `json:"observed,omitzero"`
	// Stuck and Sizes are set with FitOver.
	Stuck Part   `json:"stuck,omitzero"`
	Sizes *Sizes `json:"sizes,omitzero"`
}

func (d *decider) report() Report {
	h, p := d.h, &d.next
	cut := min(p.Cut, h.last())
	r := Report{
		CutTurn: p.FirstTurn + h.steps[cut].turn, Omitted: h.turnsBefore(p, p.Omit), Pinned: make([]int, len(p.Pins)),
		Estimate: d.size(), Original: d.scale(h.tokens()), Window: d.Window, Edit: d.reason, Fit: d.fit,
	}
	r.Folded = h.turnsBefore(p, cut) - r.Omitted
	for i, start := range p.Pins {
		r.Pinned[i] = p.FirstTurn + h.steps[min(start, h.last())].turn
	}
	for _, in := range p.Inserts {
		if in.Step == h.last() {
			r.Recalled += in.Excerpts
		}
	}
	if d.fit == FitOver {
		raw := d.layout().sizes()
		r.Sizes = &Sizes{d.scale(raw.Fixed), d.scale(raw.Head), d.scale(raw.Folded), d.scale(raw.Live)}
		_, limit := d.limits()
		r.Stuck = r.Sizes.stuck(limit)
	}
	return r
}

func (s *Sizes) stuck(limit int) Part {
	switch most := max(s.Fixed, s.Head, s.Folded, s.Live); {
	case s.Fixed > limit, s.Fixed == most:
		return PartFixed
	case s.Head == most:
		return PartHead
	case s.Folded == most:
		return PartFolded
	}
	return PartLive
}

// tokens is the estimate of the request as the client sent it, before calibration.
func (h *History) tokens() int {
	n := h.fixed()
	if h.floor == 0 {
		n += h.head
	}
	for k := h.floor; k < len(h.steps); k++ {
		n += h.steps[k].tokens
	}
	return n
}
