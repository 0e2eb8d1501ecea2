package recall

import "strings"

// People ask in their own words, and tools answer in theirs. Each line lists English words that
// a prompt may use and, after the colon, the words that tool output has for the same thing.
const paraphrases = `
revision changeset commit sha: commit git log
push: push origin
branch trunk: branch main
merge: merge
conflict clash: conflict
diffstat diff: insertions deletions changed
pr: pr pull
ticket tracker issue: issue
ci pipeline workflow: ci run workflow
test check case suite spec: test pass
assertion assert verify: assert expect
green succeed: pass ok success
red broke broken breakage crash: fail error
complain complaint problem wrong: error
exception: exception error
warning: warn
lint linter style tidy formatting: lint fmt format
build compile bundle: build compile
install: install
dependency library package: package module
deploy ship publish release: deploy publish release
version: version
folder directory: dir directory
file source: file
setting preference option configuration: config settings
default: default
function method routine: func def function
delete remove drop: delete remove
create introduce: add create
rename relocate move: rename move
fix repair: fix
duration long slow elapsed: time ms took timeout
timeout hang: timeout
big large size huge: size large bytes
limit cap maximum: max limit
memory ram: memory
port: port
address link url: url http
server: server
database: db database sql
request: request
response: response
login credential password: auth token
permission: permission denied
user: user
log: log
process: pid process
status state: status
documentation manual: docs readme
search lookup: search grep find
image picture: image
colour color: color
`

// related maps a prompt's term to the terms that may stand for it.
var related = func() map[term][]term {
	table := map[term][]term{}
	for line := range strings.Lines(paraphrases) {
		asked, answered, _ := strings.Cut(line, ":")
		for _, t := range appendTerms(nil, asked) {
			table[t] = append(table[t], appendTerms(nil, answered)...)
		}
	}
	return table
}()
