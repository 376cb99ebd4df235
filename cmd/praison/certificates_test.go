package main

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"praison/internal/llm/llmtest"
)

func TestARecipeNamesItsCertificateAuthority(t *testing.T) {
	t.Parallel()
	model, err := url.Parse(llmtest.Start(t, func(r *llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: r.Last()} }).URL)
	if err != nil {
		t.Fatal(err)
	}
	routes := http.NewServeMux()
	routes.Handle("/v1/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: model.Host}))
	routes.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("a private page")) })
	server := httptest.NewTLSServer(routes)
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	dir := t.TempDir()
	shell(t, dir, `mkdir r; printf %s "$1" >r/ca.pem; printf %s "$2" >r/agents.yaml; echo "function page() return http.get('$3/page').body end" >r/tools.lua`,
		string(authority), "permissions: {hosts: [127.0.0.1]}\nagents: {a: {role: Echo}}\nsteps: [{tool: page}, {agent: a, action: '{{previous_output}}'}]", server.URL)
	for file, want := range map[string]string{"ca.pem": "a private page", "": "certificate", "gone.pem": "SSL_CERT_FILE: open", "tools.lua": "holds no certificate"} {
		mustHave(t, shell(t, dir, `echo "SSL_CERT_FILE=$1" >r/.env; env -i HOME="$PWD/home" OPENAI_BASE_URL="$2/v1" "$3" recipe run -q ./r 2>&1 || true`,
			file, server.URL, binary(t)), want)
	}
}
