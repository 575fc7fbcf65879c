// Package redact takes secrets out of logs and objects. It knows them by their names and shapes, and errs towards hiding.
package redact

import (
	"regexp"
	"slices"
	"strings"
)

// Hidden stands where something was taken out.
const Hidden = "(hidden)"

const (
	// word ends the name of something secret, as in dmcrypt_key or --client-secret.
	word = `(?:password|passwd|passphrase|pwd|secret|token|key|credential)s?`
	// value is in quotes, in quotes that JSON has escaped, in brackets, or bare.
	value = `(?:"(?:[^"\\]|\\.)*"|\\+"[^"]*"|b?'[^']*'|\[[^\]]*\]|\S+)`
	quote = `\\*["']?`
)

// A rule keeps its first group, and hides the rest of its match. It is tried only on lines with one of its cues, for speed.
type rule struct {
	cues    []string
	pattern *regexp.Regexp
}

var secretCues = []string{"pass", "pwd", "secret", "token", "key", "credential"}

var rules = []rule{
	{[]string{"authorization"}, regexp.MustCompile(`(?i)(authorization` + quote + `\s*[:=]\s*).+`)},
	{[]string{"bearer"}, regexp.MustCompile(`(?i)(\bbearer\s+)\S+`)},
	{[]string{"signature="}, regexp.MustCompile(`(?i)(signature=)\S+`)},
	{[]string{"://"}, regexp.MustCompile(`(://)[^/\s:@]*:\S*@`)},
	// Ceph's monitors log the commands that store a key or an option.
	{[]string{"config"}, regexp.MustCompile(`(?i)(config-key\s+(?:set|put)\s+\S+\s+).+`)},
	{secretCues, regexp.MustCompile(`("val(?:ue)?` + quote + `\s*:\s*)` + value)},
	// Rook's debug log has the S3 keys of a user. An access key has the shape of a disk's serial, and a chosen key has none.
	{[]string{"keypairs"}, regexp.MustCompile(`(\bkeypairs to ).+`)},
	{[]string{"ed key "}, regexp.MustCompile(`(\b(?:created|removed) key )"\S*"`)},
	// name = the rest of the line, in a configuration file
	{secretCues, regexp.MustCompile(`(?i)(` + word + `\s+=\s+).+`)},
	// name=value and "name": "value"
	{secretCues, regexp.MustCompile(`(?i)(` + word + quote + `\s*[:=]\s*)` + value)},
	// --name value, '--name', 'value', some_name value and Gluster's `option password value`
	{secretCues, regexp.MustCompile(`(?i)((?:--[\w-]*|_|option \S*)` + word + quote + `,?\s+)` + value)},
	// A JSON web token, and Vault's tokens.
	{[]string{"eyj", "hvs.", "hvb."}, regexp.MustCompile(`()\b(?:eyJ[\w-]+\.[\w-]+\.[\w-]*|hv[sb]\.[\w-]{20,})`)},
	// A Ceph key.
	{[]string{"=="}, regexp.MustCompile(`()AQ[A-Za-z0-9+/]{36}==`)},
}

var (
	// privateKey allows for a log that starts or ends inside the key.
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)|[A-Za-z0-9+/=]+\s*-----END [A-Z ]*PRIVATE KEY-----`)
	// longRun has the length of a pool's password or more.
	longRun      = regexp.MustCompile(`[A-Za-z0-9+/]{26,}={0,2}`)
	poolPassword = regexp.MustCompile(`[A-Z2-7]{26}`)
)

// Text hides the secrets in a log, or in any other text.
func Text(text string) string {
	if strings.Contains(text, "PRIVATE KEY-----") {
		text = privateKey.ReplaceAllString(text, Hidden)
	}
	var clean strings.Builder
	for line := range strings.Lines(text) {
		content, ended := strings.CutSuffix(line, "\n")
		if clean.WriteString(cleanLine(content)); ended {
			clean.WriteByte('\n')
		}
	}
	return clean.String()
}

func cleanLine(line string) string {
	lower := strings.ToLower(line)
	for _, r := range rules {
		if slices.ContainsFunc(r.cues, func(cue string) bool { return strings.Contains(lower, cue) }) {
			line = r.pattern.ReplaceAllString(line, "${1}"+Hidden)
		}
	}
	return longRun.ReplaceAllStringFunc(line, func(run string) string {
		if looksRandom(run) {
			return Hidden
		}
		return poolPassword.ReplaceAllString(run, Hidden)
	})
}

// looksRandom tells base64, such as a dm-crypt key, from paths and digests, which have few capitals or none.
func looksRandom(run string) bool {
	const shortestKey, leastShare = 40, 8
	var upper, lower int
	for _, c := range run {
		switch {
		case 'A' <= c && c <= 'Z':
			upper++
		case 'a' <= c && c <= 'z':
			lower++
		}
	}
	return len(run) >= shortestKey && min(upper, lower) >= len(run)/leastShare
}
