package demo

import "time"

// signedIn is the user whom the console opens as.
const signedIn = "admin"

// session is one made-up conversation.
type session struct {
	user, model string
	// ago is how long before the present it starts. Sessions are listed oldest first and do not overlap.
	ago time.Duration
	// steps holds the number of tool steps in each turn.
	steps []int
	// lunch puts a pause that outlasts every cache before the middle turn.
	lunch bool
	// pin pins turn 1 before the last turn.
	pin bool
	// recall ends with a question about a test that failed early on.
	recall bool
	// subagent, unless zero, is the number of steps that a subagent takes after the first turn.
	subagent int
}

func schedule() []session {
	const (
		hour, day = time.Hour, 24 * time.Hour

		opus, sonnet, fable, haiku = "claude-opus-5-6", "claude-sonnet-5-6", "claude-fable-5-2", "claude-haiku-5-5"
	)
	return []session{
		{user: "member-a", model: opus, ago: 13 * day, steps: []int{14, 22, 9, 18}},
		{user: "member-b", model: sonnet, ago: 12 * day, steps: []int{12, 30, 16}, lunch: true},
		{user: signedIn, model: opus, ago: 11 * day, steps: []int{8, 15, 20, 6, 12}, recall: true},
		{user: "member-c", model: fable, ago: 10 * day, steps: []int{10, 16, 12}},
		{user: "member-b", model: sonnet, ago: 9 * day, steps: []int{18, 25}, subagent: 14},
		{user: "member-a", model: opus, ago: 8 * day, steps: []int{85}},
		{user: "member-c", model: haiku, ago: 7*day + 4*hour, steps: []int{3, 2}},
		{user: signedIn, model: sonnet, ago: 7 * day, steps: []int{9, 14, 11, 17}},
		{user: "member-c", model: opus, ago: 6 * day, steps: []int{16, 12, 21, 8}, lunch: true},
		{user: "member-b", model: sonnet, ago: 5 * day, steps: []int{20, 9, 26}, recall: true},
		{user: "member-a", model: fable, ago: 4 * day, steps: []int{15, 19, 10}, lunch: true},
		{user: signedIn, model: opus, ago: 3 * day, steps: []int{11, 24, 13}, subagent: 12},
		{user: "member-b", model: opus, ago: 2 * day, steps: []int{17, 6, 23, 14}, pin: true},
		{user: "member-c", model: sonnet, ago: day + 5*hour, steps: []int{13, 18, 7}},
		{user: "member-a", model: opus, ago: day, steps: []int{19, 12, 22}},
		{user: signedIn, model: opus, ago: 3 * hour, steps: []int{12, 5, 21, 9, 16, 26, 8, 14, 10}, lunch: true, pin: true, recall: true},
	}
}
