package writes

import (
	"path"
	"slices"
	"strings"
)

// maxIrreversible is how many such commands are told of one call.
const maxIrreversible = 8

// An action is a command that destroys or publishes what no snapshot holds.
type action struct {
	// programs have spaces between them.
	programs string
	// verbs are its first operands, each as globs with | between them. After "...",
	// they may come anywhere.
	verbs string
	// needs, if set, are the options without one of which it is harmless.
	needs string
}

const (
	containerEngines = "docker podman nerdctl"
	removeVerbs      = "delete|delete-*|*-delete|destroy|purge|rm|remove|terminate"
)

var actions = []action{
	{"git", "push", "--force -f --force-with-lease --mirror --delete -d --prune"},
	{"gh glab", "* delete|delete-asset", ""},
	{"gh", "repo sync", "--force"},
	{"npm pnpm yarn bun cargo poetry uv", "publish|unpublish|yank", ""},
	{"twine", "upload", ""},
	{"gem", "push|yank", ""},

	{"terraform tofu terragrunt cdk cdktf pulumi vagrant", "destroy|apply", ""},
	{"terragrunt", "run-all|run destroy|apply", ""},
	{"terraform tofu terragrunt", "state rm|push", ""},
	{"terraform tofu pulumi", "workspace|stack delete|rm", ""},
	{"pulumi", "up|down", ""},
	{"serverless sls sst sam", "remove|delete", ""},
	{"kubectl oc k eksctl kind minikube", "delete", ""},
	{"kubectl oc k", "apply|replace", "--prune --force"},
	{"helm", "uninstall|delete|del|un", ""},
	{"aws", "* delete-*|batch-delete-*|terminate-*|purge-*|deregister-*|schedule-key-deletion|rm|rb", ""},
	{"aws", "s3 sync", "--delete"},
	{"gcloud az doctl hcloud fly flyctl vercel wrangler railway supabase turso pscale neonctl", "... " + removeVerbs, ""},
	{"gsutil s3cmd bq", "rm|rb|del", ""},
	{"gsutil", "rsync", "-d"},
	{"rclone", "delete|deletefile|purge|sync", ""},
	{"heroku", "destroy|*:destroy|pg:reset", ""},
	{"firebase", "*:delete|database:remove", ""},

	{containerEngines, "volume rm|remove|prune", ""},
	{containerEngines, "system prune", "--volumes"},
	{containerEngines, "system reset", ""},
	{containerEngines, "rm", "--volumes -v"},
	{containerEngines, "container|compose down|rm", "--volumes -v"},
	{"docker-compose podman-compose", "down|rm", "--volumes -v"},

	{"dropdb dropuser", "", ""},
	{"pg_restore", "", "--clean -c"},
	{"mongorestore", "", "--drop"},
	{"mysqladmin mariadb-admin", "drop", ""},
	{"prisma supabase", "migrate|db reset", ""},
	{"prisma", "db push", "--force-reset --accept-data-loss"},
	{"rails rake", "... db:drop|db:drop:*|db:reset|db:purge|db:migrate:reset|db:schema:load", ""},
	{"artisan", "migrate:fresh|migrate:reset|migrate:refresh|db:wipe", ""},
	{"manage.py django-admin", "flush|reset_db", ""},
	{"mix", "ecto.drop|ecto.reset", ""},

	{"crontab", "", "-r"},
	{"zfs zpool", "destroy|rollback", ""},
	{"lvremove vgremove blkdiscard", "", ""},
}

// launchers run a program that is named among their arguments, here or in a container.
const launchers = `aws-vault bun bundle bunx direnv doppler dotenv microk8s mise npm npx op parallel php pipenv pnpm pnpx poetry
	python python3 railway ruby su uv uvx watch yarn`

// Irreversible returns the commands in the call whose effects no snapshot holds, each
// in a few words such as "git push --force". They hold none of the call's own values.
func (c Call) Irreversible() []string {
	found := newFindings()
	found.judgement = new(judgement)
	c.follow("", found)
	return found.irreversible
}

// A judgement is the state of a search for irreversible commands.
type judgement struct {
	irreversible []string
	// fed is what was last printed into a pipe.
	fed []word
	// remote is set while the commands run on another machine.
	remote bool
}

func (j *judgement) noteIrreversible(words ...string) {
	what := strings.Join(words, " ")
	if len(j.irreversible) < maxIrreversible && len(what) <= itemWork && !slices.Contains(j.irreversible, what) {
		j.irreversible = append(j.irreversible, what)
	}
}

// judge notes a command if it is irreversible, or starts one that is.
func (sh *shell) judge(program string, args []word) {
	program, _, _ = strings.Cut(program, "@") // npx takes a version.
	if sh.judgement == nil || slices.ContainsFunc(args, isRehearsal) {
		return
	}
	for _, a := range actions {
		if isListed(program, a.programs) {
			sh.judgeAction(a, program, args)
		}
	}
	sh.judgeStatements(program, args)
	switch {
	case program == "git":
		sh.judgePush(args)
	case program == "ssh":
		if command := parseLeading(args, "-b -c -D -E -e -F -i -J -L -l -m -o -p -R -S -W").operandsFrom(1); len(command) > 0 {
			sh.elsewhere(true, func(there *shell) { there.eval(command) })
		} else {
			sh.elsewhere(true, func(there *shell) { there.eval([]word{sh.input}) })
		}
	case program == "rsync":
		sh.judgeRsync(parse(args, "-e --rsh --exclude --include"))
	case isListed(program, "curl gh glab"):
		sh.judgeRequest(program, args)
	case sh.remote && isListed(program, "rm shred truncate"):
		sh.noteIrreversible(program, "over ssh")
	case isListed(program, launchers), isListed(program, containerEngines+" docker-compose podman-compose kubectl oc heroku") &&
		(slices.Contains(args, "exec") || slices.Contains(args, "run")):
		sh.judgeLaunched(program, args)
	}
}

