//go:build peers

package peers

import (
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// startLlama runs llama-server with the tiny model, named "tiny", until the
// test ends. It returns the server's URL once the model is loaded.
func startLlama(t testing.TB) string {
	t.Helper()
	return startLlamaWithSlots(t, 2).URL
}

func startLlamaWithSlots(t testing.TB, slots int) *clitest.Server {
	t.Helper()
	args := []string{
		"-m", clitest.Fixture("model/tiny.gguf"), "-a", "tiny", "--host", "127.0.0.1", "--port", "0",
		"--offline", "--no-ui", "-t", "1", "-np", strconv.Itoa(slots), "-c", "12288", "--cache-ram", "0",
	}
	cmd := exec.CommandContext(t.Context(), peer(t, "llama", "llama-server"), args...)
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1")
	server := clitest.StartCommand(t, cmd)
	clitest.Eventually(t, "llama-server to be healthy", func() bool {
		response, err := http.Get(server.URL + "/health")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	return server
}
