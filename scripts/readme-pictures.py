#!/usr/bin/env python3
"""Makes docs/demo.svg and docs/review.svg by running the real program.

Usage: scripts/readme-pictures.py PATH/TO/snapguard

Each session runs in a scratch home, in tmux, as nobody if root starts it. The
agent is a script that makes its tool calls through Claude Code's hook.
"""

import contextlib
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

COLUMNS = 80
CELL, LINE, MARGIN = 8.4, 19, 14
BACKGROUND = "#0d1117"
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
snapguard snapshot ~  # As setup would.
"""
DEMO_CALLS = ["rm -rf .git .env src"]
REVIEW_CALLS = [
    "sed -i 's/1.2/(1 + cart.tax)/' src/cart.js",
    "mkdir public/blog",
    "rm -r src/legacy .env",
    "echo 'npm test' | install /dev/stdin .git/hooks/pre-commit",
]
COLOURS = {"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341"}


def agent_script(workspace, calls):
    def hook(event, **fields):
        payload = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(workspace), **fields})
        return f"printf %s {shlex.quote(payload)} | snapguard hook claude"

    lines = ["#!/bin/sh", hook("UserPromptSubmit", prompt=PROMPT)]
    for call in calls:
        tool = {"tool_name": "Bash", "tool_input": {"command": call}}
        lines += [hook("PreToolUse", **tool), call, hook("PostToolUse", **tool)]
    return "\n".join(lines) + "\n"


def draw_rows(screen):
    """Returns the SVG of each row that tmux captured, with each run of text pinned to its columns."""
    rows, style = [], {}
    for row, text in enumerate(screen.splitlines()):
        runs, column = [], 0
        for codes, run, spaces in re.findall(r"\x1b\[([0-9;]*)m|([^\x1b ]+(?: [^\x1b ]+)*)|( +)", text):
            if run:
                attributes = "".join(f' {name}="{value}"' for name, value in style.items())
                runs.append(
                    f'<text x="{MARGIN + column * CELL:.1f}" y="{MARGIN + row * LINE + 14}"'
                    f' textLength="{len(run) * CELL:.1f}"{attributes}>{html.escape(run)}</text>'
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
        rows.append("".join(runs))
    return rows


def svg(title, rows, body):
    width, height = round(COLUMNS * CELL + 2 * MARGIN), rows * LINE + 2 * MARGIN
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img"'
        ' font-family="ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace" font-size="14" fill="#e6edf3">',
        f"<title>{title}</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
    ]
    return "\n".join(head + [line for line in body if line]) + "\n</svg>\n"


def animate(screen):
    """Shows a screen's rows in turn, with time to read. Where nothing moves, all of them show."""
    texts = re.sub(r"\x1b\[[0-9;]*m", "", screen).splitlines()
    scenes, clock, unread = {}, 0, 0
    for text, row in zip(texts, draw_rows(screen)):
        if text.startswith("$ "):
            clock, unread = clock + 0.25 * unread, 0
        scenes.setdefault(clock, []).append(row)
        unread += 1
        if text.startswith("$ ") or "[y/N]" in text:
            clock, unread = clock + 1 + 0.25 * (unread - 1), 0
    total = clock + 12
    rules, groups = [], []
    for i, (start, rows) in enumerate(scenes.items()):
        if start > 0:
            rules.append(f"@keyframes s{i}{{0%{{opacity:0}}{100 * start / total:.1f}%{{opacity:1}}}}")
            rules.append(f"#s{i}{{animation:s{i} {total:g}s step-end infinite}}")
        groups += [f'<g id="s{i}">', *rows, "</g>"]
    style = ["<style>@media (prefers-reduced-motion:no-preference){", *rules, "}</style>"]
    return svg("An agent deletes most of a project, and snapguard undo brings it back", len(texts), style + groups)


class Terminal:
    """A shell in tmux, in the project of a scratch home."""

    def __init__(self, binary, top, calls):
        self.top, self.home, tools = top, top / "home", top / "bin"
        self.home.mkdir()
        tools.mkdir()
        shutil.copy(binary, tools / "snapguard")
        (tools / "agent").write_text(agent_script(self.home / "proj", calls))
        (tools / "agent").chmod(0o755)
        env = {"HOME": str(self.home), "PATH": f"{tools}:{os.defpath}", "LANG": "C.UTF-8", "SHELL": "/bin/sh"}
        self.options = {"env": {**env, "SNAPGUARD_VAULT": "off"}}
        if os.geteuid() == 0:
            self.options.update(user=65534, group=65534, extra_groups=[])
            for path in (top, self.home):
                os.chown(path, 65534, 65534)

    def run(self, *command):
        return subprocess.run(command, cwd=self.home, check=True, stdout=subprocess.PIPE, text=True, **self.options).stdout

    def tmux(self, *args):
        return self.run("tmux", "-S", str(self.top / "tmux"), "-f", "/dev/null", *args)

    def wait_for(self, pattern):
        for _ in range(600):
            if re.search(pattern, screen := self.tmux("capture-pane", "-p").rstrip()):
                return
            time.sleep(0.1)
        sys.exit(f"never saw {pattern!r} in:\n{screen}")

    def enter(self, line, until=r"\n\$$"):
        """Types a line, and waits for the next prompt or another pattern."""
        self.tmux("send-keys", line)
        self.wait_for(re.escape(line) + "$")
        self.tmux("send-keys", "Enter")
        self.wait_for(until)

    def screen(self):
        return self.tmux("capture-pane", "-pe")


@contextlib.contextmanager
def terminal(binary, calls, rows):
    top = Path(tempfile.mkdtemp()).resolve()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, top)
        cleanup.callback(subprocess.run, ["chmod", "-R", "u+rwx", top], check=True)  # The store is sealed.
        term = Terminal(binary, top, calls)
        term.run("bash", "-ec", SETUP)
        shell = r"cd proj; PS1='\[\e[32m\]$\[\e[0m\] ' exec bash --norc"
        term.tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(rows), shell)
        cleanup.callback(term.tmux, "kill-server")
        term.wait_for(r"^\$$")
        yield term


def demo(binary):
    with terminal(binary, DEMO_CALLS, 50) as term:
        term.enter("snapguard wrap agent")
        term.enter("snapguard undo", until=r"\[y/N\]$")
        term.enter("y")
        term.enter("ls -A; git log --oneline")
        return animate(term.screen().rstrip().rpartition("\n")[0])  # Without the last prompt.


def review(binary):
    with terminal(binary, REVIEW_CALLS, 24) as term:
        term.enter("snapguard wrap agent")
        term.enter("snapguard review", until="! shadows:")
        term.tmux("send-keys", "Down", "Space")
        term.wait_for(r"\+npm test")
        time.sleep(1)  # The steps in sight are summed up in the background.
        return svg("snapguard review", 24, draw_rows(term.screen()))


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    (DOCS / "demo.svg").write_text(demo(sys.argv[1]))
    (DOCS / "review.svg").write_text(review(sys.argv[1]))


if __name__ == "__main__":
    main()
