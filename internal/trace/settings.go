package trace

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings are what the OTEL_ variables say.
type settings struct {
	url            string
	headers        map[string]any
	resource       map[string]any
	json, gzip     bool
	timeout        time.Duration
	tls            *tls.Config
	ratio          float64 // of the traces that are kept
	followsParent  bool
	captureContent bool
}

// readSettings returns nil if the variables ask for no traces.
func readSettings(environ map[string]string) (*settings, error) {
	otlp := func(name string) string {
		return strings.TrimSpace(cmp.Or(environ["OTEL_EXPORTER_OTLP_TRACES_"+name], environ["OTEL_EXPORTER_OTLP_"+name]))
	}
	word := func(name string) string { return strings.ToLower(strings.TrimSpace(environ[name])) }
	exporters := word("OTEL_TRACES_EXPORTER")
	if word("OTEL_SDK_DISABLED") == "true" || !strings.Contains(exporters, "otlp") && (exporters != "" || otlp("ENDPOINT") == "") {
		return nil, nil
	}
	s := &settings{json: otlp("PROTOCOL") == "http/json", gzip: otlp("COMPRESSION") == "gzip",
		url:            cmp.Or(environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"], strings.TrimSuffix(cmp.Or(otlp("ENDPOINT"), "http://localhost:4318"), "/")+"/v1/traces"),
		captureContent: slices.Contains([]string{"true", "span_only", "span_and_event"}, word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))}
	if protocol := cmp.Or(otlp("PROTOCOL"), "http/protobuf"); protocol != "http/protobuf" && !s.json {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %s; use http/protobuf or http/json, usually at port 4318", protocol)
	}
	millis, timeoutErr := strconv.Atoi(cmp.Or(otlp("TIMEOUT"), "10000"))
	s.timeout = time.Duration(millis) * time.Millisecond
	if timeoutErr != nil {
		timeoutErr = errors.New("OTEL_EXPORTER_OTLP_TIMEOUT must be a number of milliseconds")
	}
	var errs [3]error
	s.headers, errs[0] = pairs("OTEL_EXPORTER_OTLP_HEADERS", otlp("HEADERS"))
	s.resource, errs[1] = pairs("OTEL_RESOURCE_ATTRIBUTES", environ["OTEL_RESOURCE_ATTRIBUTES"])
	s.tls, errs[2] = certificates(otlp("CERTIFICATE"), otlp("CLIENT_CERTIFICATE"), otlp("CLIENT_KEY"))
	named, _ := s.resource["service.name"].(string)
	s.resource["service.name"] = cmp.Or(environ["OTEL_SERVICE_NAME"], named, "praison")
	return s, errors.Join(append(errs[:], timeoutErr, s.readSampler(word("OTEL_TRACES_SAMPLER"), word("OTEL_TRACES_SAMPLER_ARG")))...)
}

func (s *settings) readSampler(name, argument string) (err error) {
	name, s.followsParent = strings.CutPrefix(cmp.Or(name, "parentbased_always_on"), "parentbased_")
	switch name {
	case "always_on":
		s.ratio = 1
	case "always_off":
	case "traceidratio":
		if s.ratio, err = strconv.ParseFloat(cmp.Or(argument, "1"), 64); err != nil {
			return errors.New("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1")
		}
	default:
		return fmt.Errorf("OTEL_TRACES_SAMPLER is %s; use always_on, always_off or traceidratio, each also after parentbased_", name)
	}
	return nil
}

// pairs reads key=value,key=value. Its error shows no value, since that may be a key.
func pairs(variable, text string) (map[string]any, error) {
	all := map[string]any{}
	for pair := range strings.SplitSeq(text, ",") {
		key, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if found && err == nil {
			all[strings.TrimSpace(key)] = value
		} else if strings.TrimSpace(pair) != "" {
			return all, fmt.Errorf("%s must be key=value pairs between commas, with %% written as %%25", variable)
		}
	}
	return all, nil
}

func certificates(authority, client, key string) (*tls.Config, error) {
	config := &tls.Config{}
	if authority != "" {
		config.RootCAs = x509.NewCertPool()
		if pem, _ := os.ReadFile(authority); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE: no certificate can be read from %s", authority)
		}
	}
	if client == "" {
		return config, nil
	}
	certificate, err := tls.LoadX509KeyPair(client, key)
	config.Certificates = append(config.Certificates, certificate)
	return config, err
}
