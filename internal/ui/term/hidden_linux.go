package term

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// AskHidden prints question and returns the line typed in answer, which the terminal
// does not show. Further lines that were pasted with it are dropped, so that they do
// not reach the shell.
func AskHidden(ctx context.Context, in *os.File, out io.Writer, question string) (string, error) {
	fd := int(in.Fd())
	usual, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	if err != nil {
		return "", err
	}
	hidden := *usual
	hidden.Lflag &^= unix.ECHO
	if err := unix.IoctlSetTermios(fd, unix.TCSETS, &hidden); err != nil {
		return "", err
	}
	defer func() {
		_ = unix.IoctlSetTermios(fd, unix.TCSETSF, usual) // It fails only once the terminal is gone.
		fmt.Fprintln(out)
	}()
	fmt.Fprint(out, question+" ")
	return ReadLine(ctx, in)
}
