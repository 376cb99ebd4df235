package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/viper"

	"praison/internal/app"
	"praison/internal/fault"
	"praison/internal/llm"
	"praison/internal/recipe"
	"praison/internal/toolbox"
	"praison/internal/yamldoc"
)

// settings are a command's choices: from its flags, else PRAISON_* in the environment,
// else in the recipe's .env, else config.yaml.
type settings struct {
	app.Settings
	nonInteractive bool
	jobs           int

	shown []shownSetting
}

// shownSetting is a setting as doctor reports it.
type shownSetting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Origin string `json:"origin"`
}

// setting is one row of the table. Its key in config.yaml is also its flag, with - for _, and its variable, after PRAISON_.
type setting struct {
	key, preset string
	meaning     string // for the manual
	parse       func(text string) error
}

func (s *settings) table() []setting {
	return []setting{
		{"workspace", "", "the folder that tools work in; by default the current one",
			func(text string) error { s.Workspace = text; return nil }},
		{"allow_host", "", "the hosts that tools may fetch from, even private ones: a list, or in the variable with commas", func(text string) error {
			s.Hosts = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
			return nil
		}},
		{"allow_network", "false", "whether commands may use the network", parseBool(&s.Network)},
		{"no_sandbox", "false", "whether commands run unconfined", parseBool(&s.NoSandbox)},
		{"non_interactive", "false", "whether never to prompt, even at a terminal", parseBool(&s.nonInteractive)},
		{"timeout", "", "the longest that a run may take, such as 90s or 5m", parseDuration(&s.Timeout)},
		{"max_total_tokens", "", "the most tokens that a run may use",
			parseCount(func(n int) { s.Limits.MaxTokens = n })},
		{"max_cost", "", "the most dollars that a run may cost", parseDollars(&s.Limits.MaxCost)},
		{"rpm", "", "the most model requests in a minute", parseCount(func(n int) { s.Limits.RPM = n })},
		{"jobs", "8", "how many rows, or served calls, run at once", parseCount(func(n int) { s.jobs = n })},
		{"reuse", "", "whether repeated requests are answered from the reply cache, or up to what age, such as 7d",
			parseReuse(&s.Reuse.Default)},
		{"cache_dir", "", "the folder that holds the reply cache; by default your cache folder",
			func(text string) error { s.CacheDir = text; return nil }},
		{"cache_mb", strconv.Itoa(app.DefaultCacheMB), "the size of the reply cache",
			parseCount(func(n int) { s.CacheBytes = int64(min(n, math.MaxInt32)) << 20 })},
		{"keep_days", "30", "how long a finished run is kept",
			parseCount(func(n int) { s.Keep.Age = time.Duration(min(n, 36500)) * 24 * time.Hour })},
		{"undo_mb", "1000", "the size of the originals that a run keeps for an undo; 0 keeps none", func(text string) error {
			n, err := strconv.ParseUint(text, 10, 32)
			s.UndoBytes = int64(n) * 1e6
			if err != nil {
				return errors.New("a whole number, or 0 to keep no originals")
			}
			return nil
		}},
		{"keep_mb", "1000", "the size of all the finished runs that are kept",
			parseCount(func(n int) { s.Keep.Bytes = int64(min(n, math.MaxInt32)) << 20 })},
	}
}

// guardFlags gives a command the flags that widen the guard.
func guardFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("workspace", "", "the `DIR` that tools work in (default: the current folder)")
	flags.StringSlice("allow-host", nil, "let tools fetch from `HOST`, even a private one")
	flags.Bool("allow-network", false, "let commands use the network")
	flags.Bool("no-sandbox", false, "run commands unconfined")
	flags.Bool("non-interactive", false, "never prompt (the default without a terminal)")
}

// modelFlags gives a command the choice of a model and the budgets.
func modelFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("model", "", "the `MODEL` for every agent, as provider/name")
	flags.String("timeout", "", "stop after `T`, such as 90s or 5m; a bare number is seconds")
	flags.String("max-total-tokens", "", "stop after `N` tokens")
	flags.String("max-cost", "", "stop after `USD` dollars")
	flags.String("rpm", "", "make at most `N` model requests a minute")
}

