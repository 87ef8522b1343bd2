# Makes the current directory the tree that a fixture holds: "first" in an empty
# one, then "second" on top of that. Fixtures depend on every byte of the result.
umask 022
case $1 in
first)
	mkdir -p src/empty many
	echo one >src/file
	ln src/file link
	ln -s $'../\xff' src/symlink
	mkfifo fifo
	: >$'odd\n\xff'
	printf '#!/bin/sh\n' >program && chmod 750 program
	setfattr -n user.note -v kept src/file
	setfacl -m u:12345:r program
	yes 'enough to be cut into chunks' | head -c 5000000 >large
	truncate -s 8M sparse && echo middle | dd of=sparse bs=1M seek=3 conv=notrunc status=none
	for i in {1..400}; do : >"many/$(printf %0200d "$i")"; done
	;;
second)
	rm -r many fifo
	echo two >>src/file
	;;
esac
chmod 755 .
find . -exec touch -h -d '2001-02-03 04:05:06.789 UTC' {} +
