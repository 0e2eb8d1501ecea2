package scenario

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func TestALongRunningTurnLandsAtAThirdOfTheRoom(t *testing.T) {
	t.Parallel()
	for _, mode := range []pleat.Mode{pleat.ModeAuto, pleat.ModeRolling, pleat.ModeCompact} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			s := inMode(mode)
			s.MidTurn = mode == pleat.ModeRolling // the limit overrules it
			c := newWorld(t, s, narrow).client(agent.Config{})
			base := c.turns("A", 2)[0].Usage.Prompt()
			cuts := edits(c.turns("B", 70))
			require.Len(t, cuts, 2)
			for _, x := range cuts {
				assert.InDelta(t, 0.3, float64(x.Usage.Prompt()-base)/float64(limit-base), 0.08)
				assert.EqualValues(t, "recut", x.note.Fit)
				assert.Zero(t, x.note.Omitted, "old steps fold before any turn is dropped")
				assert.GreaterOrEqual(t, len(strings.Fields(x.whole())), 3)
				assertRemembers(t, x, "A")
				assertSees(t, x, task("B", 70))
				assertHides(t, x, output("B0"))
			}
			assert.Equal(t, []string{"folded", "partly_folded"}, c.states())
		})
	}
}

// wordy plays turns whose prompts hold about 3,000 tokens, which no fold can shrink.
func (c *client) wordy(names string) []exchange {
	from := len(c.log)
	for name := range strings.FieldsSeq(names) {
		c.Prompt(task(name, 1) + filler(3000))
		c.finish()
	}
	return c.log[from:]
}

func TestTurnsAreDroppedOnlyWhenTheWindowCannotHoldThem(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeCompact), narrow).client(agent.Config{})
	c.wordy("A B C D E F G H I J")
	assert.Zero(t, c.last().note.Omitted)
	assertRemembers(t, c.last(), "A B C D E F G H I")

	xs := c.wordy("K L M")
	first := slices.IndexFunc(xs, func(x exchange) bool { return x.note.Omitted > 0 })
	require.GreaterOrEqual(t, first, 0)
	x := xs[first]
	assert.EqualValues(t, "bare", x.note.Fit)
	assert.Less(t, x.Usage.Prompt(), limit*2/3)
	assertSees(t, x, task("A", 1), fmt.Sprintf("left out the oldest %d turns", x.note.Omitted))
	assertDropped(t, x, "B C")
	assertRemembers(t, x, "I J")
	assert.Empty(t, cuts(xs[first+1:]))
}

func TestAStuckThreadNamesThePartAndHoldsStill(t *testing.T) {
	t.Parallel()
	const bulk = limit + 500
	for part, start := range map[string]func(*client){
		"fixed": func(c *client) { c.System = filler(bulk); c.Prompt("Hello.") },
		"head":  func(c *client) { c.Prompt(filler(bulk)) },
		"live":  func(c *client) { c.ask("A"); c.Prompt(filler(bulk)) },
		"folded": func(c *client) { // the running turn's prompt lies before the cut
			c.ask("A")
			c.outputs["B0"], c.outputs["B1"] = "ok", "ok"
			c.Prompt(task("B", 3) + filler(bulk))
			c.steps(2)
			c.fold(pleat.Latest)
		},
	} {
		t.Run(part, func(t *testing.T) {
			t.Parallel()
			c := newWorld(t, inMode(pleat.ModeCompact), narrow).client(agent.Config{})
			start(c)
			before := c.use("toolu_first", "Bash", `{"command":"true"}`, agent.Result{Text: "ok"})
			for i := range 3 {
				x := c.use(fmt.Sprint("toolu_next", i), "Bash", `{"command":"true"}`, agent.Result{Text: "ok"})
				assert.EqualValues(t, "over", x.note.Fit)
				assert.EqualValues(t, part, x.note.Stuck)
				require.NotNil(t, x.note.Sizes)
				assert.InEpsilon(t, x.Usage.Prompt(), x.note.Sizes.Total(), 0.05)
				assertSees(t, x, filler(bulk))
				assertSteady(t, x)
				assert.Equal(t, before.Usage.Prompt(), x.Usage.CacheRead)
				before = x
			}
		})
	}
}

func TestHugeRecentStepsFoldBeforeTheRequestOverflows(t *testing.T) {
	t.Parallel()
	c := newWorld(t, inMode(pleat.ModeCompact), narrow).client(agent.Config{})
	c.turns("A", 2)
	for i := range 4 {
		c.outputs[fmt.Sprint("B", i)] = fmt.Sprintf("part %d\n%s", i, filler(16_000))
	}
	c.turns("B", 4)
	assertSees(t, c.last(), c.outputs["B3"])
	assertHides(t, c.last(), c.outputs["B0"], c.outputs["B1"])
	assertRemembers(t, c.last(), "A")
}

func source(mediaType string, data []byte) string {
	return `"source":{"type":"base64","media_type":"` + mediaType + `","data":"` + base64.StdEncoding.EncodeToString(data) + `"}`
}

// picture is a square image: noise, which makes a large file, or blank, which makes a small one.
func picture(t *testing.T, edge int, noise bool) string {
	t.Helper()
	pixels := image.NewGray(image.Rect(0, 0, edge, edge))
	if noise {
		_, _ = rand.NewChaCha8([32]byte{}).Read(pixels.Pix)
	}
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, pixels))
	return `{"type":"image",` + source("image/png", file.Bytes()) + "}"
}

func pdf(pages, padding int) string {
	file := "%PDF-1.4\n1 0 obj << /Type /Pages >> endobj\n" + strings.Repeat("2 0 obj << /Type /Page >> endobj\n", pages) +
		"%" + strings.Repeat("x", padding) + "\n%%EOF"
	return `{"type":"document",` + source("application/pdf", []byte(file)) + "}"
}

func TestMediaCountByTheirTokensAndNotTheirBytes(t *testing.T) {
	t.Parallel()
	for name, media := range map[string]struct{ bulky, costly string }{
		"image": {picture(t, 420, true), picture(t, 1800, false)},
		"pdf":   {pdf(1, 200_000), pdf(2, 0)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, inMode(pleat.ModeCompact), narrow)
			read := func(block string, times int) *client {
				c := w.client(agent.Config{})
				c.Prompt("Look at these.", block)
				for i := range times {
					c.use(fmt.Sprint("toolu_", i), "Read", `{"file_path":"/scan"}`, agent.Result{Content: "[" + block + "]"})
				}
				x := c.send()
				assert.InEpsilon(t, x.Usage.Prompt(), x.note.Estimate, 0.15)
				assert.True(t, x.Request.Messages[0].Has("image") || x.Request.Messages[0].Has("document"), "the user's attachment stays")
				return c
			}
			assertUntouched(t, read(media.bulky, 3).log...)
			assert.NotEmpty(t, edits(read(media.costly, 10).log))
		})
	}
}
