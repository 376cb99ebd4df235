package guard

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"praison/internal/fault"
)

// TLS returns settings that also trust the authorities in SSL_CERT_FILE, or nil if Go's own will do.
// Go reads that variable from the process, and so misses one in a recipe's .env.
func (e *Env) TLS() (*tls.Config, error) {
	file := e.Get("SSL_CERT_FILE")
	if file == "" || file == os.Getenv("SSL_CERT_FILE") { //nolint:forbidigo // to tell whether Go has seen it
		return nil, nil
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fault.New(fault.Invalid, "SSL_CERT_FILE: %w", err).WithHint("in a .env, a path starts in the recipe's folder")
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fault.Within("the system's certificates", err)
	}
	if !roots.AppendCertsFromPEM(data) {
		return nil, fault.New(fault.Invalid, "SSL_CERT_FILE: %s holds no certificate", file).WithHint("it must be in PEM form")
	}
	return &tls.Config{RootCAs: roots}, nil
}
