package writes

import (
	"slices"
	"strings"
)

// The clients of database servers. sqlite3 and duckdb work on files, which snapshots hold.
const (
	sqlClients = `psql pgcli mysql mariadb mycli mysqlsh sqlcmd sqlplus cockroach clickhouse clickhouse-client cqlsh usql snowsql
		trino bq turso wrangler heroku prisma`
	redisClients    = "redis-cli valkey-cli"
	mongoClients    = "mongosh mongo"
	databaseClients = sqlClients + " " + redisClients + " " + mongoClients
)

// judgeStatements looks at what a database client is given: its arguments, its
// here-document, and what is piped to it.
func (sh *shell) judgeStatements(program string, args []word) {
	if sh.piped > 0 && isListed(program, "echo printf cat") {
		sh.fed = append(slices.Clip(args), sh.input)
	}
	if !isListed(program, databaseClients) {
		return
	}
	for _, w := range slices.Concat(args, sh.fed, []word{sh.input}) {
		sh.work += len(w)
		text := strings.ReplaceAll(withoutOption(w.text()), `\n`, "\n")
		var found []string
		switch {
		case isListed(program, redisClients):
			found = destructiveRedis(text)
		case isListed(program, mongoClients):
			found = destructiveMongo(text)
		default:
			found = destructiveSQL(text)
		}
		for _, statement := range found {
			sh.noteIrreversible(statement, "through", program)
		}
	}
}

// endPipe forgets what was fed to a pipeline, once its last command has been followed.
func (sh *shell) endPipe() {
	if sh.judgement != nil && sh.piped == 0 {
		sh.fed = nil
	}
}

// withoutOption returns the value in --command=VALUE and -cVALUE, and any other text as it is.
func withoutOption(text string) string {
	name, value, hasValue := strings.Cut(text, "=")
	switch {
	case strings.HasPrefix(text, "--") && hasValue && !strings.ContainsAny(name, " \n"):
		return value
	case len(text) > 2 && text[0] == '-' && text[1] != '-':
		return text[2:]
	}
	return text
}

func destructiveRedis(text string) (found []string) {
	for line := range strings.Lines(strings.ToUpper(text)) {
		if words := strings.Fields(line); len(words) > 0 && isListed(words[0], "FLUSHALL FLUSHDB DEL UNLINK") {
			found = append(found, words[0])
		}
	}
	return found
}

func destructiveMongo(text string) (found []string) {
	for method := range strings.FieldsSeq("drop dropDatabase deleteMany deleteOne remove updateMany") {
		if strings.Contains(text, "."+method+"(") {
			found = append(found, method+"()")
		}
	}
	return found
}

// destructiveSQL returns the keywords of each statement that removes or overwrites rows.
func destructiveSQL(text string) (found []string) {
	for statement := range strings.SplitSeq(bareSQL(text), ";") {
		words := strings.Fields(statement)
		if len(words) > 1 && isListed(words[0], "WITH DO BEGIN") {
			at := slices.IndexFunc(words, func(w string) bool { return isListed(w, "DELETE UPDATE DROP TRUNCATE") })
			words = words[max(at, 0):]
		}
		switch {
		case len(words) < 2:
		case words[0] == "DROP" && isListed(words[1], "TABLE DATABASE SCHEMA KEYSPACE"):
			found = append(found, "DROP "+words[1])
		case isListed(words[0], "DROP TRUNCATE DELETE"), words[0] == "UPDATE" && slices.Contains(words, "SET"):
			found = append(found, words[0])
		case words[0] == "ALTER" && dropsData(words):
			found = append(found, "ALTER DROP")
		}
	}
	return found
}

func dropsData(words []string) bool {
	for i, w := range words[:len(words)-1] {
		if w == "DROP" && !isListed(words[i+1], "CONSTRAINT DEFAULT NOT INDEX") {
			return true
		}
	}
	return false
}

// bareSQL returns a text in capitals, without its comments, strings and parentheses.
// A client's own command, such as \c, becomes the end of a statement.
func bareSQL(text string) string {
	var bare strings.Builder
	skip := func(n int, until, leaves string) {
		_, text, _ = strings.Cut(text[n:], until)
		bare.WriteString(leaves)
	}
	for text != "" {
		switch {
		case strings.HasPrefix(text, "--"):
			skip(2, "\n", " ")
		case strings.HasPrefix(text, "/*"):
			skip(2, "*/", " ")
		case text[0] == '\'':
			skip(1, "'", " ? ")
		case text[0] == '\\':
			skip(1, "\n", ";")
		case text[0] == '(' || text[0] == ')':
			skip(1, "", " ")
		default:
			skip(1, "", text[:1])
		}
	}
	return strings.ToUpper(bare.String())
}
