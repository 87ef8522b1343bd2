package text

import "fmt"

// WithoutSystemd adds what to do to the error that systemd cannot be reached.
func (p Page) WithoutSystemd(err error) error {
	return fmt.Errorf("%w.\n  A user unit needs a login of your own, not su or sudo; as root, add --system USER.\n  Without systemd, keep this running: %s",
		err, p.command("daemon"))
}
