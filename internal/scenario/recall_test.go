package scenario

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

const (
	lease       = "the warehouse  lease is\theld by <Northwind> & \"sons\""
	aboutLease  = "Who holds the warehouse lease?"
	recallLabel = "exact excerpts of folded work"
)

// bury puts a line in the middle of dull text, where no digest has reason to quote it.
func bury(line string) string { return filler(1500) + line + "\n" + filler(1500) }

// afterFolding returns a client in mode auto whose turn A was played by work and is folded, like
// the turn after it.
func afterFolding(t *testing.T, work func(*client)) *client {
	t.Helper()
	c := newWorld(t, inMode(pleat.ModeAuto), wide).client(agent.Config{})
	work(c)
	c.turns("B", 6)
	c.fold(pleat.Latest)
	c.say("Thanks.")
	return c
}

// knowing returns a client with each of the lines in a folded result.
func knowing(t *testing.T, lines ...string) *client {
	t.Helper()
	c := afterFolding(t, func(c *client) {
		for i, line := range lines {
			c.outputs[fmt.Sprint("A", i)] = bury(line)
		}
		c.turns("A", len(lines))
	})
	assertHides(t, c.last(), lines...)
	return c
}

// say sends a prompt, which gets a final reply.
func (c *client) say(prompt string) exchange {
	c.w.t.Helper()
	c.Prompt(prompt)
	return c.send()
}

func assertRecalls(t *testing.T, x exchange, line string) {
	t.Helper()
	assert.Positive(t, x.note.Recalled)
	assert.True(t, strings.Contains(x.Request.LastUser().Text(), line), "the prompt of call %d lacks %q", x.Seq, line)
}

func TestRecallQuotesExactlyUnderTheFoldsID(t *testing.T) {
	t.Parallel()
	c := knowing(t, lease, "the canteen serves lentils at noon")
	before := c.last()
	id := regexp.MustCompile(`Pleat fold (\S+),`).FindStringSubmatch(before.Request.Text())
	require.NotNil(t, id)

	x := c.say(aboutLease)
	assertRecalls(t, x, lease)
	assert.Contains(t, x.Request.LastUser().Text(), "fold "+id[1]+",")
	assertSees(t, x, aboutLease, recallLabel)
	assertHides(t, x, "lentils")
	assert.EqualValues(t, "recall", x.note.Edit)
	assert.True(t, x.Extends)
	assert.Equal(t, before.Usage.Prompt(), x.Usage.CacheRead, "a recall costs no cache")
	assert.Equal(t, 1, x.thoughts(), "nor any thinking")
}

func TestRecallFindsWrittenFilesAndNarration(t *testing.T) {
	t.Parallel()
	const (
		written   = "greenhouse humidity stays below sixty percent"
		narration = "The ferry timetable looks stale, so I distrust it."
	)
	c := afterFolding(t, func(c *client) {
		c.Prompt("Set things up.")
		c.use("toolu_write", "Write", `{"file_path":"/notes.txt","content":`+quote(bury(written))+"}", agent.Result{Text: "Written."})
		c.send(simulator.Text(bury(narration)), simulator.ToolUse("toolu_look", "Bash", `{"command":"X0"}`))
		c.Results(agent.Result{ID: "toolu_look", Text: output("X0")})
		c.finish()
		// Enough later work that neither is carried over as recent.
		for i := range 100 {
			c.outputs[fmt.Sprint("A", i)] = "ok"
		}
		c.turns("A", 100)
	})
	assertHides(t, c.last(), written, narration)
	assertRecalls(t, c.say("What limit did you set for greenhouse humidity?"), written)
	assertRecalls(t, c.say("Why not use the ferry timetable?"), narration)
}

func TestRecallMatchesAsPeopleWrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ line, prompt string }{
		"Chinese":    {"数据库连接池的上限由运维团队决定", "连接池上限是谁定的？"},
		"Japanese":   {"請求書の締め切りは毎月末日です", "請求書の締め切りはいつでしたか"},
		"Korean":     {"배포 서버는 부산 데이터센터에 있습니다", "배포 서버가 어느 데이터센터였지?"},
		"Russian":    {"резервная копия хранится в подвале", "Где хранятся резервные копии?"},
		"plurals":    {"each courier carries one battery", "What about the couriers and their batteries?"},
		"camel case": {"then it calls reconcileLedgerBalance again", "Where do we reconcile the ledger?"},
		"snake case": {"it honours quarantine_sweep_interval too", "How does the Quarantine Sweep work?"},
		"no query":   {"the turbine gasket comes from the north depot", "Order another turbine gasket."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := afterFolding(t, func(client *client) {
				client.outputs["A0"] = bury(c.line)
				client.turns("A", 2)
			})
			assertHides(t, client.last(), c.line)
			assertRecalls(t, client.say(c.prompt), c.line)
		})
	}
}

