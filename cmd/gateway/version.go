package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release; see scripts/release.
var version string

// addVersion gives root a version command and a --version flag, which print the same line.
func addVersion(root *cobra.Command) {
	build, _ := debug.ReadBuildInfo()
	root.Version = fmt.Sprintf("%s (%s, %s/%s)", releaseOf(version, build), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.SetVersionTemplate("gateway {{.Version}}\n")
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "gateway", root.Version)
			return err
		},
	})
}

// releaseOf prefers the linked version to the module's, which `go run` does not record. build may be nil.
func releaseOf(linked string, build *debug.BuildInfo) string {
	switch {
	case linked != "":
		return linked
	case build != nil && build.Main.Version != "" && build.Main.Version != "(devel)":
		return build.Main.Version
	}
	return "devel"
}
