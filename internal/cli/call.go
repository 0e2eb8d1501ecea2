package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"reflect"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleat-gateway/pleat/api"
	"github.com/pleat-gateway/pleat/internal/tenants"
)

const (
	// maxPage is the contract's largest page.
	maxPage = 1000
	// defaultRows is where a table or JSON ends unless a flag says otherwise.
	defaultRows = 100
)

// call is one run of a command.
type call struct {
	command
	env            Environment
	remote         RemoteOptions
	json, csv, yes bool
	// limit is where a list ends, or 0 for nowhere. It follows from --limit (asked) and --all.
	limit uint
	asked *uint
	all   bool

	cmd  *cobra.Command
	args []string
	api  api.ClientInterface
	// out keeps its first error for the final flush.
	out *bufio.Writer
	ctx context.Context
	// fail cancels ctx, so that no request leaves, and makes its error the command's. That lets
	// helpers such as user and secret stand in a call's arguments.
	fail context.CancelCauseFunc

	// cursor and rows say how far paging has come.
	cursor string
	rows   uint
}

func (c *call) connect(ctx context.Context, cmd *cobra.Command, args []string) error {
	r, err := c.remote.Connect(c.env)
	if err != nil {
		return err
	}
	c.cmd, c.args, c.api, c.out = cmd, args, r.Admin.ClientInterface, bufio.NewWriter(cmd.OutOrStdout())
	c.ctx, c.fail = context.WithCancelCause(ctx)
	return r.NoToken
}

func (c *call) execute(cmd *cobra.Command, args []string) error {
	if err := c.connect(cmd.Context(), cmd, args); err != nil {
		return err
	}
	defer c.fail(nil)
	switch {
	case c.all:
	case c.asked != nil:
		c.limit = *c.asked
	case c.paged && !c.csv:
		c.limit = defaultRows
	}
	if c.confirm != "" && !c.yes {
		if err := Confirm(cmd, c.expand(c.confirm)); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	run := c.run
	if run == nil {
		run = (*call).fetchAndPrint
	}
	err := run(c)
	if cause := context.Cause(c.ctx); cause != nil {
		err = cause
	}
	if refusal, ok := errors.AsType[*remoteError](err); ok {
		err = errors.New(safe(refusal.message))
		if unauthorized(refusal) && !strings.Contains(refusal.message, "gateway login") {
			err = fmt.Errorf("%w To sign in anew, run `gateway login`", err)
		}
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		err = fmt.Errorf("no gateway answers (%w); start one with `gateway serve`, or name one with --url", dial)
	}
	if err = errors.Join(err, c.out.Flush()); err == nil && c.done != "" {
		c.say(c.expand(c.done))
	}
	return err
}

func (c *call) fetchAndPrint() error {
	reply, err := c.fetch(c.call)
	if err != nil || reply == nil {
		return err
	}
	return c.print(reply)
}

// failUnlessOK returns the run of a command that tests something. It prints the reply, and fails
// with message unless that says ok.
func failUnlessOK(message string) func(*call) error {
	return func(c *call) error {
		result, err := read(c.call(c)) //nolint:bodyclose // read closes it.
		if err != nil {
			return err
		}
		if result.get("ok").String() != "true" {
			err = errors.New(message)
		}
		return errors.Join(c.print(result), err)
	}
}

// fetch returns the first page with the rows of all later ones, or nil for a reply with no body.
// A next_cursor is left only if the limit ended the list early.
func (c *call) fetch(send func(*call) (*http.Response, error)) (*value, error) {
	c.cursor, c.rows = "", 0
	all, err := read(send(c)) //nolint:bodyclose // read closes it.
	if err != nil || all == nil {
		return nil, err
	}
	seen := map[string]bool{}
	for rows := all.list(); rows != nil; {
		c.cursor, c.rows = all.get("next_cursor").String(), uint(len(rows.items))
		if c.cursor == "" || c.limit > 0 && c.rows >= c.limit {
			break
		}
		if seen[c.cursor] {
			return nil, errors.New("the gateway sent the same page twice")
		}
		seen[c.cursor] = true
		page, err := read(send(c)) //nolint:bodyclose // read closes it.
		if err != nil {
			return nil, err
		}
		rows.items = append(rows.items, page.list().elements()...)
		all.set("next_cursor", page.get("next_cursor"))
	}
	return all, nil
}

// page is the request editor that asks for the next page.
func (c *call) page(_ context.Context, request *http.Request) error {
	query, size := request.URL.Query(), uint(maxPage)
	if c.limit > 0 {
		size = min(size, c.limit-c.rows)
	}
	query.Set("limit", strconv.FormatUint(uint64(size), 10))
	if c.cursor != "" {
		query.Set("cursor", c.cursor)
	}
	request.URL.RawQuery = query.Encode()
	return nil
}

// arg returns an argument, or "" for an optional one that was left out.
func (c *call) arg(i int) string {
	if i >= len(c.args) {
		return ""
	}
	return tenants.Trim(c.args[i])
}

// user returns the user whom an optional argument names, or else the caller.
func (c *call) user(i int) string {
	if name := c.arg(i); name != "" {
		return name
	}
	me, err := read(c.api.GetMe(c.ctx)) //nolint:bodyclose // read closes it.
	if err != nil {
		c.fail(err)
	}
	return me.get("name").String()
}

// argument reads an argument as any type that parse does.
func argument[T any](c *call, i int) (parsed T) {
	if err := parse(reflect.ValueOf(&parsed).Elem(), c.arg(i)); err != nil {
		c.fail(fmt.Errorf("argument %d %w", i+1, err))
	}
	return parsed
}

// expand puts arguments in the place of $1, $2 and so on.
func (c *call) expand(text string) string {
	return os.Expand(text, func(name string) string {
		n, _ := strconv.Atoi(name) // The texts are this package's own.
		return c.arg(max(n-1, 0))
	})
}

// say writes a remark for people where it cannot get into a script's data.
func (c *call) say(text string) {
	_ = c.out.Flush() // Keeps both streams in order; c.out keeps the error.
	fmt.Fprintln(c.cmd.ErrOrStderr(), safe(text))
}
