package daemon

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// notifyDesktop shows an urgent notification, if there is a desktop.
func notifyDesktop(ctx context.Context, title, body string) error {
	if !hasDesktop() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	// The body is markup, and holds a name that the agent may have chosen.
	body = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(body)
	if _, err := exec.LookPath("notify-send"); err == nil {
		body = strings.ReplaceAll(body, `\`, `\\`) // It expands escapes.
		return exec.CommandContext(ctx, "notify-send", "--app-name=snapguard", "--urgency=critical", "--", title, body).Run()
	}
	const service = "org.freedesktop.Notifications"
	return exec.CommandContext(ctx, "busctl", "--user", "--", "call", service, "/org/freedesktop/Notifications", service,
		"Notify", "susssasa{sv}i", "snapguard", "0", "", title, body, "0", "1", "urgency", "y", "2", "0").Run()
}

// hasDesktop goes by the session bus too, since a user unit may have started
// before the desktop put its display into the environment.
func hasDesktop() bool {
	if os.Getenv("DBUS_SESSION_BUS_ADDRESS")+os.Getenv("WAYLAND_DISPLAY")+os.Getenv("DISPLAY") != "" {
		return true
	}
	dir := os.Getenv("XDG_RUNTIME_DIR")
	_, err := os.Stat(filepath.Join(dir, "bus"))
	return dir != "" && err == nil
}