func (c *cli) readSettings(cmd *cobra.Command, folder recipe.Folder) (*settings, error) {
	s := &settings{}
	if flag := cmd.Flags().Lookup("model"); flag != nil {
		s.Model = flag.Value.String()
	}
	var deferErr error
	s.Defer, deferErr = readDeferral(cmd)
	table := s.table()
	config, configErr := c.readConfig(s, table)
	c.dotEnvDirs = append(c.dotEnvDirs, folder.Dir)
	dotenv, err := toolbox.DotEnv(folder)
	if err := errors.Join(deferErr, configErr, err); err != nil {
		return nil, fault.WithoutSnippets(err)
	}
	v, filed := viper.New(), map[string]any{}
	origins, positions := map[string]string{}, map[string]fault.Pos{}
	var errs []error
	for _, row := range table {
		variable, flag := "PRAISON_"+strings.ToUpper(row.key), cmd.Flags().Lookup(strings.ReplaceAll(row.key, "_", "-"))
		v.SetDefault(row.key, row.preset)
		switch node := config[row.key]; {
		case flag != nil && flag.Changed:
			errs, origins[row.key] = append(errs, v.BindPFlag(row.key, flag)), "--"+flag.Name
		case c.home.Environ[variable] != "":
			errs, origins[row.key] = append(errs, v.BindEnv(row.key, variable)), variable
		case dotenv[variable] != "":
			filed[row.key], origins[row.key] = dotenv[variable], variable+" in "+path.Join(folder.Label, ".env")
		case node.Exists():
			filed[row.key], origins[row.key], positions[row.key] = strings.Join(node.Texts(), ","), row.key+" in config.yaml", node.Pos()
		default:
			origins[row.key] = "default"
		}
	}
	errs = append(errs, v.MergeConfigMap(filed))
	for _, row := range table {
		text := v.GetString(row.key)
		if list, ok := v.Get(row.key).([]string); ok {
			text = strings.Join(list, ",")
		}
		s.shown = append(s.shown, shownSetting{row.key, text, origins[row.key]})
		if text == "" && origins[row.key] == "default" {
			continue
		}
		if err := row.parse(strings.TrimSpace(text)); err != nil {
			errs = append(errs, fault.New(fault.Invalid, "%s is %q, but must be %w", origins[row.key], text, err).At(positions[row.key]))
		}
	}
	return s, fault.WithoutSnippets(errors.Join(errs...))
}

// readConfig reads what config.yaml says of models into s, and returns its values for the rows of the table.
func (c *cli) readConfig(s *settings, table []setting) (map[string]yamldoc.Node, error) {
	file := c.home.ConfigFile()
	if _, err := os.Stat(file); err != nil && !errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	doc, err := yamldoc.Read(os.DirFS(filepath.Dir(file)), filepath.Base(file), file)
	if err != nil {
		return nil, err
	}
	fields, nodes := doc.Root().Fields(), map[string]yamldoc.Node{}
	for _, row := range table {
		nodes[row.key] = fields.Get(row.key)
	}
	for _, key := range []string{"model", "providers", "prices"} {
		if node := fields.Get(key); node.Exists() {
			if err := cmp.Or(decodeExact(key, node.JSON(), &s.LLM), s.LLM.Validate()); err != nil {
				_ = node.Errorf("%s", oneLine(err.Error(), 400))
				s.LLM = llm.Config{} // so that the next key is not blamed for this one
			}
		}
	}
	fields.Done("config.yaml")
	return nodes, doc.Err()
}

// decodeExact sets one field of a struct, and refuses keys that it lacks. Unlike viper, it keeps the case of names.
func decodeExact(key string, value json.RawMessage, into any) error {
	var decoded any
	if err := json.Unmarshal(value, &decoded); err != nil {
		return err
	}
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{Result: into, ErrorUnused: true, WeaklyTypedInput: true})
	if err != nil {
		return err
	}
	err = decoder.Decode(map[string]any{key: decoded})
	return cmp.Or(errors.Unwrap(err), err) // without the library's preamble
}

func parseBool(into *bool) func(string) error {
	return func(text string) error {
		var ok bool
		if *into, ok = yamldoc.ParseBool(text); !ok {
			return errors.New("true or false")
		}
		return nil
	}
}

func parseCount(set func(int)) func(string) error {
	return func(text string) error {
		n, err := strconv.Atoi(text)
		set(n)
		if err != nil || n < 1 {
			return errors.New("a whole number above 0")
		}
		return nil
	}
}

func parseDollars(into *float64) func(string) error {
	return func(text string) (err error) {
		if *into, err = strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64); err != nil || !(*into > 0) {
			return errors.New("an amount above 0, such as 0.50")
		}
		return nil
	}
}

func parseDuration(into *time.Duration) func(string) error {
	return func(text string) error {
		var ok bool
		if *into, ok = yamldoc.ParseDuration(text); !ok {
			return errors.New("a time above 0, such as 90s or 5m")
		}
		return nil
	}
}
