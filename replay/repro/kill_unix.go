//go:build unix

package repro

import (
	"os/exec"
	"syscall"
)

// killAsGroup makes cancelling cmd kill its children too: a client is often a script or "go run".
func killAsGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
