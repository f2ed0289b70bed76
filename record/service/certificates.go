package service

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/tokentape/tokentape/formats/store"
)

// ServerTLS loads the PEM files of --tls-cert and --tls-key. Given neither, it returns nil.
func ServerTLS(certFile, keyFile string) (*tls.Config, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	if certFile == "" || keyFile == "" {
		return nil, errors.New("--tls-cert and --tls-key go together; give both")
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w; give a PEM certificate and its key", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}

// UpstreamTLS trusts the system's roots and those in the PEM file of --ca. Given no file, it returns nil.
func UpstreamTLS(caFile string) (*tls.Config, error) {
	if caFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, store.Explain(caFile, err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s: holds no certificate; give --ca a PEM file", caFile)
	}
	return &tls.Config{RootCAs: roots}, nil
}
