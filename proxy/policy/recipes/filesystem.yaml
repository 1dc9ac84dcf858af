# For the reference filesystem server. Replace /srv/project with your folder throughout.
#
# Gaps:
# - Paths are compared as text, so a symbolic link can lead out. Start the server with that folder alone.
# - Secrets are known by file name only, and listings and searches still show those names.
# - A file written here may be run later by a build or a test.
version: "1"
description: Filesystem
default: deny

tools:
  list_allowed_directories: {action: allow}
  list_directory: {action: allow}
  list_directory_with_sizes: {action: allow}
  directory_tree: {action: allow}
  search_files: {action: allow}
  get_file_info: {action: allow}
  read_file: {action: allow}
  read_text_file: {action: allow}
  read_media_file: {action: allow}
  create_directory: {action: allow}
  write_file: {action: allow, rate_limit: {max: 60, window: minute, per: member}}
  edit_file: {action: allow, rate_limit: {max: 60, window: minute, per: member}}
  read_multiple_files:
    action: allow
    when:
      - if: args.paths.exists(path, !inFolder(path, "/srv/project") || path.matches(r"(?i)[/\\]\.(env|ssh|git\b)|\.(pem|key)\b"))
        action: deny
        reason: Use absolute paths inside /srv/project, and leave secrets and .git alone.
  move_file:
    action: require_approval
    when:
      - if: '!inFolder(args.source, "/srv/project") || !inFolder(args.destination, "/srv/project")'
        action: deny
        reason: Use absolute paths inside /srv/project.

all_tools:
  when:
    - if: has(args.path) && !inFolder(args.path, "/srv/project")
      action: deny
      reason: Use an absolute path inside /srv/project.
    - if: has(args.path) && args.path.matches(r"(?i)[/\\]\.(env|ssh|git\b)|\.(pem|key)\b")
      action: deny
      reason: Leave secrets and .git alone.

resources: {action: deny}
prompts: {action: allow}

tests:
  - {tool: read_file, args: {path: /srv/project/.gitignore}, expect: allow}
  - {tool: read_file, args: {path: /srv/project/../other/notes.txt}, expect: deny, rule: /all_tools/when/0}
  - {tool: read_file, args: {path: /srv/project-old/notes.txt}, expect: deny}
  - {tool: read_file, args: {path: /srv/project/.env.local}, expect: deny, rule: /all_tools/when/1}
  - {tool: write_file, args: {path: /srv/project/.git/hooks/pre-commit}, expect: deny}
  - {tool: read_multiple_files, args: {paths: [/srv/project/a.txt, /srv/project/b.txt]}, expect: allow}
  - {tool: read_multiple_files, args: {paths: [/srv/project/a.txt, /etc/passwd]}, expect: deny}
  - {tool: move_file, args: {source: /srv/project/a, destination: /srv/project/b}, expect: require_approval}
  - {tool: move_file, args: {source: /srv/project/a, destination: /tmp/a}, expect: deny}
