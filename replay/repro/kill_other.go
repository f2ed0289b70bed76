//go:build !unix

package repro

import "os/exec"

func killAsGroup(*exec.Cmd) {}
