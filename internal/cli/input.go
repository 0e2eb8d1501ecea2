package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pleat-gateway/pleat/internal/tenants"
)

var errSecretArgument = errors.New("looks like a key or a token, and was not sent; secrets are read from standard input or a file")

// looksSecret recognises Anthropic's keys and JWTs.
func looksSecret(text string) bool {
	return strings.HasPrefix(text, "sk-ant-") || strings.HasPrefix(text, "eyJ") && strings.Count(text, ".") == 2
}

// textOf decodes a file by its byte order mark. Windows PowerShell's > writes UTF-16.
func textOf(content []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // These decoders replace what they cannot read.
	return string(text)
}

// terminal returns the descriptor of a command's input, if that is a terminal.
func terminal(cmd *cobra.Command) (fd int, ok bool) {
	in, ok := cmd.InOrStdin().(*os.File)
	if !ok {
		return 0, false
	}
	return int(in.Fd()), term.IsTerminal(int(in.Fd()))
}

// Confirm asks a question on the terminal, and returns an error unless the answer is yes. Input
// from a pipe never counts as an answer. The command must have a flag --yes that skips the call.
func Confirm(cmd *cobra.Command, question string) error {
	if _, ok := terminal(cmd); !ok {
		return errors.New("there is no terminal to ask on; add --yes to agree")
	}
	fmt.Fprint(cmd.ErrOrStderr(), safe(question), " [y/N] ")
	if !agrees(cmd.Context(), cmd.InOrStdin()) {
		return errors.New("the answer was no")
	}
	return nil
}

// agrees reads one answer. An interrupt is a no.
func agrees(ctx context.Context, in io.Reader) bool {
	line, _ := await(ctx, func() (string, error) { return bufio.NewReader(in).ReadString('\n') }) // No answer is a no.
	line = tenants.Canonical(line)
	return line == "y" || line == "yes"
}

// await returns what read does, unless ctx ends first: an interrupt does not wait for a line to end.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// secret is secretOf for an API key.
func (c *call) secret(path string) string { return c.secretOf("API key", "--key-file", path) }

// secretOf reads the named secret from the file that a flag gives or, for "" and "-", from standard
// input, which a terminal does not echo.
func (c *call) secretOf(name, flag, path string) string {
	var key string
	var err error
	if path != "" && path != "-" {
		path, _ = c.env.ExpandHome(path)
		key, err = readToken(path)
	} else {
		key, err = readSecret(c.ctx, c.cmd, name)
	}
	if err != nil {
		c.fail(fmt.Errorf("read the %s from standard input or %s: %w", name, flag, err))
	}
	return key
}

// readSecret reads one word from standard input. A terminal is asked for it by name.
func readSecret(ctx context.Context, cmd *cobra.Command, name string) (string, error) {
	fd, typed := terminal(cmd)
	if !typed {
		return await(ctx, func() (string, error) { return tokenFrom(cmd.InOrStdin()) })
	}
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, state) //nolint:errcheck // Only an interrupt leaves the echo off, and nothing more can be done.
	fmt.Fprint(cmd.ErrOrStderr(), name, " (not shown): ")
	defer fmt.Fprintln(cmd.ErrOrStderr())
	return await(ctx, func() (string, error) {
		line, err := term.ReadPassword(fd)
		if err != nil {
			return "", err
		}
		return oneToken(string(line))
	})
}
