package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"praison/internal/fault"
	"praison/internal/recipe"
)

// reuseFlags gives a command the flags of the reply cache.
func reuseFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("reuse", "", "answer repeated requests from the reply cache; --reuse=7d limits their `AGE`")
	flags.Lookup("reuse").NoOptDefVal = "true"
	flags.String("cache-dir", "", "keep the reply cache in `DIR` (default: your cache folder)")
}

// checkReuse refuses --reuse 7d, whose age would become the recipe's input.
func checkReuse(cmd *cobra.Command) error {
	flag, input := cmd.Flags().Lookup("reuse"), cmd.Flags().Arg(1)
	if _, isAge := recipe.ParseReuse(input); isAge && flag.Value.String() == flag.NoOptDefVal {
		return fault.New(fault.Invalid, "%s could be the value of --reuse, or the recipe's input", input).
			WithHint("write --reuse=%s, or --var input=%[1]s", input)
	}
	return nil
}

func parseReuse(into *recipe.Reuse) func(string) error {
	return func(text string) error {
		var ok bool
		if *into, ok = recipe.ParseReuse(text); !ok {
			return errors.New(recipe.ReuseForms)
		}
		return nil
	}
}
