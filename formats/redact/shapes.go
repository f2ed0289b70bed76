package redact

import (
	"encoding/base64"
	"strings"

	"github.com/tokentape/tokentape/formats/tape"
)

// keyPrefixes begin the keys that providers and platforms issue. Each has the
// least number of characters that must follow it: "sk-SK" is a language.
var keyPrefixes = []struct {
	prefix  string
	follows int
}{
	{"sk-", 8},               // OpenAI, Anthropic, and the many that copy them
	{"sk_", 16},              // ElevenLabs, Stripe
	{"gsk_", 16},             // Groq
	{"csk-", 16},             // Cerebras
	{"xai-", 20},             // xAI
	{"hf_", 24},              // Hugging Face
	{"r8_", 24},              // Replicate
	{"fw_", 20},              // Fireworks
	{"tgp_v1_", 16},          // Together
	{"pplx-", 30},            // Perplexity
	{"nvapi-", 16},           // NVIDIA
	{"dapi", 32},             // Databricks
	{"lsv2_", 16},            // LangSmith
	{"AIza", 20},             // Google
	{"ya29.", 16},            // Google OAuth
	{"AKIA", 16},             // AWS
	{"ASIA", 16},             // AWS, temporary
	{"ABSK", 30},             // Bedrock
	{"bedrock-api-key-", 16}, // Bedrock, temporary
	{"ghp_", 16},             // GitHub
	{"gho_", 16},             // GitHub OAuth
	{"ghs_", 16},             // GitHub apps
	{"github_pat_", 16},      // GitHub, fine-grained
	{"glpat-", 16},           // GitLab
	{"xoxb-", 16},            // Slack
}

const (
	// shortestToken is the length of the shortest word that isToken accepts.
	shortestToken = len("sk-") + 8
	// base64Object is how the base64 of a JSON object begins.
	base64Object = "eyJ"
)

// isToken reports whether a word is a provider's key, a JWT, or the base64 of JSON that holds a secret.
func isToken(word string) bool {
	if len(word) < shortestToken {
		return false
	}
	if strings.HasPrefix(word, base64Object) {
		return strings.Count(word, ".") >= 2 || hasSecretField(decodeBase64(word))
	}
	for _, key := range keyPrefixes {
		if strings.HasPrefix(word, key.prefix) && len(word) >= len(key.prefix)+key.follows {
			return true
		}
	}
	return false
}

// isTokenInPath asks for more, since a path names models such as sk-learn-iris.
func isTokenInPath(word string) bool { return isToken(word) && longestRun(word) >= 20 }

// decodeBase64 takes either alphabet, and returns as much as it could decode.
func decodeBase64(word string) string {
	word = strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(word, "="))
	plain, _ := base64.RawStdEncoding.DecodeString(word)
	return string(plain)
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func isWordByte(c byte) bool { return isAlphanumeric(c) || c == '-' || c == '_' || c == '.' }

// longestRun returns the length of the longest stretch of letters and digits.
func longestRun(s string) (longest int) {
	run := 0
	for i := range len(s) {
		run++
		if !isAlphanumeric(s[i]) {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// replaceTokens redacts the words of s that match.
func replaceTokens(s string, matches func(word string) bool) string {
	var clean strings.Builder
	copied := 0
	for start := 0; start < len(s); {
		end := start
		for end < len(s) && isWordByte(s[end]) {
			end++
		}
		if strings.HasPrefix(s[start:], base64Object) && !strings.Contains(s[start:end], ".") {
			end = endOfBase64(s, end)
		}
		if matches(s[start:end]) {
			clean.WriteString(s[copied:start] + tape.Redacted)
			copied = end
		}
		start = end + 1
	}
	if copied == 0 {
		return s
	}
	return clean.String() + s[copied:]
}

// endOfBase64 goes on past the two characters of the standard alphabet that end a word.
func endOfBase64(s string, end int) int {
	for end < len(s) && (isWordByte(s[end]) || s[end] == '+' || s[end] == '/') {
		end++
	}
	return end
}