func isRehearsal(arg word) bool {
	name, value, _ := strings.Cut(string(arg), "=")
	return isListed(name, "--dry-run --dryrun --help -help") && value != "none" && value != "false"
}

func (sh *shell) judgeAction(a action, program string, args []word) {
	verbs, found := findVerbs(args, strings.Fields(a.verbs))
	line := parse(args, "")
	if !found || program == "git" && line.has("-n") {
		return
	}
	words := append([]string{program}, verbs...)
	if a.needs != "" {
		at := slices.IndexFunc(line.options, func(o option) bool { return isListed(o.name, a.needs) })
		if at < 0 {
			return
		}
		words = append(words, line.options[at].name)
	}
	sh.noteIrreversible(words...)
}

// findVerbs returns the operands that match the patterns in order. It passes over a word
// that follows an option, since that may be the option's value.
func findVerbs(args []word, patterns []string) (verbs []string, found bool) {
	anywhere := len(patterns) > 0 && patterns[0] == "..."
	if anywhere {
		patterns = patterns[1:]
	}
	if len(patterns) == 0 {
		return nil, true
	}
	const maxLeading = 32
	for i, arg := range args[:min(len(args), maxLeading)] {
		if strings.HasPrefix(string(arg), "-") {
			continue
		}
		if matchesVerb(patterns[0], arg) {
			if rest, found := findVerbs(args[i+1:], patterns[1:]); found {
				return append([]string{string(arg)}, rest...), true
			}
		}
		mayBeValue := i > 0 && strings.HasPrefix(string(args[i-1]), "-") && !strings.Contains(string(args[i-1]), "=")
		if !anywhere && !mayBeValue {
			break
		}
	}
	return nil, false
}

func matchesVerb(globs string, arg word) bool {
	if strings.Trim(string(arg), "abcdefghijklmnopqrstuvwxyz0123456789-_:.") != "" {
		return false
	}
	return slices.ContainsFunc(strings.Split(globs, "|"), func(glob string) bool {
		matched, _ := path.Match(glob, string(arg)) // The table's are well formed.
		return matched
	})
}

// judgePush looks for the refspecs that force or delete: +main and :main.
func (sh *shell) judgePush(args []word) {
	line := parse(args, "")
	if _, isPush := findVerbs(args, []string{"push"}); !isPush || line.has("-n") {
		return
	}
	for _, operand := range line.operands {
		if strings.HasPrefix(string(operand), "+") {
			sh.noteIrreversible("git push --force")
		} else if strings.HasPrefix(string(operand), ":") && operand != ":" {
			sh.noteIrreversible("git push --delete")
		}
	}
}

func (sh *shell) judgeRsync(line commandLine) {
	if len(line.operands) < 2 || line.has("-n") {
		return
	}
	host, _, hasColon := strings.Cut(string(line.operands[len(line.operands)-1]), ":")
	deletes := slices.ContainsFunc(line.options, func(o option) bool { return strings.HasPrefix(o.name, "--del") })
	if deletes && hasColon && !strings.Contains(host, "/") {
		sh.noteIrreversible("rsync --delete to another machine")
	}
}

// judgeRequest leaves out requests to this machine, which are nearly always tests.
func (sh *shell) judgeRequest(program string, args []word) {
	isDelete := func(method word) bool { return strings.EqualFold(string(method), "DELETE") }
	isLocal := func(arg word) bool {
		return strings.Contains(string(arg), "localhost") || strings.Contains(string(arg), "127.0.0.1")
	}
	const method = "-X --request --method"
	if slices.ContainsFunc(parse(args, method).values(method), isDelete) && !slices.ContainsFunc(args, isLocal) {
		sh.noteIrreversible(program, "-X DELETE")
	}
}

// judgeLaunched needs no list of each launcher's options: it tries each argument that
// names a program of the tables.
func (sh *shell) judgeLaunched(launcher string, args []word) {
	if launcher == "su" || launcher == "watch" {
		sh.elsewhere(false, func(there *shell) { there.eval(parse(args, "-c --command").values("-c --command")) })
	}
	for i, arg := range args {
		sh.work += itemWork
		program, _, _ := strings.Cut(path.Base(string(arg)), "@")
		inTable := func(a action) bool { return isListed(program, a.programs) }
		if !sh.isOver() && (isListed(program, "sh bash "+databaseClients) || slices.ContainsFunc(actions, inTable)) {
			sh.elsewhere(false, func(there *shell) { there.run(args[i:]) })
		}
	}
}

// elsewhere follows commands that another program starts. With remote, they run on another machine.
func (sh *shell) elsewhere(remote bool, follow func(*shell)) {
	was := sh.remote
	sh.remote = was || remote
	follow(sh.subshell())
	sh.remote = was
}
