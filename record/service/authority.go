package service

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"strings"
	"time"
)

// issueFor makes a certificate authority that is good for the hosts alone, and with it one certificate for all of
// them. The authority's key is then dropped, so nothing else can ever be signed, and no key leaves this process.
func issueFor(hosts []string) (authorityPEM []byte, leaf tls.Certificate, err error) {
	now := time.Now()
	server := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "tokentape intercepted server"},
		NotBefore:   now.Add(-time.Hour),
		NotAfter:    now.AddDate(0, 6, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	authority := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "tokentape, for one run"},
		NotBefore: server.NotBefore,
		NotAfter:  server.NotAfter,
		KeyUsage:  x509.KeyUsageCertSign,

		IsCA:                        true,
		BasicConstraintsValid:       true,
		MaxPathLenZero:              true,
		PermittedDNSDomainsCritical: true,
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			server.IPAddresses = append(server.IPAddresses, ip)
			authority.PermittedIPRanges = append(authority.PermittedIPRanges, onlyAddress(ip))
		} else {
			server.DNSNames = append(server.DNSNames, host)
			authority.PermittedDNSDomains = append(authority.PermittedDNSDomains, strings.TrimPrefix(host, "*."))
		}
	}
	// A kind of name that has no limit is unlimited, so each gets one that nothing meets.
	if authority.PermittedDNSDomains == nil {
		authority.PermittedDNSDomains = []string{"invalid"}
	}
	if authority.PermittedIPRanges == nil {
		authority.PermittedIPRanges = []*net.IPNet{onlyAddress(net.IPv4bcast)}
	}

	authorityKey, authority, err := sign(authority, nil, nil)
	if err != nil {
		return nil, leaf, err
	}
	serverKey, server, err := sign(server, authority, authorityKey)
	if err != nil {
		return nil, leaf, err
	}
	authorityPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Raw})
	return authorityPEM, tls.Certificate{Certificate: [][]byte{server.Raw}, PrivateKey: serverKey}, nil
}

func onlyAddress(ip net.IP) *net.IPNet {
	if short := ip.To4(); short != nil {
		ip = short
	}
	return &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))}
}

// sign makes a key and its certificate. Without a parent, that signs itself.
func sign(template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*ecdsa.PrivateKey, *x509.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if parent == nil {
		parent, parentKey = template, key
	}
	encoded, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, nil, err
	}
	certificate, err := x509.ParseCertificate(encoded)
	return key, certificate, err
}
