#!/bin/sh
# Stands in for osascript and iTerm2. It records each call, and shows the panes of a private tmux
# server as iTerm2's sessions. The AppleScript on stdin is kept, but never run.
dir=@DIR@
tmux() { command tmux -u -S @SOCKET@ "$@"; }
cat >"$dir/script"
shift
printf '%s\n' "$*${HAILER_TEXT:+ $HAILER_TEXT}" >>"$dir/calls"
if [ -e "$dir/denied" ]; then
    echo 'Not authorized to send Apple events to iTerm2. (-1743)' >&2
    exit 1
fi
if [ -e "$dir/asking" ]; then
    sleep 11
    rm -f "$dir/asking"
fi
if [ "$1" = list ]; then
    tmux list-panes -a -F '#{pane_id}|#{pane_tty}|#{pane_title}'
    exit
fi
if [ "$1" = window ]; then
    tmux new-session -d "$2" && echo done
    exit
fi
[ "$(tmux display -p -t "$2" '#{pane_tty}')" = "$3" ] || exit 0
case $1 in
view) echo "$(cat "$dir/key-age" 2>/dev/null || echo away) 50" && tmux capture-pane -p -t "$2" ;;
write)
    printf %s "${HAILER_TEXT#:}" | tmux load-buffer - \; paste-buffer -d -r -t "$2" || exit
    printf 'done\036$ \036$ '
    [ ! -e "$dir/broadcast" ] || printf %s "${HAILER_TEXT#:}"
    ;;
tab | split) tmux new-session -d "$4" && echo done ;;
attach) echo done ;;
esac
