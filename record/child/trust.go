package child

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// bundleVariables each name a file that replaces a program's trusted certificates: OpenSSL's, and so Python's and
// Go's, then those of curl, Requests, the AWS SDKs, gRPC and git.
var bundleVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "GIT_SSL_CAINFO",
}

// extraVariables each name a file that adds to them.
var extraVariables = []string{"NODE_EXTRA_CA_CERTS", "DENO_CERT"}

// systemBundles are where Debian, Fedora, openSUSE, and Alpine and macOS keep theirs.
var systemBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// ThroughProxy returns the NAME=value pairs that send all of a command's HTTP through a proxy
// of ours, and have it trust an authority besides what it did before. It writes files in dir.
func ThroughProxy(origin string, authorityPEM []byte, dir string) (environment []string, err error) {
	// The proxy applies the old no_proxy itself, when it passes a connection on.
	environment = []string{"no_proxy=", "NO_PROXY=", "NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"} {
		environment = append(environment, name+"="+origin)
	}
	for _, name := range slices.Concat(bundleVariables, extraVariables) {
		before := os.Getenv(name)
		if slices.Contains(bundleVariables, name) {
			before = cmp.Or(before, os.Getenv("SSL_CERT_FILE"), systemBundle())
		}
		trusted, _ := os.ReadFile(before) // the command could not have read it either
		path := filepath.Join(dir, name+".pem")
		if err := os.WriteFile(path, slices.Concat(trusted, []byte("\n"), authorityPEM), 0o644); err != nil {
			return nil, err
		}
		environment = append(environment, name+"="+path)
	}
	return environment, nil
}

func systemBundle() string {
	for _, path := range systemBundles {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
