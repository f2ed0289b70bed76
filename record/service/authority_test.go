package service

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"testing"
)

func TestAuthorityIsGoodForTheNamedHostsAlone(t *testing.T) {
	authorityPEM, leaf, err := issueFor([]string{"localhost", "*.example.com"})
	if err != nil {
		t.Fatal(err)
	}
	block, _ := pem.Decode(authorityPEM)
	authority, _ := x509.ParseCertificate(block.Bytes)
	if !slices.Equal(authority.PermittedDNSDomains, []string{"localhost", "example.com"}) || len(authority.PermittedIPRanges) == 0 {
		t.Errorf("it may sign for %q and %v", authority.PermittedDNSDomains, authority.PermittedIPRanges)
	}
	roots := x509.NewCertPool()
	roots.AddCert(authority)
	server, _ := x509.ParseCertificate(leaf.Certificate[0])
	for host, want := range map[string]bool{"localhost": true, "api.example.com": true, "example.org": false, "127.0.0.1": false} {
		if _, err := server.Verify(x509.VerifyOptions{Roots: roots, DNSName: host}); (err == nil) != want {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestHostsMayBeTypedAsURLs(t *testing.T) {
	got, err := ParseHosts([]string{"https://API.openai.com/v1", "localhost:8443", "::1", "[::1]:443", "*.example.com."})
	if want := []string{"api.openai.com", "localhost", "::1", "::1", "*.example.com"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
}
