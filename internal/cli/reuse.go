package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"praison/internal/recipe"
)

// reuseFlags gives a command the flags of the reply cache.
func reuseFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("reuse", "", "answer repeated requests from the reply cache; --reuse=7d limits their `AGE`")
	flags.Lookup("reuse").NoOptDefVal = "true"
	flags.String("cache-dir", "", "keep the reply cache in `DIR` (default: your cache folder)")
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
