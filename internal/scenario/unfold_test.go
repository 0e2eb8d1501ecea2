package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestATextDocumentInAResultComesBack(t *testing.T) {
	t.Parallel()
	const payload = "JVBERi0xLjQK"
	c := newWorld(t, inMode(pleat.ModeAuto), wide).client(agent.Config{})
	c.Prompt("Fetch it.")
	c.use("toolu_doc", "Bash", `{"command":"fetch"}`, agent.Result{Content: `[` +
		`{"type":"document","source":{"data":` + quote(bury(secretLine)) + `,"type":"text","media_type":"text/plain"}},` +
		`{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"` + payload + `"}}]`})
	c.send(simulator.Text("Done."))
	c.fold(pleat.Latest)
	assertHides(t, c.tell("Thanks."), secretLine)
	assertSees(t, c.tell(walrus), secretLine)
	detail, err := c.w.engine.Unfold(t.Context(), c.owner, pleat.Ref{}, c.folds()[0].ID)
	require.NoError(t, err)
	assert.Contains(t, detail, bury(secretLine))
	assert.NotContains(t, detail, payload)
}

func TestTheLibrarianIsNotAskedAboutACutThatIsGivenUp(t *testing.T) {
	t.Parallel()
	settings := inMode(pleat.ModeCompact)
	settings.Librarian, settings.CompactAt = true, 0.5
	w := newWorld(t, settings, narrow)
	c := w.client(agent.Config{})
	c.tell(filler(36_500))
	for range 6 {
		assert.Empty(t, c.tell("Next.").note.Librarian)
	}
	require.EqualValues(t, "over", c.last().note.Fit)
	assertUntouched(t, c.log...)
}
