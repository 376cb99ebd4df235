package guard

import (
	"net/url"
	"strings"
	"testing"

	"praison/internal/fault"
)

func TestURLsAfterPrivateData(t *testing.T) {
	g := hostGuard(t, nil, "docs.test")
	g.Vouch(`See https://a.test/x?id=12, [b](https://b.test/p_(q)) and c.test. 请看https://d.test/y。 {"u":"https://e.test/z#part"}`)
	if err := g.CheckURL("https://any.test/?anything"); err != nil {
		t.Errorf("before private data: %v", err)
	}
	g.SawPrivate()
	for link := range strings.FieldsSeq(`https://a.test/x?id=12 https://b.test/p_(q) https://c.test http://c.test/
		https://d.test/y https://e.test/z https://e.test/z#part https://docs.test/?anything`) {
		if err := g.CheckURL(link); err != nil {
			t.Errorf("%s: %v", link, err)
		}
	}
	for link := range strings.FieldsSeq(`https://a.test/x?id=1 https://a.test/x?id=123 https://a.test/x?id=12#s https://a.test/
		https://s.c.test https://s@c.test https://c.test/s https://c.test?s https://c.test:81 https://test https://docs.test.a.test/
		https://docs.test@a.test/s`) {
		if err := g.CheckURL(link); fault.StatusOf(err) != fault.Denied {
			t.Errorf("%s: %v", link, err)
		}
	}
	if !g.MayCarry("https://docs.test/?anything") || g.MayCarry("https://c.test") {
		t.Error("only the URL that nobody gave may carry private data")
	}
	for host, want := range map[string]fault.Status{"docs.test": fault.Success, "a.test": fault.Denied} {
		if err := g.CheckSend(&url.URL{Scheme: "https", Host: host}); fault.StatusOf(err) != want {
			t.Errorf("sending to %s: %v", host, err)
		}
	}
}

func FuzzVouched(f *testing.F) {
	f.Add("see (https://a.test/x).", "https://a.test/x")
	f.Fuzz(func(t *testing.T, text, link string) {
		g := New(Policy{}, nil, nil)
		g.Vouch(text)
		_, rest, _ := strings.Cut(link, "://")
		if g.Vouched(link) && !strings.Contains(text, strings.TrimSuffix(rest, "/")) {
			t.Errorf("%q is not in %q", link, text)
		}
	})
}

func TestVouchToPassesOnWhatWasVouchedSoFar(t *testing.T) {
	parent, child, grandchild := hostGuard(t, nil), hostGuard(t, nil), hostGuard(t, nil)
	parent.Vouch("https://early.test")
	parent.VouchTo(child)
	parent.Vouch("https://late.test")
	child.Vouch("https://child.test")
	child.VouchTo(grandchild)
	if !grandchild.Vouched("https://early.test") || !grandchild.Vouched("https://child.test") {
		t.Error("a URL was not passed on")
	}
	if child.Vouched("https://late.test") || parent.Vouched("https://child.test") {
		t.Error("a URL reached a guard that it was not given to")
	}
}
