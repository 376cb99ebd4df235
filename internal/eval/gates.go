package eval

import (
	"errors"
	"fmt"

	"praison/internal/fault"
)

// Gate is one limit, held against one variant.
type Gate struct {
	Gate    string `json:"gate"` // min_score, max_cost_per_row or baseline
	Variant string `json:"variant"`
	Passed  bool   `json:"passed"`
	Text    string `json:"text"`
}

// gate holds the variants to the settings' limits. Its error is fault.Rejected if one is broken, unless another cannot be checked.
func (r *Report) gate(s *Settings, earlier *baseline) error {
	var broken, unchecked []error
	for _, v := range r.Variants {
		hold := func(gate string, passed bool, format string, args ...any) {
			g := Gate{gate, v.Name, passed, fmt.Sprintf(format, args...)}
			r.Gates = append(r.Gates, g)
			if !passed {
				broken = append(broken, fault.New(fault.Rejected, "%s: %s", v.Name, g.Text))
			}
		}
		if least := s.MinScore; least != nil {
			hold("min_score", v.Score >= *least-tiny, "the score is %.4g, and --min-score is %g", v.Score, *least)
		}
		if most := s.MaxCostPerRow; most != nil && v.CostPerRow == nil {
			unchecked = append(unchecked, fault.New(fault.Invalid, "--max-cost-per-row cannot be checked, because %s has no known price", v.Model).
				WithHint("add it to prices in config.yaml"))
		} else if most != nil {
			hold("max_cost_per_row", *v.CostPerRow <= *most*(1+tiny), "a row costs %s, and --max-cost-per-row is %s", dollars(v.CostPerRow), dollars(most))
		}
		if earlier == nil {
			continue
		}
		var err error
		if v.Baseline, err = earlier.compare(r, v); err != nil {
			unchecked = append(unchecked, err)
		} else {
			hold("baseline", !v.Baseline.Dropped, "%s", v.Baseline)
		}
	}
	if unchecked != nil {
		return errors.Join(unchecked...)
	}
	return errors.Join(broken...)
}
