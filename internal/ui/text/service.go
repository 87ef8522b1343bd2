package text

import "fmt"

// A Service is the systemd unit that has just been installed.
type Service struct {
	Name string
	// UnitFile and Program are paths. LogCommand shows the daemon's log.
	UnitFile, Program, LogCommand string
	// System is set for a system unit. Lingers says whether a user unit goes on
	// running after its user has logged out.
	System, Lingers bool
}

// ServiceInstalled is the page of service install.
func (p Page) ServiceInstalled(s Service) string {
	var out lines
	out.addf("%s is running. It takes snapshots of home, of each repository there that", s.Name)
	out.add("you work in, and of each workspace in which snapguard has been used.")
	out.add("")
	out.add("  unit     " + p.path(s.UnitFile))
	out.add("  program  " + p.path(s.Program))
	out.add("  log      " + s.LogCommand)
	out.add("")
	switch {
	case s.System:
	case s.Lingers:
		out.add("Lingering is on, so it also runs while you are logged out.")
	default:
		out.add("It stops when you log out, since lingering is off. To keep it running from boot:")
		out.add("  loginctl enable-linger")
		out.add("")
	}
	out.addf("See what is protected with: %s", p.command("status"))
	return out.String()
}

// ServiceUninstalled is the page of service uninstall.
func (p Page) ServiceUninstalled(name string, wasInstalled bool) string {
	if !wasInstalled {
		return name + " is not installed, so nothing was changed.\n"
	}
	return fmt.Sprintf("%s is stopped and removed. The snapshots stay; %s removes them.\n", name, p.command("purge"))
}

// ServiceUnsealed warns that the service runs from a store that has no seal.
const ServiceUnsealed = "store.seal is off, so deleting home would take the store and the service's program with it"
