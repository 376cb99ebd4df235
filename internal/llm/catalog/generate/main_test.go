package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRenew(t *testing.T) {
	const big = `{"litellm_provider": "openai", "mode": "chat", "max_input_tokens": 9000, "max_output_tokens": 100, "deprecation_date": "2030-01-02",
		"input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5, "cache_read_input_token_cost": 2e-7, "cache_creation_input_token_cost": 2.5e-6,
		"input_cost_per_token_above_8k_tokens": 4e-6, "output_cost_per_token_above_8k_tokens": 1.5e-5, "input_cost_per_token_flex": 1e-6}`
	from, to := filepath.Join(t.TempDir(), "litellm.json"), filepath.Join(t.TempDir(), "models.txt")
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(from, `{"big": `+big+`, "big-2029-01-01": `+big+`, "draw": {"litellm_provider": "openai", "mode": "image_generation"}, "other": {"litellm_provider": "other", "mode": "chat"}}`)
	write(to, "# old header\nopenai/big stale\nxai/dropped kept\n")
	if err := renew(from, to); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(to)
	if want := " retires\nopenai/big 9000 100 2 0.2 2.5 0 10 8000 2 1.5 0.5 0 0 0 false 2030-01-02\nxai/dropped kept\n"; !strings.HasSuffix(string(got), want) {
		t.Errorf("got\n%s", got)
	}
	write(from, `{"name": "another file"}`)
	if renew(from, to) == nil {
		t.Error("a file without models was taken")
	}
}
