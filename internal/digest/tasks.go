package digest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// IsTaskTool reports whether a tool keeps the agent's task list.
func IsTaskTool(name string) bool {
	return slices.ContainsFunc([]string{"taskcreate", "taskupdate", "updateplan", "todowrite", "writetodos", "updatetodolist"},
		func(tool string) bool { return sameKey(name, tool) })
}

// task holds the fields of a task under the names that agents use for them.
type task struct {
	ID          jsontext.Value `json:"taskId"` // a string or a number
	Subject     string         `json:"subject"`
	Content     string         `json:"content"`
	Title       string         `json:"title"`
	Step        string         `json:"step"`
	Description string         `json:"description"`
	Status      string         `json:"status"`
}

func (t *task) id() string { return strings.Trim(string(t.ID), `"#`) }

// Tasks follows an agent's task list through its calls. The zero value is an empty list.
type Tasks struct{ list []task }

var taskNumber = regexp.MustCompile(`#(\w+)`)

// Apply takes in one successful call of a task tool, given its JSON input and its output.
func (t *Tasks) Apply(name string, input []byte, output string) {
	var in struct {
		Task  task   `json:",embed"`
		Todos []task `json:"todos"`
		Plan  []task `json:"plan"`
	}
	if json.Unmarshal(input, &in, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		return
	}
	switch {
	case in.Todos != nil || in.Plan != nil:
		t.list = slices.Concat(in.Todos, in.Plan)
	case sameKey(name, "taskcreate"):
		if number := taskNumber.FindStringSubmatch(output); number != nil {
			in.Task.ID = jsontext.Value(number[1])
		}
		t.list = append(t.list, in.Task)
	case sameKey(name, "taskupdate"):
		for i, old := range slices.Backward(t.list) {
			if old.id() == in.Task.id() {
				t.list[i].Status, t.list[i].Subject = cmp.Or(in.Task.Status, old.Status), cmp.Or(in.Task.Subject, old.Subject)
				t.list[i].Description = cmp.Or(in.Task.Description, old.Description)
				break
			}
		}
	}
}

// Open lists the tasks that are not finished, one a line; empty if there are none.
func (t *Tasks) Open() string {
	var lines []string
	for _, item := range t.list {
		if slices.Contains([]string{"completed", "done", "deleted", "cancelled"}, strings.ToLower(item.Status)) {
			continue
		}
		line := "- "
		if item.id() != "" {
			line += "#" + item.id() + " "
		}
		line += "[" + cmp.Or(item.Status, "pending") + "] " + cmp.Or(item.Subject, item.Content, item.Title, item.Step)
		if item.Description != "" {
			line += ": " + item.Description
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
