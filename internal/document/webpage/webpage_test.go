package webpage

import (
	"net/url"
	"testing"
	"unicode/utf8"
)

func render(source string) (string, error) {
	doc, err := Parse(source)
	if err != nil {
		return "", err
	}
	return Markdown(doc, &url.URL{Scheme: "https", Host: "a.test", Path: "/docs/"}, false)
}

func TestMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		`<header>Site</header><nav>Menu</nav><h2>Head</h2><p>snake_case &lt; 2</p><footer>Legal</footer>`: "## Head\n\nsnake_case < 2",
		`<div>Ad</div><main><header>By A</header><nav>Up</nav><p>Text</p></main>`:                         "By A\n\nText",
		`<header><h1>Title</h1><nav>Menu</nav></header>Text`:                                              "# Title\n\nText",
		`10<sup>6</sup> H<sub>2</sub>O $19<sup>99</sup><sup></sup>`:                                       "10^6 H_2O $19^99",
		`<details><summary>Why?</summary>Because</details><fieldset><legend>Size</legend>5</fieldset>`:    "Why?\n\nBecause\n\nSize\n\n5",
		`<main></main><p>Text`:                                                               "Text",
		`<nav><a href=x>Only a menu</a></nav>`:                                               "[Only a menu](https://a.test/docs/x)",
		`<base href="/v2/"><a href="x?a=1&amp;b=2" title=t>X</a>`:                            "[X](https://a.test/v2/x?a=1&b=2)",
		`<a href="javascript:go()">A</a> <a href="#top">B</a>`:                               "A B",
		`<a href="/" aria-label=Home><svg><title>i</title></svg></a>`:                        "[Home](https://a.test/)",
		`<img src="data:image/png;base64,AAAA" alt=Chart><img src=x.gif>`:                    "(image: Chart)",
		`<pre><code class=language-html>a &amp;lt; &lt;b&gt;</code></pre>`:                   "```html\na &lt; <b>\n```",
		`<table><tr><th>K<th>V<tr><td>a|b<td><ul><li>1<li>2</table>`:                         "| K | V |\n|---|---|\n| a\\|b | - 1 - 2 |",
		`<table><tr><td rowspan=2 colspan=2>A<td>B<tr><td>C<tr><td>D<td colspan=999999999>E`: "| A |  | B |\n|---|---|---|\n|  |  | C |\n| D | E |",
		`<table><tr><td><h2>Layout</h2><td>left<td>right`:                                    "## Layout\n\nleft\n\nright",
		`<a href=x title=Tip><img alt=Logo></a> <button>Yes</button><button>No</button>`:     "[(image: Logo)](https://a.test/docs/x) Yes No",
	} {
		if got, err := render(source); got != want || err != nil {
			t.Errorf("%s:\n got %q, %v\nwant %q", source, got, err, want)
		}
	}
}

func TestTextThatAPageCarries(t *testing.T) {
	for _, c := range [][2]string{
		{`<main><h1>Shop</h1><!--$?--><template id="B:0"></template>Loading<!--$-->inner<!--/$-->…<!--/$--><p>End</main>
			<div hidden id="S:0"><p>Tea costs <template id="P:1"></template></p><!--$?--><template id="B:a"></template>Wait<!--/$--></div>
			<div hidden id="S:1">3 euros</div><script>$RS("S:1","P:1")</script><script>$RC("B:0","S:0")</script>
			<div hidden id="S:a"><p>In stock</p></div><script>$RC("B:a","S:a")</script>`, "# Shop\n\nTea costs 3 euros\n\nIn stock\n\nEnd"},
		{`<table><tr><th>K</th></tr><template id="xP:1"></template></table><table hidden><tbody id="xS:1"><tr><td>V</table>`, "| K |\n|---|\n| V |"},
		{`<div hidden id="S:0">Itself<template id="B:0"></template></div>`, "Itself"},
		{`<main>Loading</main><div hidden id="late">The text of the article</div>`, "Loading\n\nThe text of the article"},
		{`<div><a href=/a>A long menu of many links</a></div><main>Text</main>`, "Text"},
		{`<body><div id=app></div><noscript><p>A <b>post</b></p></noscript>`, "A **post**"},
		{`<noscript><img src=/pixel></noscript><title>T</title><noscript><iframe src=/track></iframe></noscript>Text`, "Text"},
		{`<nav><a href=x>Menu</a><main>Text in an unclosed menu</main></nav>Legal`, "Text in an unclosed menu"},
		{`<x-card><template shadowrootmode=open><p>Inside</p><style>p{}</style></template></x-card><template>{{row}}</template>`, "Inside"},
		{`<textarea>a  = 1</textarea><textarea></textarea><select><option>Small<option>Large</select>`, "```\na  = 1\n```\n\nSmall Large"},
		{`<svg><title>icon</title><text>Sales</text><text>42</text></svg>`, "Sales 42"},
		{`<iframe src=/map title=Map></iframe>`, "[(frame) Map](https://a.test/map)"},
	} {
		if got, err := render(c[0]); got != c[1] || err != nil {
			t.Errorf("%s:\n got %q, %v\nwant %q", c[0], got, err, c[1])
		}
	}
}

func FuzzPage(f *testing.F) {
	f.Add(`<main><table><tr><td rowspan=2><a href="//b.test/(">x</a><img alt=y></table><ol start=3><li><pre>http://c]</pre></main>`)
	f.Add(`<template id="B:0"></template>a<!--/$--><div id="S:0"><template id="P:1"></template></div><div id="S:1">b</div>`)
	f.Fuzz(func(t *testing.T, source string) {
		if text, err := render(source); err == nil && utf8.ValidString(source) && !utf8.ValidString(text) {
			t.Errorf("%q is not UTF-8", text)
		}
	})
}
