package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"praison/internal/fault"
	"praison/recipes"
)

// group returns a command that only holds others. A word that is none of them is a mistake, never a success.
func group(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Example: example, Args: cobra.ArbitraryArgs, RunE: helpFor}
	cmd.FParseErrWhitelist.UnknownFlags = true // so that the unknown command is reported, and not its flags
	cmd.AddCommand(commands...)
	return cmd
}

// helpFor shows a command's help, unless words are left over that name none of its commands.
func helpFor(cmd *cobra.Command, words []string) error {
	if len(words) == 0 || !cmd.HasSubCommands() {
		return cmd.Help()
	}
	var names, deeper []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
		if found, rest, err := sub.Find(words[:1]); err == nil && len(rest) == 0 {
			deeper = append(deeper, strconv.Quote(found.CommandPath()))
		}
	}
	err := fault.New(fault.Invalid, "%s has no command %q", cmd.CommandPath(), words[0])
	if meant := meantCommand(cmd, words); meant != "" {
		return err.WithHint("did you mean %q?", meant)
	}
	if deeper != nil {
		return err.WithHint("did you mean %s?", strings.Join(deeper, " or "))
	}
	return err.WithHint("it has: %s", strings.Join(names, ", ")).Suggest(words[0], names)
}

// meantCommand returns our form of a command line of PraisonAI's, or "".
func meantCommand(cmd *cobra.Command, words []string) string {
	words = append(strings.Fields(cmd.CommandPath()), words...)[1:]
	switch {
	case len(words) > 1 && words[0] == "tools" && words[1] == "resolve":
		words[1] = "info"
	case words[0] == "workflow" && slices.Contains([]string{"run", "validate", "list"}, optional(words, 1)):
		words[0] = "recipe"
	case words[0] == "workflow":
		words = []string{"recipe", "--help"}
	case !cmd.HasParent() && namesRecipe(words[0]):
		words = append([]string{"recipe", "run"}, words...)
	case words[0] == "recipe" && namesRecipe(words[1]):
		words = slices.Insert(words, 1, "run")
	default:
		return ""
	}
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return cmd.Root().Name() + " " + strings.Join(words, " ")
}

// namesRecipe reports whether a word is a path or a ready recipe, and so no misspelt command.
func namesRecipe(word string) bool {
	return strings.ContainsAny(word, "./") || slices.Contains(recipes.Names(), word)
}

// adoptCobraCommands makes help and completion, which cobra supplies, behave like the other commands.
func adoptCobraCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  praison help recipe run"
			cmd.Run, cmd.RunE = nil, func(_ *cobra.Command, words []string) error {
				topic, rest, err := root.Find(words)
				if err != nil {
					return err
				}
				topic.InitDefaultHelpFlag()
				return helpFor(topic, rest)
			}
		case "completion":
			cmd.Example = "  source <(praison completion bash)"
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = helpFor
			for _, shell := range cmd.Commands() {
				shell.Example = "  praison completion " + shell.Name() + " > praison." + strings.Replace(shell.Name(), "powershell", "ps1", 1)
			}
		}
	}
}

// between checks the number of a command's arguments. A most below zero is any number.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fault.New(fault.Invalid, "an argument is missing").WithHint("usage: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fault.New(fault.Invalid, "the argument %q is one too many", args[most]).
				WithHint("quote text that has spaces; usage: %s", cmd.UseLine())
		}
		return nil
	}
}

// optional returns the argument at i, or "".
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func flagError(cmd *cobra.Command, err error) error {
	e := fault.New(fault.Invalid, "%w", err).WithHint("see %s --help", cmd.CommandPath())
	typed, unknown := strings.CutPrefix(err.Error(), "unknown flag: ")
	if !unknown {
		return e
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return e.Suggest(typed, names)
}

// jsonFlag gives a command --json.
func (c *cli) jsonFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&c.json, "json", false, "report as JSON on stdout, on failure too")
	return cmd
}

// noiseFlags gives a command -q and -v.
func (c *cli) noiseFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.quiet, "quiet", "q", false, "only warnings and errors on stderr")
	cmd.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "also prompts, replies and tool results on stderr")
}

// excludes refuses a flag together with any of the others.
func excludes(cmd *cobra.Command, flag string, others ...string) error {
	for _, other := range others {
		if cmd.Flags().Changed(flag) && cmd.Flags().Changed(other) {
			return fault.New(fault.Invalid, "--%s cannot be used with --%s", flag, other)
		}
	}
	return nil
}
