//go:build peers

package peers

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/sys/unix"

	"github.com/tokentape/tokentape/cmd/internal/clitest"
)

// isolated reports whether the test is in a network of its own, which has only
// loopback. If it is not, it is run again in one, and the caller should return.
func isolated(t *testing.T) bool {
	const marker = "TOKENTAPE_TEST_ISOLATED"
	if os.Getenv(marker) != "" {
		raiseLoopback(t)
		return true
	}
	// With a process namespace too, no server outlives the test.
	again := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child",
		os.Args[0], "-test.v", "-test.timeout=9m", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), marker+"=1")
	output, err := again.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
	return false
}

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// A seaweed is a SeaweedFS server with the bucket "tapes". Its ports are fixed, so it needs [isolated].
type seaweed struct {
	t      *testing.T
	dir    string
	client *s3.Client
	cmd    *exec.Cmd
}

func startSeaweed(t *testing.T) *seaweed {
	clitest.UseStore(t, "http://127.0.0.1:8333")
	settings, err := config.LoadDefaultConfig(t.Context(), config.WithRetryMaxAttempts(1), config.WithLogger(logging.Nop{}))
	if err != nil {
		t.Fatal(err)
	}
	s := &seaweed{t: t, dir: t.TempDir(), client: s3.NewFromConfig(settings, func(o *s3.Options) { o.UsePathStyle = true })}
	t.Cleanup(func() {
		s.kill()
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(s.dir, "output"))
			t.Logf("SeaweedFS said:\n%s", log[max(0, len(log)-2000):])
		}
	})
	s.start()
	return s
}

// start waits until the server takes objects. Its keys come from the environment.
func (s *seaweed) start() {
	output, err := os.Create(filepath.Join(s.dir, "output"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer output.Close()
	s.cmd = exec.Command(peer(s.t, "seaweedfs", "weed"), "-logdir", s.dir, "server", "-dir", s.dir, "-ip", "127.0.0.1", "-s3",
		"-master.telemetry=false", "-master.electionTimeout", "1s", "-master.volumeSizeLimitMB", "64", "-volume.max", "32", "-volume.minFreeSpace", "100MiB")
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = s.dir, output, output
	if err := s.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	clitest.Eventually(s.t, "SeaweedFS", func() bool {
		_, _ = s.client.CreateBucket(s.t.Context(), &s3.CreateBucketInput{Bucket: new("tapes")})
		return s.put("_probe", []byte("up")) == nil
	})
}

func (s *seaweed) kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
}

func (s *seaweed) put(key string, content []byte) error {
	_, err := s.client.PutObject(s.t.Context(), &s3.PutObjectInput{Bucket: new("tapes"), Key: &key, Body: bytes.NewReader(content)})
	return err
}

// download copies a prefix to a new folder, without tokentape's own reader.
func (s *seaweed) download(t *testing.T, prefix string) (dir string) {
	dir = t.TempDir()
	for pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: new("tapes"), Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, listed := range page.Contents {
			object, err := s.client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: new("tapes"), Key: listed.Key})
			if err != nil {
				t.Fatal(err)
			}
			var content bytes.Buffer
			_, err = content.ReadFrom(object.Body)
			_ = object.Body.Close()
			path := filepath.Join(dir, (*listed.Key)[len(prefix):])
			if err != nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, content.Bytes(), 0o600) != nil {
				t.Fatalf("cannot copy %s: %v", *listed.Key, err)
			}
		}
	}
	return dir
}
