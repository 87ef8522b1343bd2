package mask

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// Tokens are put together here, so that no scanner takes this file for a leak.
var (
	body  = strings.Repeat("a1B2c3D4", 6)
	upper = strings.ToUpper(body)
	begin = "-----BEGIN " + "OPENSSH PRIVATE KEY-----"
)

// tokens have what stays before each, what goes, and what stays after it.
var tokens = [][3]string{
	{"ghp_", body, ""}, {"ghs_", body, ""}, {"github_pat_", "11A_" + body, ""}, {"glpat-", body + "-x.01.1a", ""},
	{"AKIA", upper[:16], ""}, {"ASIA", upper[:16], ""}, {"AWS_SECRET_ACCESS_KEY=", body[:38] + "/+", ""},
	{`"SecretAccessKey": "`, body[:40], `"`}, {"aws_session_token = ", body + body + body, ""}, {"AccountKey=", body + "==", ";"},
	{"sk-ant-", "api03-" + body + "_-AA", ""}, {"sk-proj-", body + "_x", ""}, {"sk-", body, ""},
	{"xoxb-", "123-456-" + body, ""}, {"xapp-", "1-A1-" + body, ""}, {"https://hooks.slack.com/services/", "T0/B0/" + body, ""},
	{"sk_live_", body, ""}, {"rk_test_", body, ""}, {"whsec_", body, ""},
	{"AIza", body[:35], ""}, {"ya29.", body, ""}, {"GOCSPX-", body, ""},
	{"npm_", body[:36], ""}, {"//r/:_authToken=", body, ""}, {"pypi-", "AgE" + body, ""}, {"hf_", body[:34], ""},
	{"dckr_pat_", body, ""}, {"dop_v1_", strings.Repeat("0f", 32), ""}, {"SG.", body + "." + body, ""}, {"hvs.", body, ""},
	{"AGE-SECRET-KEY-", "1" + upper + upper, ""}, {"eyJ", body + ".eyJ" + body + "." + body, ""},
	{begin, "\n" + body + "\n-----END OPENSSH PRIVATE KEY-----", ""}, {begin, `\n` + body + `\n` + body, `"`},
	{"-H 'Authorization: Bearer ", "abc123", "'"}, {`"authorization": "basic `, "dXNlcjpwdw==", `"`}, {"Bearer ", body, ""},
	{"x-api-key: ", body, ""}, {"postgres://me:", "p@ss:w%2F", "@db:5432/app"}, {"redis://:", "pw", "@host"},
}

func TestTokensAreMasked(t *testing.T) {
	for _, token := range tokens {
		for _, around := range [][2]string{{"", ""}, {"KEY=", " and on"}, {`"`, `"`}, {`line\n`, ", next"}} {
			text := around[0] + token[0] + token[1] + token[2] + around[1]
			want := around[0] + token[0] + Masked + token[2] + around[1]
			if got := Tokens(text + "\n" + text); got != want+"\n"+want {
				t.Errorf("%q gives %q", text, got)
			}
		}
	}
}

func TestOtherTextStays(t *testing.T) {
	for _, text := range []string{
		"git checkout 0123456789abcdef0123456789abcdef01234567", "task-runner-configuration-for-the-build", "pip install sk-learn-and-some-other-packages",
		"curl -H \"Authorization: Bearer $TOKEN\" http://localhost:3000/@vite/client", "https://me:${PASSWORD}@host", "ssh://git@host:22/repo",
		"git clone git@host:me/repo", "add bearer authentication to the API", "the Authorization: Bearer header is missing", "npm_config_cache=/tmp",
		"hf_hub_download(repo)", "grep -e '" + begin + "' -r .", "http://[::1]:80@", "ASIAN markets", "",
	} {
		if got := Tokens(text); got != text {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestANameAndItsValueMayBeTwoWords(t *testing.T) {
	got := Words([]string{"aws", "configure", "set", "aws_secret_access_key", body[:40], ""})
	if !slices.Equal(got, []string{"aws", "configure", "set", "aws_secret_access_key", Masked, ""}) {
		t.Errorf("got %q", got)
	}
}

func FuzzTokens(f *testing.F) {
	for _, token := range tokens {
		f.Add(token[0]+token[1], token[2])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		const own = "Zy9Xw8Vu7Ts6Rq5Po4Nm3Lk2Ji1Hg0FeDcBa"
		if text := before + after; Tokens(text) != text && !strings.Contains(Tokens(text), Masked) {
			t.Errorf("%q was changed without a mark", text)
		}
		if got := Tokens(before + " ghp_" + own + " " + after); strings.Contains(got, own) && !strings.Contains(before+" "+after, own) {
			t.Errorf("the token is in %q", got)
		}
	})
}

func TestASecretIsFoundWhereverAReadEnds(t *testing.T) {
	secret, err := NewSecret("\t0123456789 \n")
	if err != nil {
		t.Fatal(err)
	}
	for at := range 40 {
		for text, want := range map[string]bool{"0123456789": true, "012345678-9": false} {
			stream := iotest.HalfReader(strings.NewReader(strings.Repeat(".", at) + text + "..."))
			if got, err := secret.InStream(stream, make([]byte, 16)); got != want || err != nil {
				t.Errorf("%q at %d gives %v, %v", text, at, got, err)
			}
		}
	}
}

func TestBlank(t *testing.T) {
	secret, _ := NewSecret("pass*word-123")
	long := strings.Repeat(".", cutWord)
	for text, want := range map[string]string{
		"a pass*word-123 b pass*word-123": "a [forgotten] b [forgotten]",
		`/pass\*word-123`:                 "/[forgotten]",
		"echo pass*wo… & next":            "echo [forgotten]… & next",
		long + "pass*w":                   long + "[forgotten]",
		"the tests pass":                  "the tests pass",
		"cut at pa…":                      "cut at pa…",
	} {
		got := secret.Blank(text)
		if got != want || !MayBeBlankedAs(text, got) {
			t.Errorf("%q gives %q", text, got)
		}
	}
	if MayBeBlankedAs("echo other & last", "echo [forgotten] & next") {
		t.Error("another call is taken for the blanked one")
	}
	phrase, _ := NewSecret("correct horse")
	if got := phrase.BlankWords([]string{"say", "correct", "horse"}); !slices.Equal(got, []string{"say [forgotten]"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzSecret(f *testing.F) {
	f.Add("\ufeffpass\"word\r\n", "a ", "…")
	f.Add("otten]xx", "", "xx")
	f.Fuzz(func(t *testing.T, typed, before, after string) {
		secret, err := NewSecret(typed)
		if err != nil {
			return
		}
		text := before + typed + after
		found, err := secret.InStream(strings.NewReader(text), make([]byte, len(secret.spellings[0])+3))
		if !found || err != nil || secret.In(secret.Blank(text)) {
			t.Errorf("%q in %q: found %v, %v; blanked %q", typed, text, found, err, secret.Blank(text))
		}
	})
}
