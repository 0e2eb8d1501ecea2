package doctor

import (
	"fmt"
	"strings"
)

// The conversation is a treasure hunt. Each clue names the next locker by a small sum, so a model
// has reason to think, and to make one call at a time. Whichever locker it opens holds the next
// clue, so a wrong sum does no harm.

const (
	tools = `[{"name":"open_locker","description":"Opens one locker and returns the clue inside.",` +
		`"input_schema":{"type":"object","properties":{"locker":{"type":"integer","description":"The locker's number."}},"required":["locker"]}}]`

	firstPrompt = "Start the hunt. The first locker's number is the sum of the primes between 10 and 40. " +
		"Follow the clues until one tells you to rest."
	nextPrompt = "Go on with the hunt. The next locker's number is the sum of the primes between 40 and 70. " +
		"Follow the clues until one tells you to rest."
	oneAtATime = "This locker stays shut: open one at a time."

	// restAfter is the number of clues in the first turn.
	restAfter = 2
	// ledgerLines makes the system prompt longer than 4,096 tokens, the most that any model needs
	// before it caches, and clueLines makes a clue worth folding.
	ledgerLines, clueLines = 300, 60
)

// systemPrompt starts with the run's id, so that no earlier run's cache can pass for a hit.
func systemPrompt(id string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Run %s. This conversation tests a gateway, by way of a treasure hunt. Open lockers with open_locker, "+
		"one call at a time. Think each sum through before you call. Keep replies to one sentence.\n\n"+
		"The ledger below only gives this prompt its length; the hunt does not need it.\n", id)
	for i := range ledgerLines {
		fmt.Fprintf(&b, "Shelf %d, row %d: %d maps, %d ropes.\n", 100+i, 1+i%9, 2+i*7%53, 2+i*11%31)
	}
	return b.String()
}

// clue returns the nth clue, from 0.
func clue(n int) string {
	text := strings.Repeat("Dust lies thick on an old coat and a pile of blank paper.\n", clueLines)
	if n == restAfter-1 {
		return text + "The clue says: rest here. This part of the hunt is over."
	}
	return text + fmt.Sprintf("The clue says: the next locker is the remainder of %d times %d, divided by 97.", 137+29*n, 211+17*n)
}
