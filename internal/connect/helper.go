package connect

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pleat-gateway/pleat/internal/userfile"
)

// builtByGoRun matches a program in the go command's work folder or in its cache.
var builtByGoRun = regexp.MustCompile(`/go-build\d+/|/[0-9a-f]{64}-d/`)

// Program returns a lasting absolute path of the running program, whose own path is executable.
// It prefers the name on PATH, which a package manager keeps across upgrades. A program that
// `go run` built is about to vanish, so it is copied into dir.
func Program(executable, dir string) (string, error) {
	if builtByGoRun.MatchString(filepath.ToSlash(executable)) {
		content, err := os.ReadFile(executable)
		if err == nil {
			err = userfile.Write(copyPath(dir), content)
		}
		if err != nil {
			return "", err
		}
		return copyPath(dir), os.Chmod(copyPath(dir), 0o700)
	}
	if onPath, err := exec.LookPath(filepath.Base(executable)); err == nil && filepath.IsAbs(onPath) && target(onPath) == target(executable) {
		return onPath, nil
	}
	return executable, nil
}

func copyPath(dir string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(dir, "gateway.exe")
	}
	return filepath.Join(dir, "gateway")
}

// Command joins words into a line for the shell of an operating system, named as in GOOS.
func Command(system string, words ...string) (string, error) {
	line := make([]string, len(words))
	for i, word := range words {
		// cmd.exe and Git Bash both take double quotes, but share no way to escape these inside them.
		if !utf8.ValidString(word) || strings.ContainsFunc(word, unicode.IsControl) || system == "windows" && strings.ContainsAny(word, "\"%$`!") {
			return "", fmt.Errorf("%q has a character that cannot be quoted for the shell", word)
		}
		if system != "windows" {
			line[i] = ShellQuote(word)
		} else if line[i] = strings.ReplaceAll(word, `\`, "/"); ShellQuote(line[i]) != line[i] {
			line[i] = `"` + line[i] + `"`
		}
	}
	return strings.Join(line, " "), nil
}

// ShellQuote returns s as one word of a POSIX shell.
func ShellQuote(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
