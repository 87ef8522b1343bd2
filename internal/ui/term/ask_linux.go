package term

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Ask prints question and returns the line typed in answer, trimmed and in
// lower case. It gives io.EOF if the input ends first. On a terminal, what was
// typed before the question appeared is dropped: it is no answer.
func Ask(ctx context.Context, in *os.File, out io.Writer, question string) (string, error) {
	_ = unix.IoctlSetInt(int(in.Fd()), unix.TCFLSH, unix.TCIFLUSH) // Fails on anything but a terminal.
	fmt.Fprint(out, strings.TrimRight(question, " ")+" ")
	line, err := ReadLine(ctx, in)
	if err != nil {
		fmt.Fprintln(out)
	}
	return strings.ToLower(strings.TrimSpace(line)), err
}

// ReadLine reads one line, from a terminal left in raw mode too, and not a byte
// more. When ctx ends it leaves no read
// behind that would take input meant for another program.
func ReadLine(ctx context.Context, in *os.File) (string, error) {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return "", err
	}
	waker := os.NewFile(uintptr(wake), "eventfd")
	defer waker.Close()
	defer context.AfterFunc(ctx, func() { _, _ = waker.Write([]byte{7: 1}) })()

	var line []byte
	for {
		ready := []unix.PollFd{{Fd: int32(in.Fd()), Events: unix.POLLIN}, {Fd: int32(wake), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return "", err
		}
		if err := ctx.Err(); err != nil {
			return "", err
		}
		var next [1]byte
		_, err := in.Read(next[:])
		switch {
		case err == nil && (next[0] == '\n' || next[0] == '\r'), errors.Is(err, io.EOF) && len(line) > 0:
			return string(line), nil
		case err != nil:
			return "", err
		}
		line = append(line, next[0])
	}
}
