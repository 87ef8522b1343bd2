// Package mask keeps secrets out of the text that is recorded: tokens of well-known
// shapes, and a secret that the user names. It imports only the standard library.
package mask

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Masked stands where a token was.
const Masked = "[masked]"

// A shape is one kind of token.
type shape struct {
	// hint is in every such token, in lower case. It spares most text the pattern.
	hint string
	// pattern has one group, which is what must not be stored.
	pattern func() *regexp.Regexp
}

func newShape(hint, pattern string) shape {
	return shape{hint, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

const (
	// start is the start of a word, also after an escape such as \n or %3D.
	start = `(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2})`
	// A NUL is what Words puts between words.
	space = `[ \t\x00]`
	// is stands between a name and its value, in a shell, a header or a file of settings.
	is = `[\\"']*(?:` + space + `*[:=]|` + space + `)` + space + `*[\\"']*`
)

// shapes keep the prefix that tells which kind of token it was.
var shapes = []shape{
	// A key that was cut short has no end line.
	newShape("private key", `-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----`+
		`((?s:.*?)-----END [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----|(?:\s|\\[nr])+(?:[\w-]+: .*\s+)*[A-Za-z0-9+/=]{16}[A-Za-z0-9+/=\s\\]*)`),
	newShape("age-secret-key-", `AGE-SECRET-KEY-(1[A-Z0-9]{50,})`),
	newShape("gh", start+`gh[pousr]_([A-Za-z0-9]{20,})`),                                         // GitHub
	newShape("github_pat_", `github_pat_(\w{20,})`),                                              // GitHub
	newShape("gl", start+`gl(?:pat|dt|rt|ptt|cbt|oas|ft|imt|agent|soat)-([\w-]{20,}(?:\.\w+)*)`), // GitLab
	newShape("ia", start+`(?:AKIA|ASIA|ABIA)([A-Z0-9]{16,})`),                                    // AWS
	newShape("secret", `(?i)secret[_-]?(?:access[_-]?)?key`+is+`([A-Za-z0-9/+]{40,})`),           // AWS
	newShape("session", `(?i)session[_-]?token`+is+`([A-Za-z0-9/+=]{100,})`),                     // AWS
	newShape("accountkey=", `AccountKey=([A-Za-z0-9/+=]{40,})`),                                  // Azure
	newShape("sk-", start+`sk-(?:ant|proj|svcacct|admin|or|None)-([\w-]{20,})`),                  // Anthropic, OpenAI, OpenRouter
	newShape("sk-", start+`sk-([A-Za-z0-9]{20,}[\w-]*)`),                                         // OpenAI
	newShape("xox", start+`xox[abcdeoprs]-([\w%-]{10,})`),                                        // Slack
	newShape("xapp-", start+`xapp-(\d-[\w-]{10,})`),                                              // Slack
	newShape("hooks.slack.com/", `hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})`),
	newShape("k_", start+`[sr]k_(?:live|test)_([A-Za-z0-9]{16,})`),  // Stripe
	newShape("whsec_", start+`whsec_([A-Za-z0-9+/=]{24,})`),         // Stripe
	newShape("aiza", start+`AIza([\w-]{30,})`),                      // Google
	newShape("ya29.", start+`ya29\.([\w.-]{20,})`),                  // Google
	newShape("gocspx-", `GOCSPX-([\w-]{20,})`),                      // Google
	newShape("npm_", start+`npm_([A-Za-z0-9]{30,})`),                // npm
	newShape("_authtoken", `_authToken`+is+`([\w+/=.-]{16,})`),      // npm
	newShape("pypi-", start+`pypi-(AgE[\w-]{16,}|[\w-]{50,})`),      // PyPI
	newShape("hf_", start+`hf_([A-Za-z0-9]{30,})`),                  // Hugging Face
	newShape("dckr_", start+`dckr_(?:pat|oat)_([\w-]{20,})`),        // Docker Hub
	newShape("_v1_", start+`do[opr]_v1_([a-f0-9]{60,})`),            // DigitalOcean
	newShape("sg.", start+`SG\.([\w-]{20,}\.[\w-]{20,})`),           // SendGrid
	newShape("hv", start+`hv[sb]\.([\w-]{24,})`),                    // HashiCorp Vault
	newShape("eyj", start+`eyJ([\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)+)`), // JSON Web Tokens
	newShape("authorization", `(?i)authorization`+is+`(?:bearer|basic|token)`+space+`+([\w.~+/=-]*[\d=][\w.~+/=-]*|[\w.~+/=-]{16,})`),
	newShape("bearer", start+`Bearer`+space+`+([\w.~+/=-]{20,})`),
	newShape("api-key", `(?i)x-(?:goog-)?api-key[\\"']*:`+space+`*[\\"']*([\w.~+/=-]{16,})`),
	// A password may hold an @, so the host follows the last. One from a variable is not here.
	newShape("://", `://[^\s\x00/:"'\[]*:([^\s\x00/"'$][^\s\x00/"']*)@`),
}

// Tokens returns text with each token of a well-known shape masked. It must come
// before any shortening, which could leave a part of one that has no such shape.
func Tokens(text string) string {
	// All shapes see the text as it is, so that one mask cannot hide the prefix of the next token.
	var spans [][]int
	lower := strings.ToLower(text)
	for _, s := range shapes {
		if strings.Contains(lower, s.hint) {
			for _, match := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
				spans = append(spans, match[2:])
			}
		}
	}
	slices.SortFunc(spans, slices.Compare)
	var masked strings.Builder
	done := 0
	for _, span := range spans {
		if span[0] > done {
			masked.WriteString(text[done:span[0]] + Masked)
		}
		done = max(done, span[1])
	}
	return masked.String() + text[done:]
}

// Words is Tokens for a command line, where a name and its value may be two words.
func Words(words []string) []string {
	if len(words) == 0 {
		return nil
	}
	return strings.Split(Tokens(strings.Join(words, "\x00")), "\x00")
}
