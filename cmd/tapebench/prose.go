package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// readWords cuts prose into pieces of about a token, each ready to go between the quotes of a JSON string.
func readWords(path string) ([]string, error) {
	if path == "" {
		root, err := exec.Command("go", "env", "GOROOT").Output()
		if err != nil {
			return nil, fmt.Errorf("finding the Go distribution: %w; pass -corpus", err)
		}
		path = filepath.Join(strings.TrimSpace(string(root)), "src", "testdata", "Isaac.Newton-Opticks.txt")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; pass -corpus with a file of prose", err)
	}
	words := regexp.MustCompile(` ?\pL{1,9}| ?[^\pL\s]`).FindAllString(strings.Join(strings.Fields(string(text)), " "), -1)
	if len(words) < 1000 {
		return nil, fmt.Errorf("%s has under 1,000 words; pass a longer text", path)
	}
	for i, word := range words {
		encoded, _ := json.Marshal(word)
		words[i] = string(encoded[1 : len(encoded)-1])
	}
	return words, nil
}

// An author writes replies. Each follows the corpus's own word pairs from a
// random start, so that replies read as prose and do not repeat each other: a
// compressor would profit from that as it cannot with real traffic.
type author struct {
	*rand.Rand
	words     []string
	positions map[string][]int
}

func newAuthor(words []string) *author {
	a := &author{Rand: rand.New(rand.NewPCG(1, 2)), words: words, positions: map[string][]int{}}
	for i, word := range words {
		a.positions[word] = append(a.positions[word], i)
	}
	return a
}

func (a *author) write(tokens int) []string {
	out, at := make([]string, tokens), a.IntN(len(a.words))
	for i := range out {
		out[i] = a.words[at]
		if a.IntN(4) == 0 {
			alike := a.positions[out[i]]
			at = alike[a.IntN(len(alike))]
		}
		at = (at + 1) % len(a.words)
	}
	return out
}

func (a *author) letters(n int) string {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	out := make([]byte, n)
	for i := range out {
		out[i] = alphabet[a.IntN(len(alphabet))]
	}
	return string(out)
}
