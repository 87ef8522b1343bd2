#!/usr/bin/env python3
"""Makes docs/summary.txt and docs/review.svg by running the real program.

Usage: scripts/readme-pictures.py PATH/TO/snapguard

The session runs in a scratch home, in tmux, as nobody if root starts it. The
agent is a script that makes its tool calls through Claude Code's hook.
"""

import html
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS, ROWS = 80, 24
DOCS = Path(__file__).resolve().parent.parent / "docs"
PROMPT = "Tidy up the project and get the build passing"
SETUP = r"""
mkdir -p proj/src/legacy proj/public proj/test; cd proj
echo '{"name": "shop"}' >package.json; echo .env >.gitignore; echo '<h1>Shop</h1>' >public/index.html
printf '%s\n' 'export function total(cart) {' '  const net = sum(cart.items);' '  return net * 1.2;' '}' >src/cart.js
for i in $(seq 38); do echo "// page $i" >src/legacy/page$i.js; done
for i in $(seq 60); do echo "// test $i" >test/case$i.js; done
git init -q -b main; git add -A; git -c user.name=you -c user.email=you@example.com commit -qm start
echo STRIPE_KEY=made-up >.env
"""
CALLS = [
    "sed -i 's/1.2/(1 + cart.tax)/' src/cart.js",
    "mkdir public/blog",
    "rm -r src/legacy .env",
    "echo 'npm test' | install /dev/stdin .git/hooks/pre-commit",
]
COLOURS = {"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341"}


def agent_script(workspace):
    def hook(event, **fields):
        payload = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(workspace), **fields})
        return f"printf %s {shlex.quote(payload)} | snapguard hook claude"

    lines = ["#!/bin/sh", hook("UserPromptSubmit", prompt=PROMPT)]
    for call in CALLS:
        tool = {"tool_name": "Bash", "tool_input": {"command": call}}
        lines += [hook("PreToolUse", **tool), call, hook("PostToolUse", **tool)]
    return "\n".join(lines) + "\n"


def svg(screen):
    """Draws what tmux captured, with each run of text pinned to its columns."""
    cell, line, margin = 8.4, 19, 14
    width, height = round(COLUMNS * cell + 2 * margin), ROWS * line + 2 * margin
    out = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img"'
        ' font-family="ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace" font-size="14" fill="#e6edf3">',
        "<title>snapguard review</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="#0d1117"/>',
    ]
    style = {}
    for row, text in enumerate(screen.splitlines()):
        column = 0
        for codes, run, spaces in re.findall(r"\x1b\[([0-9;]*)m|([^\x1b ]+(?: [^\x1b ]+)*)|( +)", text):
            if run:
                attributes = "".join(f' {name}="{value}"' for name, value in style.items())
                out.append(
                    f'<text x="{margin + column * cell:.1f}" y="{margin + row * line + 14}"'
                    f' textLength="{len(run) * cell:.1f}"{attributes}>{html.escape(run)}</text>'
                )
            column += len(run + spaces)
            for code in [] if run or spaces else codes.split(";"):
                if code in ("", "0"):
                    style = {}
                elif code == "1":
                    style["font-weight"] = "bold"
                elif code == "2":
                    style["opacity"] = "0.6"
                elif code == "39":
                    style.pop("fill", None)
                elif code in COLOURS:
                    style["fill"] = COLOURS[code]
    return "\n".join(out) + "\n</svg>\n"


def record(binary, top):
    home, tools = top / "home", top / "bin"
    home.mkdir()
    tools.mkdir()
    shutil.copy(binary, tools / "snapguard")
    (tools / "agent").write_text(agent_script(home / "proj"))
    (tools / "agent").chmod(0o755)
    options = {"env": {"HOME": str(home), "PATH": f"{tools}:{os.defpath}", "LANG": "C.UTF-8", "SHELL": "/bin/sh"}}
    if os.geteuid() == 0:
        options.update(user=65534, group=65534, extra_groups=[])
        for path in (top, home):
            os.chown(path, 65534, 65534)

    def run(*command):
        return subprocess.run(command, cwd=home, check=True, stdout=subprocess.PIPE, text=True, **options).stdout

    def tmux(*args):
        return run("tmux", "-S", str(top / "tmux"), "-f", "/dev/null", *args)

    def wait_for(text):
        for _ in range(600):
            if text in (screen := tmux("capture-pane", "-p")):
                return screen
            time.sleep(0.1)
        sys.exit(f"never saw {text!r} in:\n{screen}")

    run("bash", "-ec", SETUP)
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), "cd proj; snapguard wrap agent; read x; snapguard review")
    try:
        summary = wait_for("snapguard undo")
        tmux("send-keys", "Enter")
        wait_for("! shadows:")
        tmux("send-keys", "Down", "Space")
        wait_for("+npm test")
        time.sleep(1)  # The steps in sight are summed up in the background.
        return summary[summary.index("snapguard: session") :].rstrip() + "\n", tmux("capture-pane", "-pe")
    finally:
        tmux("kill-server")


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    top = Path(tempfile.mkdtemp()).resolve()
    try:
        summary, screen = record(sys.argv[1], top)
    finally:
        subprocess.run(["chmod", "-R", "u+rwx", top], check=True)  # The store is sealed.
        shutil.rmtree(top)
    (DOCS / "summary.txt").write_text(summary)
    (DOCS / "review.svg").write_text(svg(screen))


if __name__ == "__main__":
    main()
