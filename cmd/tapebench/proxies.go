package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A proxy is a program that can stand between the clients and the server.
type proxy struct {
	name string
	// command returns its command line, and may write files in dir.
	command func(dir, listen, upstream string) ([]string, error)
	// records means that it leaves a tape in dir.
	records bool
	// standsAside means that it reads packets, and the clients go straight to the server.
	standsAside bool
}

func (b *bench) recorder(name string, flags ...string) proxy {
	return proxy{name: name, records: true, command: func(dir, listen, upstream string) ([]string, error) {
		return append([]string{b.tokentape, "record", "--listen", listen, "--upstream", upstream, "--out", dir}, flags...), nil
	}}
}

// capturer records the server's port from packets. Its admin port answers once it is ready.
func (b *bench) capturer() proxy {
	return proxy{name: "tokentape, from packets", records: true, standsAside: true, command: func(dir, listen, upstream string) ([]string, error) {
		port := upstream[strings.LastIndex(upstream, ":")+1:]
		return []string{b.tokentape, "record", "--interface", "lo", "--capture-port", port, "--admin", listen, "--out", dir}, nil
	}}
}

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 4096; }
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server { listen %s; location / { proxy_pass %s; proxy_buffering off; proxy_http_version 1.1; } }
}`

func nginx(path string) proxy {
	return proxy{name: "nginx", command: func(dir, listen, upstream string) ([]string, error) {
		config := filepath.Join(dir, "nginx.conf")
		return []string{path, "-e", "stderr", "-p", dir, "-c", config}, os.WriteFile(config, fmt.Appendf(nil, nginxConfig, listen, upstream), 0o600)
	}}
}

//go:embed tee.py
var teeAddon []byte

func mitmproxy(path string) proxy {
	return proxy{name: "mitmproxy with a tee", command: func(dir, listen, upstream string) ([]string, error) {
		addon := filepath.Join(dir, "tee.py")
		return []string{path, "--quiet", "--set", "confdir=" + dir, "--mode", "reverse:" + upstream + "@" + listen, "--scripts", addon}, os.WriteFile(addon, teeAddon, 0o600)
	}}
}

// around runs the proxy while work does, and returns all the CPU time that it took, its shutdown included.
func (p proxy) around(dir, upstream string, work func(url string) error) (time.Duration, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	listen := free.Addr().String()
	_ = free.Close()
	args, err := p.command(dir, listen, upstream)
	if err != nil {
		return 0, err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	url := "http://" + listen
	err = awaitPort(listen)
	if err == nil && p.standsAside {
		err = awaitAnswer(url + "/healthz")
		url = upstream
	}
	if err == nil {
		err = work(url)
	}
	if cmd.Process.Signal(syscall.SIGTERM) != nil {
		_ = cmd.Process.Kill()
	}
	_ = cmd.Wait()
	if err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", p.name, err, stderr.Bytes())
	}
	return cpuTime(cmd.ProcessState), nil
}

func awaitAnswer(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func awaitPort(address string) error {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			return connection.Close()
		}
	}
	return errors.New("it did not start listening")
}
