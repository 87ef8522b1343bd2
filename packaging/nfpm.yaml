# dist.sh runs nfpm in the directory where it has laid these files out.
name: snapguard
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The snapguard project
description: |-
  See what changed while a coding agent ran, and take it back
  snapguard snapshots a workspace and the home directory around each agent
  session and on a schedule, with ZFS, btrfs, reflinks or copies.
umask: 0o022
contents:
  - {src: snapguard, dst: /usr/bin/snapguard}
  - {src: systemd/snapguard.service, dst: /usr/lib/systemd/user/snapguard.service}
  - {src: systemd/snapguard@.service, dst: /usr/lib/systemd/system/snapguard@.service}
  - {src: systemd/snapguard-vault@.service, dst: /usr/lib/systemd/system/snapguard-vault@.service}
  - {src: systemd/snapguard-vault@.socket, dst: /usr/lib/systemd/system/snapguard-vault@.socket}
  - {src: man/*.1.gz, dst: /usr/share/man/man1/}
  - {src: man/*.5.gz, dst: /usr/share/man/man5/}
  - {src: skills/snapguard/SKILL.md, dst: /usr/share/snapguard/skills/snapguard/SKILL.md}
  - {src: monitoring/, dst: /usr/share/snapguard/}
  - {src: completions/snapguard.bash, dst: /usr/share/bash-completion/completions/snapguard}
  - {src: completions/snapguard.fish, dst: /usr/share/fish/vendor_completions.d/snapguard.fish}
  - {src: completions/snapguard.zsh, dst: /usr/share/zsh/vendor-completions/_snapguard, packager: deb}
  - {src: completions/snapguard.zsh, dst: /usr/share/zsh/site-functions/_snapguard, packager: rpm}
  - {src: README.md, dst: /usr/share/doc/snapguard/README.md}
  - {src: CONTRIBUTING.md, dst: /usr/share/doc/snapguard/CONTRIBUTING.md}
  - {src: docs/, dst: /usr/share/doc/snapguard/docs/}
