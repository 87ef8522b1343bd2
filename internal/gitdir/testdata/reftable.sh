#!/bin/sh
# Makes reftable/ and reftable.txt beside itself. It needs git 2.45 or later.
set -e
out=$(cd "$(dirname "$0")" && pwd)
HOME=$(mktemp -d) && cd "$HOME"
export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.com
git -c reftable.blockSize=256 init -q -b main --ref-format=reftable
git config reftable.blockSize 256
echo 0 >a && git add a && git commit -qm first && git tag -am v1 v1
for i in $(seq 40); do git branch "topic/$i"; done
for i in 1 2 3; do echo "$i" >a && git stash -q; done
git pack-refs
git branch -qD topic/7 && git stash drop -q 'stash@{1}' && git switch -q topic/9
rm -rf "$out/reftable" && cp -r .git/reftable "$out/"
{ git for-each-ref --format='%(refname) %(objectname)' && git stash list --format='stash %H' | sort; } >"$out/reftable.txt"
rm -rf "$HOME"
