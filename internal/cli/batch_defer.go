package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/tools/packages"
)

// deferFlags gives a command the flags for work that can wait.
func deferFlags(cmd *cobra.Command) {
	cmd.Flags().Bool("defer", false, "pay half, and wait longer: use OpenAI's flex tier or Claude's message batches")
	cmd.Flags().Bool("no-wait", false, "with --defer, exit 8 once a wave is submitted, and collect it later")
}

// readDeferral reads those flags. They have no variable and no key in config.yaml, which would make bots and tests wait too.
func readDeferral(cmd *cobra.Command) (d llm.Deferral, err error) {
	flags := cmd.Flags()
	if flags.Lookup("defer") == nil {
		return d, nil
	}
	d.On, _ = flags.GetBool("defer")
	d.NoWait, _ = flags.GetBool("no-wait") // a worker lacks it
	d.FlexOnly = flags.Lookup("no-wait") == nil
	switch {
	case d.NoWait && !d.On:
		return d, fault.New(fault.Invalid, "--no-wait needs --defer")
	case d.On && flags.Changed("temporal") && !d.FlexOnly:
		return d, fault.New(fault.Invalid, "--defer cannot be used with --temporal").WithHint("rows run on the workers, so give it to praison worker")
	case d.On && flags.Changed("record"):
		return d, excludes(cmd, "defer", "record")
	}
	return d, nil
}

// sameCommand is the command that goes on with a batch: this one, without the flags that would start it anew or answer it again.
func sameCommand(cmd *cobra.Command) string {
	words := []string{cmd.Root().Name()}
	for i := 1; i < len(os.Args); i++ {
		switch name, _, joined := strings.Cut(os.Args[i], "="); {
		case name == "--answer" && !joined:
			i++
		case name != "--fresh" && name != "--answer":
			words = append(words, shellWord(packages.Shown(os.Args[i])))
		}
	}
	return strings.Join(words, " ")
}
