package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pleat-gateway/pleat/api"
)

func transcript() command {
	var params api.GetTranscriptParams
	var folder string
	var force bool
	return command{
		use: "transcript THREAD", short: "Write a thread into a folder: an index, and a file for each turn and subagent",
		flags: []option{
			flag(&params.Format, "format", "write `markdown|xml|jsonl` (default markdown)"),
			flag(&folder, "out", "the folder, as a `FILE` path (default transcript-ID)"),
			flag(&force, "force", "replace files that exist"),
		},
		call: func(c *call) (*http.Response, error) { return c.api.GetTranscript(c.ctx, c.arg(0), &params) },
		text: func(c *call, reply *value) {
			files := reply.get("files").elements()
			if len(files) == 0 {
				c.say("None.")
				return
			}
			folder = cmp.Or(folder, "transcript-"+url.QueryEscape(reply.get("thread").String()))
			if err := writeFiles(folder, files, force); err != nil {
				c.fail(err)
				return
			}
			fmt.Fprintln(c.out, safe(filepath.Join(folder, files[0].get("name").String())))
			c.say(fmt.Sprintf("Files written: %d.", len(files)))
		},
	}
}

// writeFiles writes into folder alone, whatever the names and whatever links it holds. It checks
// every name before it writes any. The files hold conversation, so only their owner may read them.
func writeFiles(folder string, files []*value, force bool) error {
	for _, file := range files {
		name := file.get("name").String()
		if !filepath.IsLocal(name) || name != filepath.Base(name) || name == "." || name != safe(name) {
			return fmt.Errorf("nothing was written: the gateway sent %q, which is not a plain file name", name)
		}
		path := filepath.Join(folder, name)
		if _, err := os.Lstat(path); err == nil && !force {
			return fmt.Errorf("nothing was written: %s exists; name another folder with --out, or add --force", safe(path))
		}
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		name := file.get("name").String()
		if force {
			// Removed rather than truncated, so that a link is replaced and not followed.
			if err := root.Remove(name); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
		out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = out.WriteString(file.get("text").String())
		if err = errors.Join(err, out.Close()); err != nil {
			return err
		}
	}
	return nil
}
