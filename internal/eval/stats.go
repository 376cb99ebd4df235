package eval

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	alpha = 0.05              // the chance of a false alarm, and of an interval that misses
	z     = 1.959963984540054 // the normal quantile of 1 - alpha/2
	flips = 20000             // samples of a permutation test
	tiny  = 1e-9              // a difference that is only rounding
)

func mean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// percentile interpolates between the two nearest of some sorted values.
func percentile(sorted []float64, share float64) float64 {
	whole, part := math.Modf(share * float64(len(sorted)-1))
	low, high := sorted[int(whole)], sorted[min(int(whole)+1, len(sorted)-1)]
	return low + part*(high-low)
}

// interval is Wilson's, for the mean of scores from 0 to 1. Scores in between vary less than right and wrong do,
// so for them it errs on the wide side.
func interval(scores []float64) [2]float64 {
	p, n := mean(scores), float64(len(scores))
	centre, half := p+z*z/(2*n), z*math.Sqrt(max(0, p*(1-p))/n+z*z/(4*n*n))
	return [2]float64{max(0, (centre-half)/(1+z*z/n)), min(1, (centre+half)/(1+z*z/n))}
}

// differenceInterval is Bonett and Price's, for the mean of paired differences from -1 to 1. It adds a row that each
// side wins, so that a few rows without a difference do not prove that there is none.
func differenceInterval(differences []float64) [2]float64 {
	sum, squares, n := 0.0, 2.0, float64(len(differences)+2)
	for _, d := range differences {
		sum, squares = sum+d, squares+d*d
	}
	centre := sum / n
	half := z * math.Sqrt((squares/n-centre*centre)/n)
	return [2]float64{max(-1, centre-half), min(1, centre+half)}
}

// dropChance returns how often paired differences would add up to so little if each were as likely to have the other sign.
// Where all are of one size, as with right and wrong, that is McNemar's exact test, one-sided. Otherwise signs are sampled.
func dropChance(differences []float64) float64 {
	var sizes []float64
	sum, gains := 0.0, 0
	for _, d := range differences {
		if math.Abs(d) > tiny {
			sizes, sum = append(sizes, math.Abs(d)), sum+d
		}
		if d > tiny {
			gains++
		}
	}
	if len(sizes) == 0 || slices.Max(sizes)-slices.Min(sizes) < tiny {
		return headsAtMost(gains, len(sizes))
	}
	slices.Sort(sizes) // with the fixed seed, the same scores in any order give the same verdict
	random, asLow := rand.NewPCG(1, 2), 0
	for range flips {
		var bits uint64
		flipped := 0.0
		for i, size := range sizes {
			bits >>= 1
			if i%64 == 0 {
				bits = random.Uint64()
			}
			flipped += math.Float64frombits(math.Float64bits(size) | bits<<63)
		}
		if flipped <= sum+tiny {
			asLow++
		}
	}
	return float64(asLow+1) / (flips + 1)
}

// headsAtMost is the chance of k heads or fewer in n tosses of a fair coin.
func headsAtMost(k, n int) float64 {
	logChance, sum := -float64(n)*math.Ln2, 0.0
	for heads := range k + 1 {
		sum += math.Exp(logChance)
		logChance += math.Log(float64(n-heads) / float64(heads+1))
	}
	return min(1, sum)
}
