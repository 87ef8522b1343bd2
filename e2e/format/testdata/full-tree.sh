# Makes the current directory the tree that format-1-full holds: "first" in an
# empty one, then "second" and "third" on top of that. The fixture depends on every
# byte of the result.
umask 022

# bulk fills a directory with enough for a large pack, two of which get an index.
# No file compresses alone, but they differ so little that the archive stays small.
bulk() {
	local noise
	noise=$(for i in {1..200}; do echo "$i" | sha512sum; done | sed 's/ .*//; s/../\\x&/g' | tr -d '\n')
	mkdir "$1"
	printf '%b' "$noise" >"$1/0"
	for i in {1..170}; do { echo "$1 $i" && cat "$1/0"; } >"$1/$i"; done
}

case $1 in
first)
	bulk one
	echo first >file
	;;
second)
	bulk two
	echo second >file
	;;
third)
	rm -r one two
	ln -s file symlink
	yes 'enough to be cloned' | head -c 2000000 >large
	;;
esac
chmod 755 .
find . -exec touch -h -d '2001-02-03 04:05:06.789 UTC' {} +
