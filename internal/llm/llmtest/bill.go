package llmtest

import (
	"cmp"
	"crypto/sha256"
	"hash/fnv"
	"slices"
	"strings"
	"sync"
	"time"
)

// The list prices of both claude-sonnet-5 and gpt-6-sol, in dollars for a token, and the rules that both makers publish.
const (
	inputPrice  = 2.0 / 1e6
	writePrice  = 2.5 / 1e6
	readPrice   = 0.2 / 1e6
	outputPrice = 10.0 / 1e6

	bytesPerToken = 4
	leastCached   = 1024 // tokens
	lookBack      = 20   // Claude's blocks, or OpenAI's turns
)

// Bill is what a server has charged.
type Bill struct {
	Usage
	Dollars float64
	// Least is the same requests' cost on the standard tier with a perfect cache: one that knows what will be sent again,
	// and has no minimum size.
	Least float64
}

// Standard is what the same tokens cost on the standard tier, with no cache.
func (b Bill) Standard() float64 { return float64(b.Input)*inputPrice + float64(b.Output)*outputPrice }

// StartBilling has the server charge for each reply from now on, and report that usage. A model with "claude" in its name
// is billed by Anthropic's rules for claude-sonnet-5, and any other by OpenAI's for gpt-6-sol. A token is four bytes of text.
func (s *Server) StartBilling() {
	s.ledger.Store(&ledger{entries: map[digest]time.Time{}, sent: map[uint64]int{}})
}

// Bill returns the charges since StartBilling.
func (s *Server) Bill() Bill {
	l := s.ledger.Load()
	l.mu.Lock()
	defer l.mu.Unlock()
	bill := l.bill
	bill.Least = float64(bill.Output) * outputPrice
	for _, times := range l.sent {
		bill.Least += min(float64(times)*inputPrice, writePrice+float64(times-1)*readPrice)
	}
	return bill
}

type digest [sha256.Size]byte

func (d digest) then(texts ...string) digest {
	return sha256.Sum256(append(d[:], strings.Join(texts, "\x00")...))
}

// ledger is a prompt cache and a bill.
type ledger struct {
	mu      sync.Mutex
	entries map[digest]time.Time // cached prefixes, and when each expires
	sent    map[uint64]int       // how often each token came, known by all that is before it
	bill    Bill
}

// charge bills a request as it arrives. What it writes to the cache exists only once begin is called, as the reply begins.
func (l *ledger) charge(request *Request, reply Reply, tier string) (usage *Usage, begin func()) {
	blocks := request.blocks()
	prefixes, tokens := make([]digest, len(blocks)), make([]int, len(blocks))
	prefix, bytes := digest{}.then(request.Model, request.Get("[output_config,thinking,reasoning,reasoning_effort,text,response_format]").Raw), 0
	choice := request.Get("tool_choice").Raw
	for i, b := range blocks {
		if request.isClaude() && b.role != "tools" && b.role != "system" { // another choice voids the messages' entries
			prefix = prefix.then(choice)
		}
		prefix, bytes = prefix.then(b.role, b.text, b.identity), bytes+len(b.text)
		prefixes[i], tokens[i] = prefix, bytes/bytesPerToken
	}
	reads, writes, life := claudeRules(blocks)
	if !request.isClaude() {
		reads, writes, life = openAIRules(blocks, request.Get("prompt_cache_options.mode").Str != "explicit")
	}
	writes = slices.DeleteFunc(writes, func(i int) bool { return tokens[i] < leastCached })
	said := len(reply.Text) + len(reply.Reasoning)
	for _, call := range reply.Calls {
		said += len(call.Name) + len(call.Args)
	}
	usage = &Usage{Input: bytes / bytesPerToken, Output: said/bytesPerToken + 1, Tier: tier}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, i := range reads {
		if time.Now().Before(l.entries[prefixes[i]]) {
			usage.Cached, l.entries[prefixes[i]] = max(usage.Cached, tokens[i]), time.Now().Add(life)
		}
	}
	for _, i := range writes {
		usage.Written = max(usage.Written, tokens[i]-usage.Cached)
	}
	l.add(*usage)
	l.count(blocks)
	return usage, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, i := range writes {
			l.entries[prefixes[i]] = time.Now().Add(life)
		}
	}
}

// claudeRules returns the blocks at whose ends a request looks for an entry, those at which it writes one, and how long that lasts.
func claudeRules(blocks []block) (reads, writes []int, life time.Duration) {
	for i, b := range blocks {
		if b.breakpoint {
			writes = append(writes, i)
			for back := range min(lookBack, i+1) {
				reads = append(reads, i-back)
			}
		}
	}
	return reads, writes, 5 * time.Minute
}

// openAIRules is claudeRules for GPT-5.6 and later. In implicit mode, the end of the prompt is a breakpoint too.
func openAIRules(blocks []block, implicit bool) (reads, writes []int, life time.Duration) {
	const mostWrites = 4
	var ends []int
	for i, b := range blocks {
		if b.breakpoint || implicit && i == len(blocks)-1 {
			writes = append(writes, i)
		}
		if implicit && b.endsTurn {
			ends = append(ends, i)
		}
	}
	return slices.Concat(writes, ends[max(0, len(ends)-1-lookBack):]), writes[max(0, len(writes)-mostWrites):], 30 * time.Minute
}

func (l *ledger) add(u Usage) {
	dollars := float64(u.Input-u.Cached-u.Written)*inputPrice + float64(u.Written)*writePrice + float64(u.Cached)*readPrice + float64(u.Output)*outputPrice
	l.bill.Dollars += dollars * cmp.Or(map[string]float64{"flex": 0.5, "batch": 0.5, "priority": 2}[u.Tier], 1)
	l.bill.Usage = Usage{Input: l.bill.Input + u.Input, Output: l.bill.Output + u.Output, Cached: l.bill.Cached + u.Cached, Written: l.bill.Written + u.Written}
}

// count notes each token of a prompt for Bill.Least, whatever blocks the client has chosen.
func (l *ledger) count(blocks []block) {
	var text []byte
	for _, b := range blocks {
		text = append(text, b.text...)
	}
	prefix := fnv.New64a()
	for token := range slices.Chunk(text[:len(text)/bytesPerToken*bytesPerToken], bytesPerToken) {
		_, _ = prefix.Write(token) // a hash never fails
		l.sent[prefix.Sum64()]++
	}
}
