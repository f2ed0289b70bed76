package packets

import (
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tokentape/tokentape/formats/store"
)

const (
	randomSize = 32
	// maxResumable is how many master secrets are tried on a resumed TLS 1.2 session that has no line of its own.
	maxResumable = 1024
)

// Keys are the secrets of TLS sessions, from key logs in the format of SSLKEYLOGFILE. The zero value has none.
type Keys struct {
	// Limit, if not 0, lets sessions be forgotten once this many newer ones were added.
	Limit int

	sessions, older map[[randomSize]byte]secrets
	// resumable are TLS 1.2 master secrets, with the last to be added or used at the end.
	resumable [][]byte
}

type secrets struct {
	// master is for TLS 1.2, and traffic, by side, for TLS 1.3.
	master  []byte
	traffic [2][]byte
}

func (s secrets) isComplete() bool {
	return s.master != nil || s.traffic[Client] != nil && s.traffic[Server] != nil
}

// ReadKeyLog returns the text of a key log file, or an error if it has no secrets.
func ReadKeyLog(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", store.Explain(path, err)
	}
	defer file.Close()
	stored, err := store.Spool(file)
	if err != nil {
		return "", store.Explain(path, err)
	}
	defer stored.Close()
	text, err := store.OpenText(stored, stored.Size())
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if new(Keys).Add(text.Head) == 0 {
		return "", fmt.Errorf("%s: there are no TLS session secrets in it; give the file that a client wrote "+
			"when run with SSLKEYLOGFILE=FILE, not a certificate or a private key", path)
	}
	log, err := io.ReadAll(text.Reader())
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return string(log), nil
}

// Add takes lines of a key log, and returns how many of them were of use.
func (k *Keys) Add(log string) (added int) {
	for line := range strings.Lines(log) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		random, randomErr := hex.DecodeString(fields[1])
		secret, secretErr := hex.DecodeString(fields[2])
		// A secret of another length is from a line that was cut.
		isWhole := randomErr == nil && secretErr == nil && len(random) == randomSize && (len(secret) == 32 || len(secret) == 48)
		if isWhole && k.addSecret(fields[0], [randomSize]byte(random), secret) {
			added++
		}
	}
	return added
}

func (k *Keys) addSecret(label string, random [randomSize]byte, secret []byte) bool {
	session := k.find(random)
	switch label {
	case "CLIENT_RANDOM":
		session.master = secret
		k.noteResumable(secret)
	case "CLIENT_TRAFFIC_SECRET_0":
		session.traffic[Client] = secret
	case "SERVER_TRAFFIC_SECRET_0":
		session.traffic[Server] = secret
	default:
		return false
	}
	if k.sessions == nil || k.Limit > 0 && len(k.sessions) >= k.Limit {
		k.older = k.sessions
		k.sessions = map[[randomSize]byte]secrets{}
	}
	k.sessions[random] = session
	return true
}

func (k *Keys) find(random [randomSize]byte) secrets {
	if session, ok := k.sessions[random]; ok {
		return session
	}
	return k.older[random]
}

func (k *Keys) noteResumable(master []byte) {
	if len(k.resumable) == 2*maxResumable {
		k.resumable = slices.Delete(k.resumable, 0, maxResumable)
	}
	k.resumable = append(k.resumable, master)
}
