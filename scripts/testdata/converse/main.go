// Command converse has a gateway binary serve in front of the simulator, with its data in the
// current folder, and fails unless it folds a long conversation.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pleat-gateway/pleat"
	"github.com/pleat-gateway/pleat/internal/simulator"
	"github.com/pleat-gateway/pleat/internal/simulator/agent"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: converse BINARY")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(binary string) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	work := agent.Work{ResultBytes: 8000}
	sim := simulator.New(simulator.Config{Script: work.Script})
	upstream := httptest.NewServer(sim)
	defer upstream.Close()

	serve := exec.CommandContext(ctx, binary, "serve", "--listen", "0", "--data-dir", "data", "--upstream", upstream.URL, "--log-level", "warn")
	serve.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "GATEWAY_UPSTREAM_KEY=sk-test-key"}
	serve.Stderr = os.Stderr
	stdout, err := serve.StdoutPipe()
	if err != nil {
		return err
	}
	if err := serve.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, serve.Process.Signal(os.Interrupt), serve.Wait()) }()
	welcome, _ := bufio.NewReader(stdout).ReadString('\n')
	url, ok := strings.CutPrefix(strings.TrimSpace(welcome), "Pleat is listening on ")
	if !ok {
		return fmt.Errorf("the gateway did not start: %q", welcome)
	}
	token, err := os.ReadFile("data/admin.token")
	if err != nil {
		return err
	}

	client := agent.New(agent.Config{BaseURL: url, Token: strings.TrimSpace(string(token))})
	var last *agent.Response
	for turn := range 4 {
		responses, err := client.Turn(ctx, work.Prompt(turn, 15), work.Run)
		if err != nil {
			return err
		}
		last = responses[len(responses)-1]
	}
	var note pleat.Note
	if err := json.Unmarshal([]byte(last.Header.Get(pleat.NoteHeader)), &note); err != nil {
		return fmt.Errorf("read the note: %w", err)
	}
	sent, arrived := len(last.Sent), len(sim.Last().Body)
	switch {
	case len(sim.Rejections()) > 0:
		return fmt.Errorf("the simulator refused requests: %q", sim.Rejections())
	case note.Folded == 0 || arrived >= sent:
		return fmt.Errorf("nothing was folded: %+v", note)
	case !sim.Last().Sees(work.Prompt(0, 15)):
		return errors.New("the first prompt was lost")
	}
	fmt.Printf("folded %d turns: the last request had %d bytes, and %d went upstream\n", note.Folded, sent, arrived)
	return nil
}