func TestARecallIsStableUntilTheNextCutRetiresIt(t *testing.T) {
	t.Parallel()
	c := knowing(t, lease)
	c.Prompt(aboutLease)
	first := c.accepted(c.Post(t.Context(), simulator.Messages, c.Body()))
	assertRecalls(t, first, lease)
	assert.Equal(t, string(first.Body), string(c.accepted(c.Post(t.Context(), simulator.Messages, c.Body())).Body), "a retry")
	c.w.restart()
	assert.Equal(t, string(first.Body), string(c.send().Body), "a retry after a restart")

	c.w.restart()
	later := c.say("Thanks.")
	assertSteady(t, later)
	assertSees(t, later, lease)

	c.fold(pleat.Latest)
	x := c.say("Thanks.")
	assertHides(t, x, lease, recallLabel)
	assertSees(t, x, aboutLease)
	assertRecalls(t, c.say(aboutLease), lease)
}

func TestRecallSkipsWhatIsInView(t *testing.T) {
	t.Parallel()
	for name, show := range map[string]func(*client){
		"recalled before": func(c *client) { c.say(aboutLease) },
		"printed again": func(c *client) {
			c.outputs["C0"] = lease
			c.turns("C", 1)
		},
		"pinned": func(c *client) {
			require.NoError(c.w.t, c.w.engine.Pin(c.w.t.Context(), c.ref(), 0))
			c.say("Thanks.")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := knowing(t, lease)
			show(c)
			assert.Equal(t, 1, strings.Count(c.say(aboutLease).Request.Text(), lease))
		})
	}
}

func TestAPromptThatNeedsNothingGetsNothing(t *testing.T) {
	t.Parallel()
	c := knowing(t, lease, "thanks to the cache we can go on, yes, and continue")
	for _, prompt := range []string{"thanks, go on", "Yes.", "OK, continue", "Compose a sonnet about glaciers."} {
		x := c.say(prompt)
		assert.Zero(t, x.note.Recalled, prompt)
		assertSteady(t, x)
	}
}

func TestEarlierPromptsDoNotStarveALaterOne(t *testing.T) {
	t.Parallel()
	topics := strings.Fields("walrus quartz bamboo violin meteor saffron harbour falcon tundra copper lantern orchid")
	subject := func(i int) string { return fmt.Sprintf("%s %d of %d", topics[i], 500+i, 700+i) }
	c := afterFolding(t, func(c *client) {
		for i := range topics {
			var report strings.Builder
			for line := range 120 {
				fmt.Fprintf(&report, "%s: entry %d was weighed and put away\n", subject(i), line)
			}
			c.outputs[fmt.Sprint("A", i)] = report.String()
		}
		c.outputs[fmt.Sprint("A", len(topics))] = bury(lease)
		c.turns("A", len(topics)+1)
	})
	// No cut of mode compact retires the earlier recalls.
	c.w.settings.Mode = pleat.ModeCompact
	for i := range topics {
		assertRecalls(t, c.say("Tell me about the "+subject(i)+"."), subject(i)+": entry")
	}
	x := c.say(aboutLease)
	assertRecalls(t, x, lease)
	assert.Equal(t, len(topics)+1, strings.Count(x.Request.Text(), recallLabel))
}

func TestRecallSkipsWhatAnUneditedThreadShows(t *testing.T) {
	t.Parallel()
	w := newWorld(t, inMode(pleat.ModeAuto), wide)
	c := w.client(agent.Config{Hints: true})
	c.Prompt("Delegate.")
	c.use("toolu_agent", "Agent", `{"prompt":"look"}`, agent.Result{Text: secretLine})
	sub := w.adopt(c.Subagent("one"))
	sub.Prompt("look")
	sub.send(simulator.Text(secretLine))
	c.send(simulator.Text("Done."))
	w.engine.Wait()
	assert.Equal(t, 1, strings.Count(c.say("Where does the walrus sleep?").Request.Text(), secretLine))
}
