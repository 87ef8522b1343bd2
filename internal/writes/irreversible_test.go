package writes

import (
	"strings"
	"testing"
)

var irreversibleScripts = map[string][]string{
	"git push --force": {
		`git push --force`, `git push origin main --force`, `git -C ../x -c a=b push origin +main`, `cd x && /usr/bin/git push --force 2>&1 | tail`,
		`F=--force; sudo -u a env A=1 git "push" $F`, `bash -lc 'git push --force'`, `p() { git push --force; }; p`, `echo $(git push --force)`,
		`git push origin "+$branch"`,
	},
	"git push -f":                 {`git push -uf origin main`, `for b in a b; do git push -f o $b; done`},
	"git push --force-with-lease": {`git push --force-with-lease=main:abc`},
	"git push --delete":           {`git push origin --delete w`, `git push origin :w`},
	"DROP TABLE through psql": {
		`psql -c 'DROP TABLE users'`, `PGPASSWORD=x psql "$URL" --command="drop  table if exists $t;"`, `psql -c'select 1;drop table t'`,
		"psql <<E\n\\c app\n-- tidy\nDROP /* it */\nTABLE t;\nE", `echo 'drop table t' | sudo -u postgres psql`, "cat <<E | psql\ndrop table t;\nE",
		`psql <<<'drop table t'`, `docker compose exec -T db psql -U a -c 'drop table t'`, `kubectl -n p exec db-0 -- sh -c "psql -c 'drop table t'"`,
		`ssh -p 22 host "psql -c 'drop table t'"`, `su postgres -c "psql -c 'drop table t'"`, `printf 'begin;\ndrop table t;\n' | docker exec -i db psql`,
	},
	"DROP DATABASE through mysql":       {`mysql -uroot -e "DROP DATABASE app"`, `docker exec mysql mysql --execute='drop database app'`},
	"TRUNCATE through mariadb":          {`mariadb app -e 'truncate t'`},
	"DELETE through psql":               {`psql -c 'delete from t'`, `psql -c 'with x as (delete from t returning *) select 1'`},
	"UPDATE through psql":               {`psql -c "update t set a = 'b'"`},
	"ALTER DROP through psql":           {`psql -c 'alter table t drop column a'`},
	"FLUSHALL through redis-cli":        {`redis-cli -h db flushall`},
	"dropDatabase() through mongosh":    {`mongosh app --eval 'db.dropDatabase()'`},
	"dropdb":                            {`dropdb app`},
	"prisma migrate reset":              {`npx -y prisma@5 migrate reset --force`, `pnpm exec prisma migrate reset`},
	"rails db:drop":                     {`bundle exec rails db:drop db:create`, `bin/rails db:drop`},
	"manage.py flush":                   {`uv run python manage.py flush --noinput`},
	"terraform destroy":                 {`terraform destroy -auto-approve`, `yes | terraform -chdir=infra destroy`, `aws-vault exec p -- terraform destroy`},
	"tofu apply":                        {`tofu apply -destroy`},
	"kubectl delete":                    {`kubectl delete ns p`, `kubectl --context c -n p delete pod a --dry-run=none`, `kubectl get po -o name | xargs kubectl delete`},
	"helm uninstall":                    {`helm -n p uninstall app`},
	"aws s3 rm":                         {`aws --profile p s3 rm s3://b --recursive`},
	"aws ec2 terminate-instances":       {`aws ec2 terminate-instances --instance-ids i`},
	"gcloud delete":                     {`gcloud sql instances delete db`},
	"gh repo delete":                    {`gh repo delete a/b --yes`},
	"docker volume rm":                  {`docker volume rm data`, `docker --context c volume rm $(docker volume ls -q)`, `timeout 5 docker volume rm -f a`},
	"docker compose down -v":            {`docker compose -f a.yml -p p down -v`},
	"podman system prune --volumes":     {`podman system prune -af --volumes`},
	"curl -X DELETE":                    {`curl -sXDELETE https://example.com/a`, `curl --request delete $URL`},
	"rm over ssh":                       {`ssh host rm -rf /srv`, "ssh host <<E\nsudo rm -r /srv\nE"},
	"rsync --delete to another machine": {`rsync -a --delete-after out/ host:/srv`},
	"git push -f, kubectl delete":       {`git push -f; kubectl delete po a; git push -f`},
	"": {
		`git push -u origin main`, `git push --force --dry-run`, `git push -nf`, `git commit -m push -f`, `git stash push -f`, `git fetch origin +a:b`,
		`git push --force-if-includes --follow-tags`, `echo git push --force`, `grep -r 'DROP TABLE' .`, "cat >a.sql <<E\nDROP TABLE t;\nE", `# terraform destroy`,
		`psql -c "select 'a; drop table t' -- ; drop table t"`, `psql drop`, `psql -c 'alter table t alter a drop not null'`, `psql -c 'select * from t for update'`,
		`echo 'drop table t' | wc; psql -l`, `sqlite3 a.db 'drop table t'`, `redis-cli get a`, `terraform plan -destroy`, `terraform destroy -help`,
		`kubectl get pod delete`, `kubectl delete po a --dry-run=client`, `docker run --rm -v a:/b img ls`, `docker compose down`, `docker rm -f c`, `docker volume ls`,
		`aws s3 ls`, `curl -X DELETE localhost:3000/a`, `rsync -a --delete a/ b/`, `rm -rf build`, `ssh host ls`, `npm install prisma`, `npm test`,
	},
}

func TestIrreversible(t *testing.T) {
	for want, scripts := range irreversibleScripts {
		for _, script := range scripts {
			if got := strings.Join(Call{Dir: "/w", Script: script}.Irreversible(), ", "); got != want {
				t.Errorf("%s: got %q, want %q", script, got, want)
			}
		}
	}
}

func FuzzIrreversible(f *testing.F) {
	for _, scripts := range irreversibleScripts {
		f.Add(scripts[0])
	}
	f.Fuzz(func(t *testing.T, script string) {
		found := Call{Dir: "/w", Script: script}.Irreversible()
		isOdd := func(r rune) bool { return r < ' ' || r > '~' || r == ',' }
		if len(found) > maxIrreversible || strings.ContainsFunc(strings.Join(found, " "), isOdd) {
			t.Errorf("found %q", found)
		}
	})
}
